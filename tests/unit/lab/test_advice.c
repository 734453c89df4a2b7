#include "common/file.h"
#include "harness/lab/hints.h"
#include "harness/lab/remedy.h"
#include "tests/support/unit.h"

static char *hints_for(const char *text)
{
    struct strlist env = {0}, hints = {0};

    strlist_add(&env, "GIVEN_KEY=x");
    hints_find(text, strlen(text), &env, &hints);
    char *joined = strlist_join(&hints, "\n");
    strlist_free(&hints);
    strlist_free(&env);
    return joined;
}

static void a_missing_variable_is_named(void **state)
{
    static const char *const complaints[] = {
        "Error: ACME_API_KEY environment variable is required",
        "Please set ACME_API_KEY and GIVEN_KEY",
        "Traceback (most recent call last):\nKeyError: 'ACME_API_KEY'",
        "\033[31mACME_API_KEY is not set\033[0m",
        "Missing required environment variables:\n  - ACME_API_KEY\n",
        "Please set $ACME_API_KEY",
    };

    for (size_t i = 0; i < COUNT_OF(complaints); i++) {
        char *hints = hints_for(complaints[i]);
        assert_contains(hints, "--env ACME_API_KEY=x");
        assert_null(strstr(hints, "GIVEN_KEY"));
        free(hints);
    }
}

static void other_capitals_are_no_variables(void **state)
{
    assert_owned_text(hints_for("started in DEBUG_MODE"), "");
    assert_owned_text(hints_for("TypeError [ERR_INVALID_ARG_TYPE]: it must be a string"), "");
    assert_owned_text(hints_for("missing /opt/SOME_FILE/x"), "");
}

static void a_missing_addon_is_explained(void **state)
{
    char *hints = hints_for("tries: [\n  '/app/node_modules/db/build/Release/db.node'\n]");

    assert_contains(hints, "native addon");
    free(hints);
}

static void a_missing_program_is_named(void **state)
{
    static const char *const complaints[] = {
        "exec: \"helm\": executable file not found in $PATH",
        "Error: helm is not installed.",
        "bash: line 1: helm: command not found",
        "The 'helm' binary was not found",
        "Could not find helm in PATH",
    };

    for (size_t i = 0; i < COUNT_OF(complaints); i++)
        assert_owned_text(hints_missing_program(complaints[i], strlen(complaints[i])), "helm");
    assert_null(hints_missing_program("file not found", strlen("file not found")));
}

static void set(const char *root, const char *folder, const char *name, const char *value)
{
    char *parent = xasprintf("%s%s", root, folder);
    char *path = xasprintf("%s/%s", parent, name);

    assert_true(file_make_folders(parent, 0700, NULL) && file_write(path, value, 0600, NULL));
    free(path);
    free(parent);
}

static void each_kind_of_machine_gets_its_remedy(void **state)
{
    set(*state, "/proc/sys/kernel", "apparmor_restrict_unprivileged_userns", "0\n");
    set(*state, "/proc/sys/user", "max_user_namespaces", "15000\n");
    assert_null(lab_remedy(*state));
    set(*state, "/proc/sys/kernel", "apparmor_restrict_unprivileged_userns", "1\n");
    assert_contains(lab_remedy(*state), "doctor --apparmor");
    set(*state, "", ".dockerenv", "");
    assert_contains(lab_remedy(*state), "seccomp=unconfined");
    set(*state, "/proc/sys/user", "max_user_namespaces", "0\n");
    assert_contains(lab_remedy(*state), "user.max_user_namespaces");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_variable_is_named),
        cmocka_unit_test(a_missing_addon_is_explained),
        cmocka_unit_test(a_missing_program_is_named),
        cmocka_unit_test(other_capitals_are_no_variables),
        cmocka_unit_test_setup_teardown(each_kind_of_machine_gets_its_remedy, test_folder_setup,
                                        test_folder_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
