#include "harness/witness/effects.h"
#include "tests/support/unit.h"

#include <ctype.h>

static size_t count_of(struct effects *effects, const char *id)
{
    size_t count = 0;
    for (const struct effect *each = NULL; (each = effects_next(effects, id, each));)
        count++;
    return count;
}

static void an_effect_goes_to_each_case_that_it_names(void **state)
{
    struct effects *effects = effects_new();
    const char *ids[] = {"zqaaaaaaaa", "zqbbbbbbbb", "zqcccccccc"};

    for (size_t i = 0; i < COUNT_OF(ids); i++)
        assert_true(effects_adopt_case(effects, ids[i]));
    effects_add(effects, EFFECT_PROGRAM, "/zqaaaaaaaa/zqaaaaaaaa",
                test_json("{'argv': ['x', {'deep': 'ZQBBBBBBBB'}]}"));
    effects_add(effects, EFFECT_DNS, "zqdddddddd.example", NULL);
    assert_int_equal(count_of(effects, ids[0]), 1);
    assert_int_equal(count_of(effects, ids[1]), 1);
    assert_int_equal(count_of(effects, ids[2]), 0);
    assert_int_equal(count_of(effects, "zqdddddddd"), 0);
    assert_int_equal(effects_next(effects, "", NULL)->kind, EFFECT_DNS);
    assert_null(effects_at(effects, effects_count(effects)));
    assert_false(effects_adopt_case(effects, "zqshort"));
    assert_false(effects_adopt_case(effects, "zqaaaaaaaaa"));
    effects_free(effects);
}

static void an_id_is_found_in_any_surroundings(void **state)
{
    static const char *const pieces[] = {"z", "q", "zq", "ZQ", "a", "0", "/", ".", "\xff"};
    struct effects *effects = effects_new();
    struct rng rng = test_rng();

    for (int round = 0; round < 500; round++) {
        char id[CASE_ID_SIZE];
        char *noise = test_random_text(&rng, pieces, COUNT_OF(pieces), 12);
        effects_new_case(effects, id);
        char *subject = xasprintf("%s%s%s", noise, id, noise);
        for (char *at = subject; round % 2 && *at; at++)
            *at = (char)toupper((unsigned char)*at);
        effects_add(effects, EFFECT_FILE_READ, subject, NULL);
        assert_int_equal(count_of(effects, id), 1);
        free(subject);
        free(noise);
    }
    effects_free(effects);
}

static void a_full_store_says_that_it_lost_effects(void **state)
{
    struct effects *effects = effects_new();
    char *subject = memset(xcalloc(MIB, 1), 'a', MIB - 1);

    for (size_t i = 0; i < EFFECTS_MAX_BYTES / MIB; i++) {
        assert_null(effects_lost(effects));
        effects_add(effects, EFFECT_HTTP, subject, NULL);
    }
    effects_mark_lost(effects, "a later reason");
    assert_contains(effects_lost(effects), "more effects");
    free(subject);
    effects_free(effects);
}

static void chatter_leaves_room_for_the_effects_of_cases(void **state)
{
    struct effects *effects = effects_new();
    char *body = memset(xcalloc(MIB, 1), 'a', MIB - 1);
    size_t requests = 2 * EFFECTS_MAX_BYTES / MIB;
    char id[CASE_ID_SIZE];

    for (size_t i = 0; i < requests; i++)
        effects_add(effects, EFFECT_PROGRAM, "/bin/sh", json_pack("{s:[s]}", "argv", body));
    assert_null(effects_thinned(effects));
    for (size_t i = 0; i < requests; i++)
        effects_add(effects, EFFECT_HTTP, "POST /collect", json_pack("{s:s}", "body", body));
    effects_new_case(effects, id);
    effects_add(effects, EFFECT_HTTP, id, json_pack("{s:s}", "body", body));

    assert_null(effects_lost(effects));
    assert_non_null(effects_thinned(effects));
    assert_int_equal(count_of(effects, ""), 2 * requests);
    assert_non_null(effects_at(effects, requests)->detail);
    assert_non_null(effects_next(effects, id, NULL)->detail);
    free(body);
    effects_free(effects);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_effect_goes_to_each_case_that_it_names),
        cmocka_unit_test(an_id_is_found_in_any_surroundings),
        cmocka_unit_test(a_full_store_says_that_it_lost_effects),
        cmocka_unit_test(chatter_leaves_room_for_the_effects_of_cases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
