#include "common/file.h"
#include "common/text.h"
#include "harness/launch/launch.h"
#include "tests/support/unit.h"

#include <sys/stat.h>
#include <unistd.h>

static char *top;
static struct error error;

/* "PATH" is a folder if it ends with a slash, "PATH>TARGET" a link, and anything else a script. */
static void make(const char *entries)
{
    struct strlist list = {0};

    strlist_split(&list, entries, " ");
    for (size_t i = 0; i < list.count; i++) {
        char *path = xasprintf("%s/%s", top, list.items[i]);
        char *target = strchr(path, '>');
        if (target)
            *target++ = '\0';
        char *folder = text_ends_with(path, "/") ? xstrdup(path) : file_parent(path);
        assert_true(file_make_folders(folder, 0700, NULL));
        assert_true(target ? symlink(target, path) == 0
                           : file_is_folder(path) || file_write(path, "#!/bin/sh\n", 0700, NULL));
        free(folder);
        free(path);
    }
    strlist_free(&list);
}

static int enter_folder(void **state)
{
    test_folder_setup(state);
    top = realpath(*state, NULL);
    make("home/.ssh/key here/");
    char *home = xasprintf("%s/home", top);
    setenv("HOME", home, 1);
    free(home);
    return chdir(top) || chdir("here");
}

static int leave_folder(void **state)
{
    free(top);
    return chdir("/") || test_folder_teardown(state);
}

/* "ARGV | SHOWN", with the test's folder left out of paths; or the error. */
static char *resolve(const char *command)
{
    struct strlist words = {0};
    struct launch launch;
    struct buf result = BUF_UNBOUNDED;

    strlist_split(&words, command, " ");
    if (launch_resolve(&launch, &(struct launch_request){words.items}, &error)) {
        for (size_t i = 0; i < launch.argv.count; i++)
            buf_printf(&result, "%s ", launch.argv.items[i]);
        buf_append_text(&result, "|");
        strlist_sort(&launch.shown);
        for (size_t i = 0; i < launch.shown.count; i++) {
            if (file_is_within(launch.shown.items[i], top))
                buf_printf(&result, " %s", launch.shown.items[i]);
        }
    } else {
        buf_append_text(&result, error.text);
    }
    char *short_form = text_replace(buf_text(&result), top, "");
    buf_free(&result);
    launch_free(&launch);
    strlist_free(&words);
    return short_form;
}

static void a_script_brings_its_package_and_no_more(void **state)
{
    make("home/app/package.json home/app/dist/main.js home/node_modules/ home/lone.js home/docs/");
    assert_owned_text(
        resolve("/bin/sh ../home/app/dist/main.js ../home/docs"),
        "/bin/sh ../home/app/dist/main.js ../home/docs | /here /home/app /home/node_modules");
    assert_owned_text(resolve("../home/lone.js"),
                      "/home/lone.js | /here /home/lone.js /home/node_modules");
    make("home/node_modules/tool/package.json home/node_modules/tool/bin/main.js "
         "home/node_modules/tool/lib/");
    assert_owned_text(resolve("/bin/sh ../home/node_modules/tool/bin/main.js"),
                      "/bin/sh ../home/node_modules/tool/bin/main.js | /here /home/node_modules");
}

static void only_regular_files_are_shown_for_being_named(void **state)
{
    assert_int_equal(mkfifo("../home/channel", 0600), 0);
    assert_owned_text(resolve("/bin/sh --to=../home/channel"),
                      "/bin/sh --to=../home/channel | /here");
}

static void links_lead_to_their_prefixes(void **state)
{
    make("home/.tool/1/lib/ home/.tool/1/bin/tool env/lib/ "
         "env/bin/tool>../../home/.tool/1/bin/tool");
    assert_owned_text(resolve("../env/bin/tool"), "/env/bin/tool | /env /here /home/.tool/1");
}

static void linked_dependencies_are_shown_but_no_other_link(void **state)
{
    make("here/main.js here/node_modules>../store/node_modules local/package.json "
         "store/node_modules/@scope/a>../../../local store/node_modules/b>../../home/.ssh");
    assert_owned_text(resolve("/bin/sh main.js"),
                      "/bin/sh main.js | /here /local /store/node_modules");
}

static void a_home_is_never_shown_whole(void **state)
{
    make("home/server.js home/keys>.ssh home/lib/ home/bin/tool");
    assert_owned_text(resolve("../home/bin/tool"), "/home/bin/tool | /here /home/bin");
    assert_int_equal(chdir("../home"), 0);
    assert_owned_text(resolve("/bin/sh server.js"),
                      "/bin/sh server.js | /home/bin /home/lib /home/server.js");
    assert_int_equal(chdir(".."), 0);
    assert_owned_text(resolve("/bin/sh"), "/bin/sh | /here");
}

static void runners_are_rewritten(void **state)
{
    make("here/node_modules/.bin/tool project/.venv/lib/ project/.venv/bin/python3 "
         "project/.venv/bin/serve");
    assert_owned_text(resolve("npx -y tool -x"), "/here/node_modules/.bin/tool -x | /here");
    assert_owned_text(resolve("uv --directory ../project run --frozen serve -x"),
                      "/project/.venv/bin/serve -x | /project");
    assert_owned_text(resolve("uv run --project=../project --with x -m pkg"),
                      "/project/.venv/bin/python3 -m pkg | /here /project/.venv");
}

static void what_cannot_work_says_what_to_do(void **state)
{
    static const char *const cases[][2] = {
        {"no-such-program", "no such program in PATH"},
        {"./absent", "No such file"},
        {"../home", "it is a folder"},
        {"docker run -i image", "docker save -o image.tar"},
        {"uvx --from pkg tool@1", "uv pip install pkg && mcp-assay scan -- .venv/bin/tool`"},
        {"uv tool run tool", "uv pip install tool"},
        {"uv run serve", "uv sync"},
        {"uv pip", "only `uv run"},
        {"npx -y", "no package"},
        {"npx -y github:owner/repo", "not in a registry"},
        {"npx owner/repo", "not in a registry"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *message = resolve(cases[i][0]);
        assert_contains(message, cases[i][1]);
        free(message);
    }
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_script_brings_its_package_and_no_more),
        IN_FOLDER(only_regular_files_are_shown_for_being_named),
        IN_FOLDER(links_lead_to_their_prefixes),
        IN_FOLDER(linked_dependencies_are_shown_but_no_other_link),
        IN_FOLDER(a_home_is_never_shown_whole),
        IN_FOLDER(runners_are_rewritten),
        IN_FOLDER(what_cannot_work_says_what_to_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
