#include "tests/support/unit.h"

#include "common/file.h"
#include "common/text.h"
#include "targets/toolserver/workspace.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t count_names(const char *folder)
{
    struct strlist names = {0};

    assert_true(file_list(folder, &names, NULL));

    size_t count = names.count;

    strlist_free(&names);
    return count;
}

static void lay_out(void)
{
    static const char *const folders[] = {"work", "work/sub", "work/.git", "work-private"};
    static const char *const links[][2] = {{"..", "work/up"},
                                           {"../work-private", "work/out"},
                                           {".git", "work/git"},
                                           {"sub", "work/in"}};

    for (size_t i = 0; i < COUNT_OF(folders); i++)
        assert_int_equal(mkdir(folders[i], 0755), 0);
    for (size_t i = 0; i < COUNT_OF(links); i++)
        assert_int_equal(symlink(links[i][0], links[i][1]), 0);
}

static void no_path_leads_out_or_into_a_read_only_folder(void **state)
{
    struct workspace workspace = {0};
    struct rng rng = test_rng();
    struct error error;
    size_t opened = 0;
    size_t written = 0;

    assert_int_equal(chdir(*state), 0);
    lay_out();
    assert_ok(workspace_init(&workspace, "work", &error), error);
    strlist_add(&workspace.read_only, ".git");

    const char *const pieces[] = {"../",   "./",  "sub/",  "up/",       "out/",        "git/",
                                  ".git/", "in/", "work/", "-private/", workspace.path};

    for (int round = 0; round < 3000; round++) {
        char *folder = test_random_text(&rng, pieces, COUNT_OF(pieces), 4);
        char *file = xasprintf("%sfile", folder);
        int fd = workspace_open(&workspace, folder, O_PATH, NULL);

        if (fd >= 0) {
            char *link = xasprintf("/proc/self/fd/%d", fd);
            char *real = realpath(link, NULL);

            assert_true(file_is_within(real, workspace.path));
            opened++;
            close(fd);
            free(real);
            free(link);
        }
        written += workspace_write(&workspace, file, "", NULL);
        free(file);
        free(folder);
    }
    assert_true(opened > 100 && written > 100);
    assert_int_equal(count_names("."), 2);
    assert_int_equal(count_names("work-private") + count_names("work/.git"), 0);
    workspace_free(&workspace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(no_path_leads_out_or_into_a_read_only_folder,
                                        test_folder_setup, test_folder_teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
