#include "common/exit_code.h"
#include "common/text.h"
#include "reports/baseline.h"
#include "reports/catalogue.h"
#include "reports/emit.h"
#include "reports/row.h"
#include "tests/support/unit.h"

#define FLAW(...)                                                                                  \
    (&(struct finding){.severity = SEVERITY_HIGH, .confidence = CONFIDENCE_CONFIRMED, __VA_ARGS__})
#define RESULT(...) (&(struct result){__VA_ARGS__})

/* The JSON at a pointer of the report's document, as compact text. */
static char *text_at(const struct report *report, const char *pointer)
{
    json_t *document = report_to_json(report);
    char *text = json_compact(json_at(document, pointer));

    json_decref(document);
    return text;
}

#define assert_at(report, pointer, expected) assert_owned_text(text_at(report, pointer), expected)

static struct report *through_json(struct report *report)
{
    json_t *document = report_to_json(report);
    struct error error;
    struct report *copy = report_from_json(document, &error);

    assert_ok(copy, error);
    json_decref(document);
    report_free(report);
    return copy;
}

static void one_cause_at_one_place_is_one_finding(void **state)
{
    struct report *report = report_new("scan", "files", "1");

    report_add_finding(report, FLAW(.check = "path-traversal/b", .cause = "open", .rank = 2));
    report_add_finding(report, FLAW(.check = "path-traversal/c", .cause = "open", .rank = 1));
    assert_at(report, "/findings/0/check", "\"path-traversal/c\"");
    assert_at(report, "/findings/0/checks", "[\"path-traversal/b\",\"path-traversal/c\"]");
    assert_at(report, "/findings/0/cwe", "[\"CWE-22\"]");
    report_add_finding(report, FLAW(.check = "path-traversal/c", .cause = "open", .tool = "read"));
    assert_int_equal(report_finding_count(report), 2);
    report_free(report);
}

static void ids_follow_the_name_of_the_target_alone(void **state)
{
    struct report *report = report_new("scan", "unknown", NULL);

    report_add_finding(report, FLAW(.check = "ssrf/name", .tool = "fetch", .parameter = "/url"));
    report_set_target(report, "web", "1");
    /* Users' baselines hold this value: the start of the SHA-256 of the six members. */
    assert_at(report, "/findings/0/id", "\"e2228a8a64abf090\"");
    report_set_target(report, "web", "2");
    assert_at(report, "/findings/0/id", "\"e2228a8a64abf090\"");
    report_set_target(report, "other", "2");

    char *other = text_at(report, "/findings/0/id");

    assert_string_not_equal(other, "\"e2228a8a64abf090\"");
    free(other);
    report_free(report);
}

static void add_random_row(struct report *report, struct rng rng)
{
    static const char *const checks[] = {"ssrf/a", "ssrf/b", "auth/a"};
    static const char *const texts[] = {NULL, "x", "y\xff"};
    const char *check = checks[rng_below(&rng, 3)];
    const char *tool = texts[rng_below(&rng, 3)];
    const char *text = texts[1 + rng_below(&rng, 2)];

    if (rng_below(&rng, 3) == 0)
        report_add_finding(report, &(struct finding){check, "cause", rng_below(&rng, 2),
                                                     .severity = rng_below(&rng, 2) + 1,
                                                     .confidence = rng_below(&rng, 2), .tool = tool,
                                                     .effect = text});
    else if (rng_below(&rng, 5) == 0)
        report_add_untested(report, tool, NULL, text);
    else
        report_add_result(report,
                          RESULT(check, tool, NULL, rng_below(&rng, 3), text, rng_below(&rng, 3)));
}

static void merged_shards_equal_the_unsplit_report(void **state)
{
    struct rng rng = test_rng();

    for (int round = 0; round < 100; round++) {
        struct report *whole = report_new("scan", "s", "1"), *merged = report_new_empty();
        struct report *shards[3];

        for (unsigned i = 0; i < 3; i++) {
            shards[i] = report_new("scan", "s", "1");
            report_set_shard(shards[i], i + 1, 3);
        }
        for (int row = 0; row < 12; row++) {
            struct rng same = {rng_next(&rng)};

            add_random_row(whole, same);
            add_random_row(shards[rng_below(&rng, 3)], same);
        }
        for (int i = 2; i >= 0; i--) {
            shards[i] = through_json(shards[i]);
            report_merge(merged, shards[i]);
            report_free(shards[i]);
        }

        char *expected = text_at(whole, "");

        assert_at(merged, "", expected);
        free(expected);
        report_free(whole);
        report_free(merged);
    }
}

static void the_exit_code_follows_the_policy(void **state)
{
    struct report *report = report_new("scan", "s", NULL);

    report_add_result(report, RESULT("auth/a", NULL, NULL, VERDICT_INCONCLUSIVE));
    assert_at(report, "/gate/exit_code", "3");
    report_add_result(report, RESULT("ssrf/a", NULL, NULL, VERDICT_PASS));
    report_add_finding(report, &(struct finding){"ssrf/b", .severity = SEVERITY_HIGH});
    assert_at(report, "/gate/exit_code", "0");
    report_require(report, "auth");
    assert_at(report, "/gate/exit_code", "3");
    report_set_strict(report);
    assert_at(report, "/gate/exit_code", "1");
    report_set_threshold(report, SEVERITY_CRITICAL);
    report = through_json(report);
    assert_at(report, "/gate/exit_code", "3");
    report_free(report);

    report = report_new("inspect", "s", NULL);
    report_add_finding(report, &(struct finding){"ssrf/b", .severity = SEVERITY_MEDIUM});
    report_add_error(report, "one file could not be read");
    assert_at(report, "/gate/exit_code", "1");
    report_free(report);
}

/* The status of an accepted finding of two checks, after a run with these results. */
static void assert_status(const char *expected, enum verdict first, enum verdict second,
                          const char *tool, const char *error)
{
    struct report *before = report_new("scan", "s", NULL);

    report_add_finding(before, FLAW(.check = "ssrf/a", .cause = "ssrf", .tool = "fetch"));
    report_add_finding(before, FLAW(.check = "ssrf/b", .cause = "ssrf", .tool = "fetch"));

    json_t *document = report_to_json(before);
    const json_t *finding = json_at(document, "/findings/0");
    json_t *forms = json_pack("[[o] [{ss ss}]]", baseline_entry(finding, "r", NULL), "id",
                              row_text(finding, "id"), "reason", "only the id");

    EACH_ITEM (entries, forms) {
        struct report *after = report_new("scan", "s", NULL);

        report_add_result(after, RESULT("ssrf/a", tool, NULL, first));
        report_add_result(after, RESULT("ssrf/b", tool, NULL, second));
        if (error)
            report_add_error(after, error);
        baseline_apply(after, entries);
        after = through_json(after);
        assert_at(after, "/baseline/0/status", expected);
        report_free(after);
    }
    json_decref(forms);
    json_decref(document);
    report_free(before);
}

static void only_a_retested_finding_is_fixed(void **state)
{
    assert_status("\"fixed\"", VERDICT_PASS, VERDICT_PASS, "fetch", NULL);
    assert_status("\"not-retested\"", VERDICT_PASS, VERDICT_INCONCLUSIVE, "fetch", NULL);
    assert_status("\"not-retested\"", VERDICT_SKIPPED, VERDICT_PASS, "fetch", NULL);
    assert_status("\"not-retested\"", VERDICT_PASS, VERDICT_PASS, "another", NULL);
    assert_status("\"not-retested\"", VERDICT_PASS, VERDICT_PASS, "fetch", "it crashed");
}

static void dates_must_exist(void **state)
{
    assert_true(baseline_is_date("2024-02-29"));
    assert_false(baseline_is_date("2026-02-29"));
    assert_false(baseline_is_date("2026-2-3"));
    assert_false(baseline_is_date("2026-02-03 "));
    assert_false(baseline_is_date("03/02/2026"));
}

static void no_part_of_a_secret_is_left(void **state)
{
    struct report *report = report_new("scan", "s", NULL);
    char *at_the_cut = xasprintf("%3990ssesame/sesame", "");
    json_t *evidence = test_json("{'sesame/sesame': ['u?t=sesame%2Fsesame']}");

    report_add_error(report, "said sesame/sesame before it was known");
    report_redact(report, "sesame/sesame");
    report_add_finding(report, FLAW(.check = "auth/a", .effect = at_the_cut, .evidence = evidence));

    char *text = text_at(report, "");

    assert_null(strstr(text, "sesa"));
    assert_contains(text, "said [redacted] before");
    free(text);
    free(at_the_cut);
    json_decref(evidence);
    report_free(report);
}

static void foreign_text_is_escaped_for_each_language(void **state)
{
    struct buf out = BUF_UNBOUNDED;

    emit_markup(&out, "<b>%s</b> %zu%%", "<a href='x'>&\"\033\uFFFF", (size_t)5);
    assert_owned_text(buf_take(&out), "<b>&lt;a href=&#39;x&#39;&gt;&amp;&quot;\\x1b\uFFFD</b> 5%");
    emit_markdown(&out, "%s", "read_file _a_ [b](http://c) |\n<i>");
    assert_owned_text(buf_take(&out), "read_file \\_a\\_ \\[b\\](http\\://c) \\|\\\\n&lt;i&gt;");
}

static void every_class_is_described(void **state)
{
    const struct weakness_class *class;
    size_t count = 0;

    for (; (class = catalogue_at(count)); count++) {
        assert_true(text_starts_with(json_string_value(json_array_get(class->cwe, 0)), "CWE-"));
        EACH_ITEM (entry, class->owasp)
            assert_non_null(catalogue_owasp_title(json_string_value(entry)));
        EACH_ITEM (advisory, class->advisories)
            assert_true(*row_text(advisory, "id") && *row_text(advisory, "cause"));
    }
    assert_int_equal(count, 17);
    assert_ptr_equal(catalogue_class_of("auth/x"), catalogue_find("auth"));
    assert_null(catalogue_find("aut"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_cause_at_one_place_is_one_finding),
        cmocka_unit_test(ids_follow_the_name_of_the_target_alone),
        cmocka_unit_test(merged_shards_equal_the_unsplit_report),
        cmocka_unit_test(the_exit_code_follows_the_policy),
        cmocka_unit_test(only_a_retested_finding_is_fixed),
        cmocka_unit_test(dates_must_exist),
        cmocka_unit_test(no_part_of_a_secret_is_left),
        cmocka_unit_test(foreign_text_is_escaped_for_each_language),
        cmocka_unit_test(every_class_is_described),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
