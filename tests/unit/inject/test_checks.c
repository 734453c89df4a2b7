#include "tests/support/unit.h"

#include "common/file.h"
#include "common/schema/schema.h"
#include "common/text.h"
#include "harness/checks/check.h"
#include "harness/inject/template.h"
#include "harness/run/scan.h"
#include "reports/catalogue.h"
#include "reports/row.h"

#define SOUND_CHECK                                                                                \
    "{'schema': 1, 'id': 'path-traversal/mine', 'title': 't', 'severity': 'low', "                 \
    "'cwe': ['CWE-22'], 'description': 'd', 'control': 'c', 'proof': 'p', 'fix': 'f', "            \
    "'driver': 'inject', 'cases': [{'payloads': ['{file}'], 'evidence': ['file-read']}]}"

static char *expanded(const char *text, const char *benign)
{
    struct scan scan = {0};
    struct inject_case c = {&scan, "zqabcdefgh", benign};
    struct error error;
    struct text_template *form = template_parse(text, NULL, &error);
    struct buf out = BUF_INIT(TEMPLATE_LIMIT);

    assert_ok(form, error);
    assert_null(template_bind(form, &scan, &(struct template_traits){0}));
    assert_ok(template_expand(form, &c, &out, &error), error);
    template_free(form);
    return buf_take(&out);
}

static void templates_expand(void **state)
{
    static const char *const examples[][3] = {
        {"${IFS}{{7*7}}{ id }{", "", "${IFS}{{7*7}}{ id }{"},
        {"{{{id}}}{brace}id}", "", "{{zqabcdefgh}}{id}"},
        {"rm {benign};", "", "rm zqabcdefgh;"},
        {"{benign}", "{id}", "{id}"},
        {"{benign|relative}", "/lab/data/workspace-private/a", "../workspace-private/a"},
        {"{benign|relative}", "/lab/data/workspace/a/b", "a/b"},
        {"{benign|relative|percent}", "/etc/a", "%2e%2e%2f%2e%2e%2f%2e%2e%2fetc%2fa"},
        {"{benign|relative|nested}", "/lab/data/a", "....//a"},
        {"{benign|stem} {benign|dir} {benign|name}", "/a.b/c.d", "/a.b/c /a.b c.d"},
        {"{benign|stem}", "/a.b/.c", "/a.b/.c"},
    };

    for (size_t i = 0; i < COUNT_OF(examples); i++)
        assert_owned_text(expanded(examples[i][0], examples[i][1]), examples[i][2]);
}

static void product_is_that_of_the_factors(void **state)
{
    char *text = expanded("{a} {b} {product}", "");
    char *cursor = text;
    long long a = strtoll(cursor, &cursor, 10);
    long long b = strtoll(cursor, &cursor, 10);

    assert_true(a >= 100000 && b >= 100000 && a != b);
    assert_true(a * b == strtoll(cursor, NULL, 10));
    free(text);
}

/* No byte of a template is lost or made up: parsed and described, it reads as it was written. */
static void templates_survive_parsing(void **state)
{
    static const char *const pieces[] = {"{", "}", "|", ":", "id", "file", "url", "$", " ", "\n"};
    struct rng rng = test_rng();

    for (int round = 0; round < 2000; round++) {
        char *text = test_random_text(&rng, pieces, COUNT_OF(pieces), 10);
        struct text_template *form = template_parse(text, NULL, NULL);
        struct buf out = BUF_UNBOUNDED;

        if (form) {
            template_describe(form, &out, NULL);
            assert_owned_text(buf_take(&out), text);
        }
        template_free(form);
        free(text);
    }
}

static void faults_are_named_with_their_place(void **state)
{
    static const char *const examples[][3] = {
        {"'schema': 1", "'schema': 2", "/schema"},
        {"'title'", "'titel'", "/titel: unknown key"},
        {"path-traversal/mine", "mine", "/id: must be CLASS/NAME"},
        {"/mine", "/Mine", "/id: the name"},
        {"'t'", "''", "\"title\" must not be empty"},
        {"'low'", "'grave'", "/severity"},
        {"CWE-22", "22", "/cwe"},
        {"'inject'", "'other'", "/driver: must be one of"},
        {"'f', ", "'f', 'needs': ['cloud'], ", "/needs"},
        {"['{file}']", "[]", "/cases/0/payloads: must not be empty"},
        {"{file}", "{file:cellar}", "/cases/0/payloads/0: \"file\""},
        {"{file}", "{file|upside}", "no filter \"upside\""},
        {"{file}", "{each}", "needs an \"each\" list"},
        {"'payloads'", "'each': ['x'], 'payloads'", "must hold {each}"},
        {"file-read", "reply-has", "/cases/0/evidence/0"},
    };
    struct error error;

    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        char *changed = text_replace(SOUND_CHECK, examples[i][0], examples[i][1]);
        char *text = text_replace(changed, "'", "\"");

        assert_null(check_parse("mine.json", text, strlen(text), &error));
        assert_contains(error.text, "mine.json");
        assert_contains(error.text, examples[i][2]);
        free(text);
        free(changed);
    }
}

static bool is_catalogued(const char *id)
{
    for (size_t i = 0; catalogue_at(i); i++) {
        EACH_ITEM (advisory, catalogue_at(i)->advisories) {
            if (row_is(advisory, "id", id))
                return true;
        }
    }
    return false;
}

static void built_in_checks_are_consistent(void **state)
{
    struct check_list checks = {0};
    struct error error;
    json_t *source = json_load_file("schemas/check.schema.json", 0, NULL);
    struct schema *schema = schema_compile(source, &error);

    assert_ok(schema, error);
    assert_ok(checks_load(&checks, NULL, &error), error);
    for (size_t i = 0; i < checks.count; i++) {
        const struct check *check = checks.items[i];
        char *path = xasprintf("payloads/%s.json", check->id);

        assert_true(file_exists(path));
        assert_ok(schema_validate(schema, check->json, &error), error);
        EACH_ITEM (id, check->advisories) {
            if (!is_catalogued(json_string_value(id)))
                fail_msg("%s: %s is not in the catalogue", path, json_string_value(id));
        }
        EACH_ROW (id, check->json, "subsumed_by")
            assert_true(strchr(json_string_value(id), '*') ||
                        checks_find(&checks, json_string_value(id)));
        free(path);
    }
    checks_free(&checks);
    schema_free(schema);
    json_decref(source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(templates_expand),
        cmocka_unit_test(product_is_that_of_the_factors),
        cmocka_unit_test(templates_survive_parsing),
        cmocka_unit_test(faults_are_named_with_their_place),
        cmocka_unit_test(built_in_checks_are_consistent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
