/* Makes a string for a pattern: the first of each set of alternatives, the fewest of each repeat.
 * The caller checks the result against the pattern, so a wrong reading only costs a candidate. */
#include "common/schema/regex.h"
#include "harness/plan/call.h"

#include <string.h>

enum {
    MAX_SAMPLE = 512,
    MAX_NESTING = 16,
    MAX_PATTERN = 1024
};

struct sampler {
    const char *at;
    unsigned stretch;
    struct buf out;
};

static size_t atom_length(const char *atom)
{
    size_t length = 1;

    if (*atom == '[') {
        for (; atom[length] && atom[length] != ']'; length++)
            length += atom[length] == '\\' && atom[length + 1];
        return length + (atom[length] == ']');
    }
    if (*atom != '\\' || !atom[1])
        return 1;
    if (strchr("pP", atom[1]) && strchr(atom, '}'))
        return strcspn(atom, "}") + 1;
    return strnlen(atom, atom[1] == 'u' ? 6 : atom[1] == 'x' ? 4 : 2);
}

/* A class or an escape: PCRE2 knows best what is in it. */
static void append_member(struct buf *out, const char *atom, size_t length)
{
    static const char preferred[] = "a1AbcdefghijklmnopqrstuvwxyzBCDEFGHIJKLMNOPQRSTUVWXYZ234567890"
                                    "-_.:/+=@#,* ()[]{}!?$%^&~|\\";
    struct regex *regex = regex_compile(atom, length, NULL);
    long steps = 10000;

    for (const char *each = preferred; regex && *each; each++) {
        if (regex_search(regex, each, 1, &steps)) {
            buf_append_char(out, *each);
            break;
        }
    }
    regex_free(regex);
}

static unsigned long read_repeat(struct sampler *sampler)
{
    unsigned long count = 1;
    char *end = (char *)sampler->at;

    if (*end == '{' && end[1] >= '0' && end[1] <= '9') {
        count = strtoul(end + 1, &end, 10);
        if (strncmp(end, ",}", 2) == 0)
            count += sampler->stretch;
        end += strcspn(end, "}");
    } else if (*end == '*' || *end == '+') {
        count = (*end == '+') + sampler->stretch;
    } else if (*end == '?') {
        count = 0;
    } else {
        return 1;
    }
    end += *end != '\0';
    sampler->at = end + (*end == '?');
    return count;
}

static void sample_alternatives(struct sampler *sampler, unsigned depth);

static void sample_group(struct sampler *sampler, unsigned depth)
{
    const char *at = sampler->at + 1;
    size_t start = sampler->out.length;
    bool looks_around = *at == '?' && strspn(at + 1 + (at[1] == '<'), "=!") > 0;

    if (*at == '?') {
        at += strcspn(at, ":=!>");
        at += *at != '\0';
    }
    sampler->at = at;
    sample_alternatives(sampler, depth + 1);
    sampler->at += *sampler->at == ')';
    if (looks_around)
        buf_truncate(&sampler->out, start);
}

static void sample_term(struct sampler *sampler, unsigned depth)
{
    const char *atom = sampler->at;
    size_t start = sampler->out.length;

    if (*atom == '(' && depth < MAX_NESTING) {
        sample_group(sampler, depth);
    } else {
        sampler->at += atom_length(atom);
        if (strchr("[.\\", *atom) && !(*atom == '\\' && strchr("bB", atom[1])))
            append_member(&sampler->out, atom, atom_length(atom));
        else if (!strchr("^$\\", *atom))
            buf_append_char(&sampler->out, *atom);
    }

    char *once = xstrdup(buf_text(&sampler->out) + start);
    unsigned long count = read_repeat(sampler);

    buf_truncate(&sampler->out, start);
    for (unsigned long i = 0; i < count && i < MAX_SAMPLE; i++)
        buf_append_text(&sampler->out, once);
    free(once);
}

static void sample_alternatives(struct sampler *sampler, unsigned depth)
{
    size_t first_end = SIZE_MAX;

    while (*sampler->at && (*sampler->at != ')' || depth == 0)) {
        if (*sampler->at != '|') {
            sample_term(sampler, depth);
            continue;
        }
        sampler->at++;
        if (first_end == SIZE_MAX)
            first_end = sampler->out.length;
    }
    if (first_end != SIZE_MAX)
        buf_truncate(&sampler->out, first_end);
}

char *pattern_sample(const char *pattern, unsigned stretch)
{
    struct sampler sampler = {pattern, stretch, BUF_INIT(MAX_SAMPLE)};

    if (strlen(pattern) <= MAX_PATTERN)
        sample_alternatives(&sampler, 0);
    return buf_take(&sampler.out);
}
