#include "targets/gateway/output/redact.h"

#include "common/json.h"
#include "common/pattern.h"
#include "common/strlist.h"

#include <ctype.h>
#include <string.h>

enum {
    MIN_SECRET = 8,
    MIN_SECRET_LINE = 16,
    MAX_TRIGGERS = 6
};

/* A pattern runs only on text that holds one of its triggers. \K leaves the label before a secret.
 */
static const struct shape {
    const char *triggers[MAX_TRIGGERS];
    const char *pattern;
} shapes[] = {
    {{"-----BEGIN"},
     "-----BEGIN [A-Z0-9 ]{0,32}PRIVATE KEY[A-Z ]{0,8}-----(?:[^-]++|-(?!----END))*+"
     "(?:-----END [A-Z0-9 ]{0,48}-----)?"},
    {{"eyJ"}, "(?<![\\w-])eyJ[\\w-]{8,}+\\.eyJ[\\w-]{8,}+\\.[\\w-]*+"},
    {{"AKIA", "ASIA"}, "\\bA[KS]IA[A-Z0-9]{16}\\b"},
    {{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"},
     "\\b(?:gh[pousr]_[A-Za-z0-9]{30,}+|github_pat_\\w{22,}+)"},
    {{"glpat-", "npm_", "hf_"}, "\\b(?:glpat-[\\w-]{20,}+|(?:npm|hf)_[A-Za-z0-9]{34,}+)"},
    {{"xox", "xapp-"}, "\\b(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}+"},
    {{"sk-", "sk_", "rk_"},
     "(?<![\\w-])(?:sk-(?=[\\w-]{0,64}\\d)[\\w-]{20,}+|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}+)"},
    {{"AIza", "ya29."}, "\\b(?:AIza[\\w-]{35}|ya29\\.[\\w-]{20,}+)"},
    {{"Bearer ", "bearer ", "Basic "},
     "(?:\\b[Bb]earer (?=[\\w.~+/-]{0,64}\\d)|(?i:authorization)\\W{1,4}(?:Basic|[Bb]earer) )"
     "\\K[\\w.~+/-]{12,}+=*"},
    {{"://"}, "://[^\\s:/@]{0,128}+:\\K[^\\s/@]{1,256}+(?=@)"},
    {{"SECRET", "TOKEN", "PASSW", "_KEY"},
     "(?:SECRET|TOKEN|PASSWORD|PASSWD|(?:API|ACCESS|SECRET|PRIVATE)_KEY)(?:=[\"']?|\": ?\")"
     "\\K[\\w.~+/=@#%^*!-]{8,}+(?![(\\[])"},
};

struct redactor {
    json_t *values;
    uint16_t shapes_by_start[256]; /* a bit for each shape with a trigger that starts so */
    uint16_t shapes_by_second[256];
    struct pattern *shapes[COUNT_OF(shapes)];
    struct pattern **patterns;
    size_t pattern_count;
};

/* Which bytes of a text are secret. Finds may overlap, so they are marked before any is cut. */
struct marks {
    const char *text;
    size_t length;
    bool *secret;
};

static void add_value(struct redactor *redactor, json_t *value)
{
    const char *text = json_string_value(value);
    char *quoted = json_compact(value);
    struct strlist lines = {0};

    /* Tools often return JSON as text, where the value shows in its escaped form. */
    json_array_append(redactor->values, value);
    if (strchr(quoted, '\\'))
        json_array_append_new(redactor->values, json_stringn(quoted + 1, strlen(quoted) - 2));
    /* An upstream's stderr is cleaned a line at a time. */
    strlist_split(&lines, text, "\r\n");
    for (size_t i = 0; strpbrk(text, "\r\n") && i < lines.count; i++)
        if (strlen(lines.items[i]) >= MIN_SECRET_LINE)
            json_array_append_new(redactor->values, json_string(lines.items[i]));
    strlist_free(&lines);
    free(quoted);
}

struct redactor *redactor_new(const json_t *values, const json_t *patterns, struct error *error)
{
    struct redactor *redactor = xcalloc(1, sizeof(*redactor));
    json_t *entry;
    size_t i;

    redactor->values = json_array();
    json_array_foreach (values, i, entry)
        if (json_string_length(entry) >= MIN_SECRET &&
            !json_array_has_text(redactor->values, json_string_value(entry)))
            add_value(redactor, entry);
    for (i = 0; i < COUNT_OF(shapes); i++) {
        redactor->shapes[i] = pattern_must_compile(shapes[i].pattern, 0);
        for (size_t j = 0; j < MAX_TRIGGERS && shapes[i].triggers[j]; j++) {
            redactor->shapes_by_start[(unsigned char)shapes[i].triggers[j][0]] |=
                (uint16_t)(1 << i);
            redactor->shapes_by_second[(unsigned char)shapes[i].triggers[j][1]] |=
                (uint16_t)(1 << i);
        }
    }
    json_array_foreach (patterns, i, entry) {
        struct pattern *pattern = pattern_compile(json_string_value(entry), 0, error);

        if (!pattern) {
            redactor_free(redactor);
            return NULL;
        }
        *ARRAY_PUSH(redactor->patterns, redactor->pattern_count) = pattern;
    }
    return redactor;
}

void redactor_free(struct redactor *redactor)
{
    if (!redactor)
        return;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        pattern_free(redactor->shapes[i]);
    for (size_t i = 0; i < redactor->pattern_count; i++)
        pattern_free(redactor->patterns[i]);
    json_decref(redactor->values);
    free(redactor->patterns);
    free(redactor);
}

static void mark(struct marks *marks, size_t start, size_t length)
{
    if (length == 0)
        return;
    if (!marks->secret)
        marks->secret = xcalloc(marks->length, sizeof(bool));
    memset(marks->secret + start, true, length);
}

static void mark_value(struct marks *marks, const char *value, size_t length)
{
    const char *end = marks->text + marks->length;

    for (const char *at = marks->text; (at = memmem(at, (size_t)(end - at), value, length));
         at += length)
        mark(marks, (size_t)(at - marks->text), length);
}

/* Text that is too costly to search is taken for secret. */
static void mark_pattern(struct marks *marks, const struct pattern *pattern)
{
    struct span span;

    for (size_t at = 0; at < marks->length; at = span.start + (span.length ? span.length : 1)) {
        enum pattern_result result =
            pattern_search(pattern, marks->text, marks->length, at, &span, 1);

        if (result == PATTERN_TOO_COSTLY)
            mark(marks, at, marks->length - at);
        if (result != PATTERN_MATCH)
            return;
        mark(marks, span.start, span.length);
    }
}

static bool triggers_at(const struct shape *shape, const char *text, size_t length)
{
    for (size_t i = 0; i < MAX_TRIGGERS && shape->triggers[i]; i++) {
        size_t size = strlen(shape->triggers[i]);

        if (size <= length && memcmp(text, shape->triggers[i], size) == 0)
            return true;
    }
    return false;
}

static void mark_shapes(struct marks *marks, const struct redactor *redactor)
{
    const unsigned char *bytes = (const unsigned char *)marks->text;
    unsigned untried = ~0U;

    for (size_t at = 0; at + 1 < marks->length; at++) {
        unsigned likely = redactor->shapes_by_start[bytes[at]] &
                          redactor->shapes_by_second[bytes[at + 1]] & untried;

        for (size_t i = 0; likely; i++, likely >>= 1)
            if ((likely & 1) && triggers_at(&shapes[i], marks->text + at, marks->length - at)) {
                mark_pattern(marks, redactor->shapes[i]);
                untried &= ~(1U << i);
            }
    }
}

static json_t *cut(const struct marks *marks)
{
    struct buf out = BUF_UNBOUNDED;

    for (size_t start = 0, end = 0; start < marks->length; start = end) {
        while (end < marks->length && marks->secret[end] == marks->secret[start])
            end++;
        if (marks->secret[start])
            buf_append_text(&out, REDACTED);
        else
            buf_append(&out, marks->text + start, end - start);
    }

    json_t *text = json_stringn(out.data, out.length);

    buf_free(&out);
    return text ? text : json_string(REDACTED);
}

json_t *redact_text(const struct redactor *redactor, const char *token, bool by_shape,
                    const char *text, size_t length)
{
    struct marks marks = {text, length};

    if (length >= MIN_SECRET) {
        for (size_t i = 0; i < json_array_size(redactor->values); i++) {
            const json_t *value = json_array_get(redactor->values, i);

            mark_value(&marks, json_string_value(value), json_string_length(value));
        }
        if (token)
            mark_value(&marks, token, strlen(token));
        if (by_shape)
            mark_shapes(&marks, redactor);
    }
    for (size_t i = 0; by_shape && i < redactor->pattern_count; i++)
        mark_pattern(&marks, redactor->patterns[i]);

    json_t *redacted = marks.secret ? cut(&marks) : NULL;

    free(marks.secret);
    return redacted;
}

bool redact_names_secret(const char *key)
{
    static const char *const endings[] = {
        "password",    "passwd",        "passphrase", "secret",     "token",
        "apikey",      "accesskey",     "secretkey",  "privatekey", "credential",
        "credentials", "authorization", "cookie"};
    char tail[16];
    size_t start = sizeof(tail);

    for (size_t i = strlen(key); i > 0 && start > 0; i--)
        if (isalpha((unsigned char)key[i - 1]))
            tail[--start] = (char)(key[i - 1] | 0x20);
    for (size_t i = 0; start + 5 <= sizeof(tail) && i < COUNT_OF(endings); i++) {
        size_t length = strlen(endings[i]);

        if (length <= sizeof(tail) - start &&
            memcmp(tail + sizeof(tail) - length, endings[i], length) == 0)
            return true;
    }
    return false;
}
