/* What the gateway does to JSON and to text on its way through. */
#include "targets/gateway/output/scrub.h"
#include "targets/gateway/policy/route.h"
#include "targets/gateway/tenant/account.h"
#include "targets/gateway/wire.h"
#include "tests/support/unit.h"

#include <fnmatch.h>

#define SECRET "s3cr3t-value"

static char *written(json_t *value, enum wire_charset charset)
{
    struct buf out = BUF_UNBOUNDED;

    assert_non_null(value);
    wire_write(&out, value, charset);
    json_decref(value);
    wire_collect();
    return buf_take(&out);
}

static json_t *parsed(const char *text, enum wire_mode mode)
{
    return wire_parse(text, strlen(text), mode, NULL);
}

static void test_values_keep_their_spelling(void **state)
{
    static const char *const values[] = {"0.1,",
                                         "1.0,",
                                         "-0,",
                                         "1E+2,",
                                         "1e-400,",
                                         "7,",
                                         "\"a:\",",
                                         "\"\\ud83d\",",
                                         "\"\\udc00\\ud83d\",",
                                         "\"\\\\ud83d\",",
                                         "{\"k\":0.30},",
                                         "[2.50],",
                                         "null,",
                                         "9223372036854775807,",
                                         "9223372036854775808,",
                                         "-9223372036854775808,",
                                         "-9223372036854775809,",
                                         "123456789012345678901234567890,"};
    struct rng rng = test_rng();

    for (int round = 0; round < 500; round++) {
        char *items = test_random_text(&rng, values, COUNT_OF(values), 12);
        char *text = xasprintf("[%s0]", items);

        assert_owned_text(written(parsed(text, WIRE_STRICT), WIRE_UTF8), text);
        free(items);
        free(text);
    }
}

static void test_an_edit_drops_the_spelling(void **state)
{
    json_t *value = parsed("\"secret \\ud83d\"", WIRE_STRICT);

    json_string_set(value, "edited");
    assert_owned_text(written(value, WIRE_UTF8), "\"edited\"");
    assert_owned_text(written(json_real(0.1), WIRE_UTF8), "0.1");
    assert_owned_text(written(json_real(2), WIRE_UTF8), "2.0");
    assert_owned_text(written(json_string("é😀\u2028"), WIRE_UTF8), "\"é😀\\u2028\"");
    assert_owned_text(written(json_string("é😀"), WIRE_ASCII), "\"\\u00e9\\ud83d\\ude00\"");
}

static void test_only_upstreams_get_leniency(void **state)
{
    static const char *const cases[][2] = {{"{\"a\":1,\"a\":2}", "{\"a\":2}"},
                                           {"{\"\\u0000\":1}", "{\"\uFFFD\":1}"},
                                           {"{\"\\ud800\" :1.0}", "{\"\uFFFD\":1.0}"}};
    static const char *const broken[] = {
        "", "012345678901234567890123", "1e999", "\"\\ud8", "-", "\"\xff\""};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(parsed(cases[i][0], WIRE_STRICT));
        assert_owned_text(written(parsed(cases[i][0], WIRE_LENIENT), WIRE_UTF8), cases[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        assert_null(parsed(broken[i], WIRE_LENIENT));
}

static int make_redactor(void **state)
{
    json_t *values = json_pack("[sss]", SECRET, "short", "first line of a key\nsecond");

    *state = redactor_new(values, NULL, NULL);
    json_decref(values);
    return 0;
}

static int free_redactor(void **state)
{
    redactor_free(*state);
    return 0;
}

static char *scrubbed(const struct redactor *redactor, const char *text)
{
    json_t *value = json_string(text);
    json_t *clean = scrub_output(redactor, NULL, value);
    char *result = xstrdup(json_string_value(clean));

    json_decref(clean);
    json_decref(value);
    return result;
}

/* The secrets are put together here, so that no scanner takes this file for a leak. */
static void test_shapes_of_secrets(void **state)
{
    static const char *const cases[][3] = {
        {"id AKIA", "0123456789ABCDEF.", "id [redacted]."},
        {"first line", " of a key", "[redacted]"},
        {"xoxb", "-0123456789-abcdef", "[redacted]"},
        {"sk-", "proj-0123456789abcdefghijk", "[redacted]"},
        {"eyJhbGciOiJub25lIn0", ".eyJzdWIiOiJhIn0.c2ln end", "[redacted] end"},
        {"Authorization: Bearer ", "abcdefghijklmnop", "Authorization: Bearer [redacted]"},
        {"postgres://app:", "hunter2@db/x", "postgres://app:[redacted]@db/x"},
        {"DB_PASSWORD=", "correct-horse\nA=b", "DB_PASSWORD=[redacted]\nA=b"},
        {"-----BEGIN EC PRIVATE", " KEY-----\nAAAA\n-----END EC PRIVATE KEY-----!", "[redacted]!"},
        {"a -----BEGIN PRIVATE", " KEY-----\ncut off", "a [redacted]"},
    };
    static const char *const harmless[] = {"a short task-based-description-of-the-work",
                                           "the bearer responsibilities are listed",
                                           "https://example.com:8443/a@b",
                                           "API_KEY=$API_KEY",
                                           "TOKEN=read_token_file(path)",
                                           "-----BEGIN CERTIFICATE-----",
                                           "👩‍💻 naïve\r\n"};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = xasprintf("%s%s", cases[i][0], cases[i][1]);

        assert_owned_text(scrubbed(*state, text), cases[i][2]);
        free(text);
    }
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        assert_owned_text(scrubbed(*state, harmless[i]), harmless[i]);
}

static void test_no_secret_or_control_survives(void **state)
{
    static const char *const pieces[] = {"s3cr3t", "-value", SECRET,         "\x1b",
                                         "[0m",    "\x07",   "\xe2\x80\xae", "é"};
    struct rng rng = test_rng();

    for (int round = 0; round < 2000; round++) {
        char *text = test_random_text(&rng, pieces, COUNT_OF(pieces), 10);
        char *clean = scrubbed(*state, text);

        assert_null(strstr(clean, SECRET));
        assert_null(strpbrk(clean, "\x1b\x07\xe2"));
        free(clean);
        free(text);
    }
}

static void test_whole_values(void **state)
{
    json_t *value = test_json("{'" SECRET "':1,'Api-Key':[1],'max_tokens':5,'note':'\\u0007',"
                              "'image':{'mimeType':'a/b','data':'/AKIA"
                              "0123456789ABCDEF/'}}");
    json_t *before = json_deep_copy(value);
    json_t *output = scrub_output(*state, NULL, value);
    json_t *logged = scrub_log(*state, NULL, value);

    assert_true(json_equal(value, before));
    assert_null(json_object_get(output, SECRET));
    assert_ptr_equal(json_object_get(output, "image"), json_object_get(value, "image"));
    assert_string_equal(json_get_text(output, "note"), "");
    assert_string_equal(json_get_text(logged, "note"), "\a");
    assert_string_equal(json_get_text(logged, "Api-Key"), REDACTED);
    assert_int_equal(json_get_integer(logged, "max_tokens", 0), 5);
    json_decref(value);
    json_decref(before);
    json_decref(output);
    json_decref(logged);
}

static void test_globs_agree_with_fnmatch(void **state)
{
    static const char *const pieces[] = {"a", "b", "ab", "*"};
    struct rng rng = test_rng();

    for (int round = 0; round < 5000; round++) {
        char *glob = test_random_text(&rng, pieces, 4, 5);
        char *text = test_random_text(&rng, pieces, 3, 5);

        assert_int_equal(glob_matches(glob, text), fnmatch(glob, text, 0) == 0);
        free(glob);
        free(text);
    }
}

static void test_bucket_gives_a_burst_and_then_its_rate(void **state)
{
    struct bucket bucket = {0};
    int granted = 0;

    for (int64_t now = 5000; now <= 15000; now++)
        granted += bucket_take(&bucket, 20, now);
    assert_in_range(granted, 219, 220);
    assert_true(bucket_take(&bucket, 0, 15000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_keep_their_spelling),
        cmocka_unit_test(test_an_edit_drops_the_spelling),
        cmocka_unit_test(test_only_upstreams_get_leniency),
        cmocka_unit_test(test_shapes_of_secrets),
        cmocka_unit_test(test_no_secret_or_control_survives),
        cmocka_unit_test(test_whole_values),
        cmocka_unit_test(test_globs_agree_with_fnmatch),
        cmocka_unit_test(test_bucket_gives_a_burst_and_then_its_rate),
    };

    return cmocka_run_group_tests(tests, make_redactor, free_redactor);
}
