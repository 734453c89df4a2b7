#include "tests/support/unit.h"

#include "common/file.h"
#include "common/jsonfile.h"
#include "common/process.h"

#include <fcntl.h>
#include <unistd.h>

#define BYTES(literal) literal, sizeof(literal) - 1

static struct jsonfile file;
static struct error error;

static void expect_json(const char *bytes, size_t length, const char *compact)
{
    assert_ok(jsonfile_parse(&file, "f.json", bytes, length, &error), error);
    assert_owned_text(json_compact(file.root), compact);
    jsonfile_free(&file);
}

static void expect_refusal(const char *bytes, size_t length, const char *message)
{
    assert_false(jsonfile_parse(&file, "f.json", bytes, length, &error));
    assert_string_equal(error.text, message);
}

static void files_read_as_people_save_them(void **state)
{
    expect_json(BYTES("\xef\xbb\xbf[1,\r\n2]"), "[1,2]");
    expect_json(BYTES("\xff\xfe[\0\"\0\xe9\0\"\0]\0"), "[\"é\"]");
    expect_json(BYTES("\0[\0]"), "[]");
    expect_json(BYTES("// a\r{\"a\": \"//,]\", /* } */ \"b\": [1,],}"),
                "{\"a\":\"//,]\",\"b\":[1]}");
}

static void errors_name_the_place_and_quote_no_value(void **state)
{
    expect_refusal(BYTES(" \n"), "f.json: the file is empty");
    expect_refusal(BYTES("{\n\"a\" \"secret\"}"), "f.json:2:12: ':' expected");
    expect_refusal(BYTES("[,]"), "f.json:1:2: unexpected token");
    expect_refusal(BYTES("{\"a\":1,\"a\":2}"), "f.json:1:10: duplicate object key near '\"a\"'");
    expect_refusal(BYTES("[\n\"\xe9\"]"),
                   "f.json: line 2 is not UTF-8 or UTF-16 text; save the file as UTF-8");
}

static void fields_are_checked_where_they_stand(void **state)
{
    int64_t port = 0;
    const struct field fields[] = {{"port", FIELD_INTEGER, &port, true, 1, 9}, {0}};
    static const char *const cases[][2] = {
        {"/a~1b/1", "f.json:4: /a~1b/1/port: must be at most 9"},
        {"/a~1b/2", "f.json:5: /a~1b/2/prot: unknown key; the keys here are port"},
        {"/a~1b/3", "f.json:6: /a~1b/3: \"port\" is missing"},
        {"/a~1b/4", "f.json:7: /a~1b/4/port: must be a whole number"},
    };

    assert_true(
        jsonfile_parse(&file, "f.json",
                       BYTES("{\"schema\": 2, \"a/b\": [\n{\"port\": 7},\n{\n\"port\": 10},\n"
                             "{\"prot\": 1},\n{},\n{\"port\": \"1\"}]}"),
                       &error));
    assert_ok(jsonfile_read(&file, "/a~1b/0", fields, &error), error);
    assert_int_equal(port, 7);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(jsonfile_read(&file, cases[i][0], fields, &error));
        assert_string_equal(error.text, cases[i][1]);
    }
    assert_false(jsonfile_check_version(&file, 1, &error));
    assert_contains(error.text, "needs a newer release");
    jsonfile_free(&file);
}

static void a_failed_write_leaves_nothing_behind(void **state)
{
    char *path = xasprintf("%s/taken/inner", (char *)*state);
    char *taken = file_parent(path);
    struct strlist names = {0};

    assert_ok(file_make_folders(path, 0700, &error), error);
    assert_false(file_replace(taken, "x", 1, 0600, &error));
    assert_ok(file_list(*state, &names, &error), error);
    assert_int_equal(names.count, 1);
    strlist_free(&names);
    free(taken);
    free(path);
}

static void removing_a_tree_follows_no_link(void **state)
{
    char *inner = xasprintf("%s/inner", (char *)*state);
    char *link = xasprintf("%s/link", inner);

    assert_ok(file_make_folders(inner, 0700, &error), error);
    assert_int_equal(symlink(*state, link), 0);
    assert_true(file_remove_tree(inner));
    assert_true(file_is_folder(*state));
    free(link);
    free(inner);
}

static int run_shell(const char *script, int timeout_ms, struct buf *output)
{
    struct process_spec spec = {(char **)(const char *[]){"sh", "-c", script, NULL}};

    return process_run(&spec, output, NULL, timeout_ms, &error);
}

static void a_child_inherits_no_descriptor(void **state)
{
    int leaky = fcntl(STDERR_FILENO, F_DUPFD, 100);
    struct buf output = BUF_INIT(KIB);

    assert_int_equal(run_shell("ls /proc/$$/fd; exit 7", 120000, &output), 7);
    assert_owned_text(buf_take(&output), "0\n1\n2\n");
    close(leaky);
}

static void a_child_that_hangs_or_is_missing_is_an_error(void **state)
{
    struct process_spec missing = {(char **)(const char *[]){"/no/such/program", NULL}};

    assert_int_equal(run_shell("trap '' TERM; sleep 1000", 10, NULL), -1);
    assert_contains(error.text, "did not finish");
    assert_int_equal(process_run(&missing, NULL, NULL, 120000, &error), -1);
    assert_string_equal(error.text, "cannot start /no/such/program: No such file or directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_read_as_people_save_them),
        cmocka_unit_test(errors_name_the_place_and_quote_no_value),
        cmocka_unit_test(fields_are_checked_where_they_stand),
        cmocka_unit_test_setup_teardown(a_failed_write_leaves_nothing_behind, test_folder_setup,
                                        test_folder_teardown),
        cmocka_unit_test_setup_teardown(removing_a_tree_follows_no_link, test_folder_setup,
                                        test_folder_teardown),
        cmocka_unit_test(a_child_inherits_no_descriptor),
        cmocka_unit_test(a_child_that_hangs_or_is_missing_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
