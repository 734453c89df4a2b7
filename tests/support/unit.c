#include "tests/support/unit.h"

#include "common/file.h"
#include "common/text.h"

void assert_owned_text(char *actual, const char *expected)
{
    assert_non_null(actual);
    assert_string_equal(actual, expected);
    free(actual);
}

json_t *test_json(const char *text)
{
    char *quoted = text_replace(text, "'", "\"");
    json_error_t problem;
    json_t *value = json_loads(quoted, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);

    free(quoted);
    if (!value)
        fail_msg("%s: %s", text, problem.text);
    return value;
}

struct rng test_rng(void)
{
    const char *chosen = getenv("ASSAY_TEST_SEED");
    int64_t seed = 1;

    if (chosen)
        assert_true(text_to_integer(chosen, 0, INT64_MAX, &seed));
    return (struct rng){(uint64_t)seed};
}

char *test_random_text(struct rng *rng, const char *const *pieces, size_t count, size_t max_pieces)
{
    struct buf text = BUF_INIT(MIB);

    for (size_t left = rng_below(rng, max_pieces + 1); left > 0; left--)
        buf_append_text(&text, pieces[rng_below(rng, count)]);
    return buf_take(&text);
}

int test_folder_setup(void **state)
{
    *state = file_temp_folder("assay-test", NULL);
    return *state ? 0 : -1;
}

int test_folder_teardown(void **state)
{
    bool removed = file_remove_tree(*state);

    free(*state);
    return removed ? 0 : -1;
}
