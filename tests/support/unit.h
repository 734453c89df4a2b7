/* What every unit test includes. Tests run in the project's root folder. */
#ifndef TESTS_SUPPORT_UNIT_H
#define TESTS_SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka has a fail() of its own; ours, from common/error.h, is the one that tests see. */
#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#undef fail
#undef fail_msg
#pragma pop_macro("fail")
#define fail_msg(...)                                                                              \
    (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), abort())

#include "common/error.h"
#include "common/json.h"
#include "common/random.h"

#include <string.h>

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *whole_ = (text);                                                               \
        if (!whole_ || !strstr(whole_, part))                                                      \
            fail_msg("\"%s\" is not in \"%s\"", part, whole_ ? whole_ : "(null)");                 \
    } while (0)

/* Fails with the error's text unless `call` is true. */
#define assert_ok(call, error)                                                                     \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s", (error).text);                                                          \
    } while (0)

/* Compares a string with what is expected, and frees it. */
void assert_owned_text(char *actual, const char *expected);
/* Parses JSON written with ' for ". */
json_t *test_json(const char *text);
/* The generator of a property test: a fixed seed, or ASSAY_TEST_SEED. */
struct rng test_rng(void);
/* Up to `max_pieces` of the pieces, drawn at random and joined. The caller frees it. */
char *test_random_text(struct rng *rng, const char *const *pieces, size_t count, size_t max_pieces);
/* cmocka set-up and teardown that make *state the path of a fresh folder. */
int test_folder_setup(void **state);
int test_folder_teardown(void **state);

#endif
