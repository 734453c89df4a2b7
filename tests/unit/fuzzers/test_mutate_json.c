#include "fuzzers/support/mutate_json.h"
#include "tests/support/unit.h"

#define MESSAGE                                                                                    \
    "{\"id\": 1, \"method\": \"tools/call\", \"params\": {\"name\": \"r\\u00e9ad\", "              \
    "\"arguments\": "                                                                              \
    "{\"path\": \"a, \\\"b\\\": [é]\", \"lines\": [1, 2.5, null]}}}"

static bool parses(const char *text, size_t size, size_t flags, enum json_error_code *code)
{
    json_error_t error;
    json_t *value = json_loadb(text, size, flags | JSON_ALLOW_NUL, &error);

    *code = json_error_code(&error);
    json_decref(value);
    return value != NULL;
}

static void well_formed_json_stays_well_formed(void **state)
{
    struct rng rng = test_rng();
    size_t duplicates = 0, other_cases = 0;
    enum json_error_code code;

    for (int chain = 0; chain < 300; chain++) {
        char text[512] = MESSAGE;
        size_t size = strlen(text);

        for (int step = 0; step < 6; step++) {
            size_t mutated = mutate_json(text, size, sizeof(text), (unsigned)rng_next(&rng));

            size = mutated ? mutated : size;
            assert_in_range(size, 1, sizeof(text));
            /* Jansson refuses NUL in a key, which JSON allows. */
            if (!parses(text, size, 0, &code) && code != json_error_null_byte_in_key)
                fail_msg("not JSON: %.*s", (int)size, text);
        }
        duplicates +=
            !parses(text, size, JSON_REJECT_DUPLICATES, &code) && code == json_error_duplicate_key;
        other_cases += memmem(text, size, "\"Id\"", 4) || memmem(text, size, "\"iD\"", 4);
    }
    assert_true(duplicates > 0);
    assert_true(other_cases > 0);
}

static void json_is_found_inside_other_framing(void **state)
{
    char text[64] = "data: [\"x\"]\n\n";
    size_t size = mutate_json(text, strlen(text), sizeof(text), 1);

    assert_true(size > 0);
    assert_memory_equal(text, "data:", 5);
    assert_memory_equal(text + size - 2, "\n\n", 2);
}

static void other_input_is_left_alone(void **state)
{
    char text[64] = "GET / HTTP/1.1";

    assert_int_equal(mutate_json(text, strlen(text), sizeof(text), 1), 0);
    assert_int_equal(mutate_json(text, 0, sizeof(text), 1), 0);
    assert_string_equal(text, "GET / HTTP/1.1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(well_formed_json_stays_well_formed),
        cmocka_unit_test(json_is_found_inside_other_framing),
        cmocka_unit_test(other_input_is_left_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
