#include "tests/support/unit.h"

#include "harness/inspect/package.h"
#include "harness/inspect/toml.h"

static void documents_read_as_json(void **state)
{
    static const char *const cases[][2] = {
        {"a = 1 # one\nb.c = true", "{'a':'1','b':{'c':true}}"},
        {"[a.\"b.c\"]\nd = [\n 'x', # why\n \"\\u00e9\\t\",\n]",
         "{'a':{'b.c':{'d':['x','é\\t']}}}"},
        {"[[t]]\nn = 'a'\n[[t]]\n[t.u]\nv = {w.x = 'y'}",
         "{'t':[{'n':'a'},{'u':{'v':{'w':{'x':'y'}}}}]}"},
        {"a = \"\"\"\none \\\n   two\"\"\"\"", "{'a':'one two\\\"'}"},
        {"a = '''\nc:\\d\n'''\nb = 1979-05-27 07:32:00Z",
         "{'a':'c:\\\\d\\n','b':'1979-05-27 07:32:00Z'}"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct jsonfile file;
        struct error error;
        json_t *expected = test_json(cases[i][1]);

        assert_ok(toml_parse(&file, "f", cases[i][0], strlen(cases[i][0]), &error), error);
        assert_true(json_equal(file.root, expected));
        json_decref(expected);
        jsonfile_free(&file);
    }
}

static void errors_name_the_line(void **state)
{
    static const char *const cases[][2] = {
        {"a = 1\na = 2", "f:2: a key is given twice"},
        {"\n\na = \"open", "f:3: a string does not end"},
        {"a = 1\n[a.b]", "f:2: a key is used for a value and for a table"},
        {"a = secret", "f:1: a value is expected"},
        {"a = [1 'b']", "f:1: \",\" or \"]\" is expected"},
        {"a = \"\\ud800\"", "f:1: bad escape in a string"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct jsonfile file;
        struct error error;

        assert_false(toml_parse(&file, "f", cases[i][0], strlen(cases[i][0]), &error));
        assert_string_equal(error.text, cases[i][1]);
    }
}

static void deep_nesting_is_refused(void **state)
{
    char text[100000] = "a = ";
    struct jsonfile file;
    struct error error;

    memset(text + 4, '[', sizeof(text) - 4);
    assert_false(toml_parse(&file, "f", text, sizeof(text), &error));
    assert_contains(error.text, "nested too deeply");
}

static void packages_are_found_behind_options_and_shells(void **state)
{
    static const char *const cases[][2] = {
        {"cmd /c C:\\node\\NPX.cmd -y @a/b@latest /dir", "npm @a/b@latest"},
        {"npx --registry https://r.example --package=a@1 b", "npm a@1"},
        {"sh -c 'uvx --python 3.12 a && pnpm dlx b'", "pypi a,npm b"},
        {"docker run -i --rm -e TOKEN -v a:b ghcr.io/a/b serve", "image ghcr.io/a/b"},
        {"npx ./local", ""},
        {"node server.js", ""},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct strlist packages = {0};

        package_find(cases[i][0], &packages);
        assert_owned_text(strlist_join(&packages, ","), cases[i][1]);
        strlist_free(&packages);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(documents_read_as_json),
        cmocka_unit_test(errors_name_the_line),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(packages_are_found_behind_options_and_shells),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
