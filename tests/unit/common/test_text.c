#include "tests/support/unit.h"

#include "common/encoding.h"
#include "common/mcp/protocol.h"
#include "common/pattern.h"
#include "common/placeholders.h"
#include "common/process.h"
#include "common/text.h"

static const char *const awkward[] = {"a",  " ",  "'",    "\"",   "$x",       "`", "\\",
                                      "\n", "\r", "\x1b", "\xff", "\xe2\x80", "é", "\u202e",
                                      "*",  ";",  "?=",   "\x7f", "=?base64?"};

static void a_buffer_refuses_what_does_not_fit(void **state)
{
    struct buf buf = BUF_INIT(4);

    assert_true(buf_append_text(&buf, "abc"));
    assert_false(buf_append_text(&buf, "de"));
    assert_true(buf.overflowed);
    assert_string_equal(buf_text(&buf), "abc");
    buf_append_tail(&buf, "de", 2);
    assert_string_equal(buf_text(&buf), "bcde");
    buf_append_tail(&buf, "0123456", 7);
    assert_owned_text(buf_take(&buf), "3456");
}

static void foreign_text_is_made_visible(void **state)
{
    assert_owned_text(text_printable("a\x1b[2J\n\u202e\xffé"), "a\\x1b[2J\\n\\u{202e}\\xffé");
    assert_owned_text(text_printable_lines("a\r\nb"), "a\\x0d\nb");
    assert_owned_text(text_to_utf8("a\0\xff!", 4), "a\uFFFD\uFFFD!");
    assert_owned_text(text_shorten("ééééé", 8), "éé…");
}

static void integers_are_whole_and_bounded(void **state)
{
    static const char *const refused[] = {"", "-", "+1", " 1", "1x", "11", "99999999999999999999"};
    int64_t value = 0;

    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(text_to_integer(refused[i], -10, 10, &value));
    assert_true(text_to_integer("-10", -10, 10, &value));
    assert_int_equal(value, -10);
}

static void placeholders_are_filled_once(void **state)
{
    json_t *values = test_json("{'a': '{b}', 'b': 'no'}");
    struct error error;

    assert_owned_text(placeholders_expand("{{a}} {c} {a", values), "{{b}} {c} {a");
    setenv("ASSAY_SET", "yes", 1);
    assert_owned_text(placeholders_expand_environment("${ASSAY_SET} {x}", &error), "yes {x}");
    assert_null(placeholders_expand_environment("${ASSAY_UNSET}", &error));
    assert_contains(error.text, "ASSAY_UNSET");
    json_decref(values);
}

static void a_costly_pattern_gives_up(void **state)
{
    struct pattern *pattern = pattern_must_compile("^(a+)+(x)?$", 0);
    const char *text = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!";
    struct span spans[4];

    assert_int_equal(pattern_search(pattern, text, strlen(text), 0, NULL, 0), PATTERN_TOO_COSTLY);
    assert_int_equal(pattern_search(pattern, text, 3, 0, spans, 4), PATTERN_MATCH);
    assert_int_equal(spans[1].length, 3);
    assert_int_equal(spans[2].length, 0);
    pattern_free(pattern);
    assert_null(pattern_compile("(", 0, NULL));
}

static void any_text_survives_its_encodings(void **state)
{
    struct rng rng = test_rng();

    for (int round = 0; round < 2000; round++) {
        char *text = test_random_text(&rng, awkward, COUNT_OF(awkward), 8);
        char *encoded = (round % 2 ? base64_encode : base64url_encode)(text, strlen(text));
        char *header = mcp_header_encode(text, strlen(text));
        char *printable = text_printable(text);
        struct buf decoded = BUF_INIT(KIB);

        assert_true(base64_decode(encoded, strlen(encoded), &decoded));
        assert_owned_text(buf_take(&decoded), text);
        assert_null(strpbrk(header, "\r\n\x1b\xff"));
        assert_true(mcp_header_decode(header, &decoded));
        assert_owned_text(buf_take(&decoded), text);
        assert_null(strpbrk(printable, "\r\n\x1b\x7f"));
        assert_true(text_is_utf8(printable, strlen(printable)));
        free(printable);
        free(header);
        free(encoded);
        free(text);
    }
    assert_false(base64_decode("YQ=a", 4, &BUF_INIT(KIB)));
    assert_false(base64_decode("Y!==", 4, &BUF_INIT(KIB)));
}

static void a_quoted_word_reaches_a_shell_unchanged(void **state)
{
    struct rng rng = test_rng();

    for (int round = 0; round < 30; round++) {
        char *text = test_random_text(&rng, awkward, COUNT_OF(awkward), 8);
        char *script = text_shell_command((char **)(const char *[]){"printf", "%s", text, NULL});
        struct process_spec spec = {(char **)(const char *[]){"sh", "-c", script, NULL}};
        struct buf output = BUF_INIT(KIB);

        assert_int_equal(process_run(&spec, &output, NULL, 120000, NULL), 0);
        assert_owned_text(buf_take(&output), text);
        free(script);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_refuses_what_does_not_fit),
        cmocka_unit_test(foreign_text_is_made_visible),
        cmocka_unit_test(integers_are_whole_and_bounded),
        cmocka_unit_test(placeholders_are_filled_once),
        cmocka_unit_test(a_costly_pattern_gives_up),
        cmocka_unit_test(any_text_survives_its_encodings),
        cmocka_unit_test(a_quoted_word_reaches_a_shell_unchanged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
