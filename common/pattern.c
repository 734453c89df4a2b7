#include "common/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <pthread.h>
#include <string.h>

enum {
    MAX_SPANS = 16,
    MATCH_LIMIT = 1000000,
    HEAP_LIMIT_KIB = 16 * 1024
};

struct pattern {
    pcre2_code *code;
};

/* What a thread needs to match, kept so that a match allocates nothing. */
struct matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
};

static pthread_key_t matcher_key;

static void free_matcher(void *memory)
{
    struct matcher *matcher = memory;

    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->context);
    pcre2_jit_stack_free(matcher->stack);
    free(matcher);
}

static void make_matcher_key(void)
{
    pthread_key_create(&matcher_key, free_matcher);
}

static const struct matcher *thread_matcher(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_matcher_key);

    struct matcher *matcher = pthread_getspecific(matcher_key);

    if (!matcher) {
        matcher = xmalloc(sizeof(*matcher));
        matcher->data = pcre2_match_data_create(MAX_SPANS, NULL);
        matcher->context = pcre2_match_context_create(NULL);
        matcher->stack = pcre2_jit_stack_create(32 * KIB, 4 * MIB, NULL);
        if (!matcher->data || !matcher->context)
            abort();
        pcre2_set_match_limit(matcher->context, MATCH_LIMIT);
        pcre2_set_heap_limit(matcher->context, HEAP_LIMIT_KIB);
        pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
        pthread_setspecific(matcher_key, matcher);
    }
    return matcher;
}

struct pattern *pattern_compile(const char *source, unsigned flags, struct error *error)
{
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C;
    PCRE2_SIZE offset;
    int problem;

    if (flags & PATTERN_CASELESS)
        options |= PCRE2_CASELESS;
    if (flags & PATTERN_ECMASCRIPT)
        options |= PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY | PCRE2_ALLOW_EMPTY_CLASS |
                   PCRE2_MATCH_UNSET_BACKREF;

    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &problem, &offset, NULL);

    if (!code) {
        PCRE2_UCHAR message[160];

        pcre2_get_error_message(problem, message, sizeof(message));
        error_set(error, "bad pattern at character %zu: %s", offset, (const char *)message);
        return NULL;
    }
    /* Where JIT is not allowed, the interpreter gives the same answers. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);

    struct pattern *pattern = xmalloc(sizeof(*pattern));

    pattern->code = code;
    return pattern;
}

struct pattern *pattern_must_compile(const char *source, unsigned flags)
{
    struct error error;
    struct pattern *pattern = pattern_compile(source, flags, &error);

    if (!pattern) {
        complain("%s: %s", source, error.text);
        abort();
    }
    return pattern;
}

enum pattern_result pattern_search(const struct pattern *pattern, const char *text, size_t length,
                                   size_t offset, struct span *spans, size_t span_count)
{
    const struct matcher *matcher = thread_matcher();
    int groups = offset > length ? PCRE2_ERROR_NOMATCH
                                 : pcre2_match(pattern->code, (PCRE2_SPTR)text, length, offset, 0,
                                               matcher->data, matcher->context);

    if (groups < 0)
        return groups == PCRE2_ERROR_NOMATCH ? PATTERN_NO_MATCH : PATTERN_TOO_COSTLY;

    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(matcher->data);
    size_t filled = groups == 0 ? MAX_SPANS : (size_t)groups;

    for (size_t i = 0; i < span_count; i++, bounds += i < filled ? 2 : 0) {
        bool took_part = i < filled && bounds[0] != PCRE2_UNSET && bounds[0] <= bounds[1];

        spans[i] = took_part ? (struct span){bounds[0], bounds[1] - bounds[0]} : (struct span){0};
    }
    return PATTERN_MATCH;
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
    return pattern_search(pattern, text, strlen(text), 0, NULL, 0) == PATTERN_MATCH;
}

void pattern_free(struct pattern *pattern)
{
    if (pattern)
        pcre2_code_free(pattern->code);
    free(pattern);
}
