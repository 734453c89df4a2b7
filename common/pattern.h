/* Regular expressions on PCRE2, with JIT and a bound on the cost of a match. A pattern can be
 * shared between threads. */
#ifndef COMMON_PATTERN_H
#define COMMON_PATTERN_H

#include "common/error.h"

enum pattern_flags {
    PATTERN_CASELESS = 1,
    PATTERN_ECMASCRIPT = 2, /* as JSON Schema reads it: \uXXXX, and $ only at the very end */
};

enum pattern_result {
    PATTERN_NO_MATCH,
    PATTERN_MATCH,
    PATTERN_TOO_COSTLY,
};

struct span {
    size_t start;
    size_t length;
};

struct pattern;

/* UTF-8 throughout; bytes of a subject that are not UTF-8 match nothing. */
struct pattern *pattern_compile(const char *source, unsigned flags, struct error *error);
/* For a pattern that is a constant of the program: a bad one aborts. */
NEVER_NULL struct pattern *pattern_must_compile(const char *source, unsigned flags);
/* Searches from `offset`. spans[0] gets the match and the rest its groups, at most 15; a group
 * that took no part is empty. */
enum pattern_result pattern_search(const struct pattern *pattern, const char *text, size_t length,
                                   size_t offset, struct span *spans, size_t span_count);
bool pattern_matches(const struct pattern *pattern, const char *text);
void pattern_free(struct pattern *pattern);

#endif
