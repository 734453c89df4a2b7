#include "common/schema/schema.h"
#include "common/text.h"
#include "tests/support/unit.h"

#include <glob.h>
#include <stdio.h>

#define DATA "../shared/data/"

/* "" if the value fits; else the error of the compiler or the validator. Takes over both. */
static const char *verdict_of(json_t *document, json_t *value)
{
    static struct error error;
    struct schema *schema = schema_compile(document, &error);

    if (schema && schema_validate(schema, value, &error))
        error.text[0] = '\0';
    schema_free(schema);
    json_decref(document);
    json_decref(value);
    return error.text;
}

static void test_errors_and_older_drafts(void **state)
{
    static const char *const cases[][3] = {
        {"{'properties':{'a/b':{'items':{'type':'string'}}}}", "{'a/b':['x',1]}",
         "/a~1b/1: must be of type string"},
        {"{'required':['path']}", "{}", "\"path\" is required"},
        {"{'additionalProperties':false}", "{'x':1}", "/x: is not allowed"},
        {"{'items':{'minimum':1,'exclusiveMinimum':true}}", "[2,1]", "/1: must be > 1"},
        {"{'items':{'maximum':9007199254740992}}", "[9007199254740993]",
         "/0: must be <= 9.00719925474099e+15"},
        {"{'items':[{}],'additionalItems':false}", "[1,2]", "/1: is not allowed"},
        {"{'dependencies':{'a':['b'],'c':false}}", "{'a':1}", "\"b\" is required"},
        {"{'items':{'pattern':'^a$'}}", "['a\\n']", "/0: must match ^a$"},
        {"{'items':{'pattern':'^\\\\u{41}\\\\u0042[^]$'}}", "['AB\\n']", ""},
        {"{'properties':{'a':{'required':true}}}", "{'a':{}}", ""},
        {"{'$schema':'http://json-schema.org/draft-07/schema#','$ref':'#a','type':'null',"
         "'definitions':{'x':{'$id':'#a'}}}",
         "[]", ""},
        {"{'$ref':'#/other/x','other':{'x':{'type':'null'}}}", "[]", "must be of type null"},
        {"{'properties':{'a':{'type':'text'}}}", "{}",
         "/properties/a/type: not a value that this keyword takes"},
        {"{'$ref':'https://assay.invalid/s'}", "{}",
         "$ref \"https://assay.invalid/s\" names no schema in this document"},
        {"{'not':{'$ref':'#'}}", "{}", "is too large or too deep to validate"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(verdict_of(test_json(cases[i][0]), test_json(cases[i][1])),
                            cases[i][2]);
}

static void test_running_out_of_steps_refuses_even_under_not(void **state)
{
    static const char *const patterns[] = {"^( +)+$", " +$"};
    json_t *doubling = json_pack("{s:{s:s},s:{s:b}}", "not", "$ref", "#/$defs/0", "$defs", "60", 0);

    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        assert_contains(verdict_of(json_pack("{s:{s:s}}", "not", "pattern", patterns[i]),
                                   json_sprintf("%*s!", i == 0 ? 60 : 20000, "")),
                        "too large");
    for (int i = 0; i < 60; i++) {
        json_t *next = json_pack("{s:o}", "$ref", json_sprintf("#/$defs/%d", i + 1));
        char name[12];

        snprintf(name, sizeof(name), "%d", i);
        json_object_set_new(json_at(doubling, "/$defs"), name,
                            json_pack("{s:[O,o]}", "anyOf", next, next));
    }
    assert_contains(verdict_of(doubling, json_null()), "too large");
}

static void test_a_planted_twin_is_found_among_many_items(void **state)
{
    struct rng rng = test_rng();
    json_t *items = json_array();

    for (int i = 0; i < 20000; i++)
        json_array_append_new(items, json_pack("{s:i,s:s}", "n", i, "t", "x"));
    assert_string_equal(verdict_of(test_json("{'uniqueItems':true}"), json_incref(items)), "");
    json_array_insert_new(items, rng_below(&rng, 20000),
                          json_pack("{s:s,s:f}", "t", "x", "n", (double)rng_below(&rng, 20000)));
    assert_string_equal(verdict_of(test_json("{'uniqueItems':true}"), items),
                        "has two equal items");
}

static void find_public_files(const char *pattern, glob_t *files)
{
    if (glob(pattern, 0, NULL, files) != 0) {
        print_message("skipped: %s is not there\n", pattern);
        skip();
    }
}

/* The suite serves its remote schemas from localhost:1234, and we fetch nothing. */
static void run_group(const json_t *group, size_t *right, size_t *remote)
{
    const json_t *tests = json_object_get(group, "tests");
    struct error error;
    struct schema *schema = schema_compile(json_object_get(group, "schema"), &error);
    char *text = json_compact(json_object_get(group, "schema"));

    if (!schema && !(strstr(text, "localhost:1234") &&
                     text_starts_with(error.text + (*error.text == '/'), "$")))
        fail_msg("%s: %s", text, error.text);
    for (size_t i = 0; schema && i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);

        if (schema_validate(schema, json_at(test, "/data"), &error) !=
            json_is_true(json_at(test, "/valid")))
            fail_msg("%s: %s", text, json_get_text(test, "description"));
    }
    *(schema ? right : remote) += json_array_size(tests);
    schema_free(schema);
    free(text);
}

static void test_official_suite(void **state)
{
    size_t right = 0;
    size_t remote = 0;
    glob_t files;

    find_public_files(DATA "json-schema/*.json", &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        json_t *groups = json_load_file(files.gl_pathv[i], JSON_ALLOW_NUL, NULL);

        assert_non_null(groups);
        for (size_t j = 0; j < json_array_size(groups); j++)
            run_group(json_array_get(groups, j), &right, &remote);
        json_decref(groups);
    }
    globfree(&files);
    print_message("%zu cases right, %zu need a remote schema\n", right, remote);
    assert_in_range(remote, 0, 49);
    assert_true(right >= 1250);
}

static void test_real_schemas_compile(void **state)
{
    size_t count = 0;
    struct error error;
    glob_t files;

    find_public_files(DATA "*.jsonl", &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "r");

        for (json_t *tool; (tool = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); count++) {
            struct schema *schema = schema_compile(json_at(tool, "/inputSchema"), &error);

            assert_ok(schema, error);
            schema_free(schema);
            json_decref(tool);
        }
        fclose(file);
    }
    globfree(&files);
    assert_true(count >= 619);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_errors_and_older_drafts),
        cmocka_unit_test(test_running_out_of_steps_refuses_even_under_not),
        cmocka_unit_test(test_a_planted_twin_is_found_among_many_items),
        cmocka_unit_test(test_official_suite),
        cmocka_unit_test(test_real_schemas_compile),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
