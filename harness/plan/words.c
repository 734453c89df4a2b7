#include "harness/plan/words.h"

#include "common/pattern.h"
#include "common/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_NAME = 128,
    MAX_MATCHES = 32,
    MAX_SEARCHED = 8192,
    MAX_VALUE = 120
};

#define MAX_VERB 16

static const char *const verbs[] = {
    [INTENT_READ] = "get list read search find show describe view fetch lookup query inspect count "
                    "check info status cat grep stat tree log diff preview explain",
    [INTENT_CREATE] = "create add new save store write register define insert make put remember "
                      "schedule upload init start begin queue enqueue submit record "
                      "navigate goto visit connect launch clone",
    [INTENT_OTHER] = "run execute exec render apply open use call invoke load export generate",
    [INTENT_CHANGE] = "set update edit modify patch replace append change configure format chmod",
    [INTENT_DESTROY] = "delete remove rm drop destroy clear purge reset kill stop close shutdown "
                       "terminate cancel move mv rename uninstall unlink truncate wipe clean "
                       "cleanup revoke disconnect logout quit exit end forget archive restart",
};

static void end_word(struct buf *words)
{
    const char *word = words_last(buf_text(words));
    size_t length = strlen(word);

    if (length > 4 && text_ends_with(word, "ies")) {
        buf_truncate(words, words->length - 3);
        buf_append_char(words, 'y');
    } else if (length > 4 && (text_ends_with(word, "ches") || text_ends_with(word, "sses"))) {
        buf_truncate(words, words->length - 2);
    } else if (length > 2 && word[length - 1] == 's' && !strchr("su", word[length - 2])) {
        buf_truncate(words, words->length - 1);
    }
    if (length > 0)
        buf_append_char(words, ' ');
}

char *words_of(const char *name)
{
    const unsigned char *at = (const unsigned char *)name;
    struct buf words = BUF_UNBOUNDED;

    for (size_t i = 0; at[i] && i < MAX_NAME; i++) {
        if (!isalnum(at[i]) || (i > 0 && isupper(at[i]) && !isupper(at[i - 1])))
            end_word(&words);
        if (isalnum(at[i]))
            buf_append_char(&words, (char)tolower(at[i]));
    }
    end_word(&words);
    buf_truncate(&words, words.length - (words.length > 0));
    return buf_take(&words);
}

static const char *next_word(const char *word)
{
    word += strcspn(word, " ");
    return word + (*word == ' ');
}

const char *words_find(const char *words, const char *list)
{
    for (; *words; words = next_word(words)) {
        size_t length = strcspn(words, " ");

        for (const char *known = list; *known; known = next_word(known))
            if (strncmp(known, words, length) == 0 && (known[length] == ' ' || !known[length]))
                return words;
    }
    return NULL;
}

const char *words_last(const char *words)
{
    const char *space = strrchr(words, ' ');

    return space ? space + 1 : words;
}

char *words_thing(const char *words)
{
    const char *last = words_last(words);
    char *front = xstrndup(words, last > words ? (size_t)(last - words - 1) : 0);
    char *thing = xstrdup(words_last(front));

    free(front);
    return thing;
}

static const char *find_verb(const char *words, enum intent *intent)
{
    const char *first = NULL;

    *intent = INTENT_OTHER;
    for (enum intent each = INTENT_READ; each <= INTENT_DESTROY; each++) {
        const char *verb = words_find(words, verbs[each]);

        if (verb && (!first || verb < first)) {
            first = verb;
            *intent = each;
        }
    }
    return first;
}

enum intent words_intent(const char *words)
{
    enum intent intent;

    find_verb(words, &intent);
    /* "find and delete" must not pass for a reader. */
    if (words_find(words, "delete remove drop destroy purge kill wipe"))
        return INTENT_DESTROY;
    return intent == INTENT_READ && words_find(words, "and replace") ? INTENT_CHANGE : intent;
}

enum intent tool_intent(const char *words, const char *description)
{
    enum intent intent;

    if (find_verb(words, &intent))
        return words_intent(words);

    char *opening = xstrndup(description, MIN(strcspn(description, " \n"), MAX_VERB));
    char *verb = words_of(opening);

    intent = words_intent(verb) == INTENT_CREATE ? INTENT_CREATE : INTENT_OTHER;
    free(verb);
    free(opening);
    return intent;
}

enum intent value_intent(const json_t *value)
{
    char *words = words_of(json_is_string(value) ? json_string_value(value) : "");
    enum intent intent = words_intent(words);

    free(words);
    return intent;
}

char *words_noun(const char *words)
{
    enum intent intent;
    const char *verb = find_verb(words, &intent);
    char *phrase = xstrdup(verb && *next_word(verb) ? next_word(verb) : words);
    const char *cut = words_find(phrase, "by for in to from with of");

    if (verb && !*next_word(verb))
        cut = phrase + (verb - words);
    if (cut)
        phrase[cut > phrase ? cut - phrase - 1 : 0] = '\0';

    char *noun = xstrdup(words_last(phrase));

    free(phrase);
    return noun;
}

static const struct pattern *compiled(struct finder *finder)
{
    if (!finder->compiled)
        finder->compiled = pattern_must_compile(finder->source, PATTERN_CASELESS);
    return finder->compiled;
}

bool finder_matches(struct finder *finder, const char *text)
{
    return *text && pattern_matches(compiled(finder), text);
}

json_t *finder_all(struct finder *finder, const char *text)
{
    json_t *matches = json_array();
    size_t length = strnlen(text, MAX_SEARCHED);
    struct span spans[4] = {0};

    while (length > 0 && json_array_size(matches) < MAX_MATCHES &&
           pattern_search(compiled(finder), text, length, spans->start + spans->length, spans,
                          COUNT_OF(spans)) == PATTERN_MATCH) {
        json_t *groups = json_array();

        for (size_t i = 1; i < COUNT_OF(spans); i++)
            json_array_append_new(groups, json_stringn(text + spans[i].start, spans[i].length));
        json_array_append_new(matches, groups);
    }
    return matches;
}

const char *match_group(const json_t *match, size_t group)
{
    const char *text = json_string_value(json_array_get(match, group - 1));

    return text ? text : "";
}

json_t *words_quoted(const char *text)
{
    static struct finder quoted = {"(?|(?<!\\w)['\"`‘“]([^'\"`’”\\n]{1,80})['\"`’”]|"
                                   "(?:e\\.g\\.|example|such as)[:,]? +([\\w./:+-]*\\w))"};
    json_t *matches = finder_all(&quoted, text);
    json_t *values = json_array();

    for (size_t i = 0; i < json_array_size(matches); i++)
        json_array_append_new(values, json_string(match_group(json_array_get(matches, i), 1)));
    json_decref(matches);
    return values;
}

const char *text_find_word(const char *text, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = text; length > 0 && (at = strcasestr(at, word)); at++)
        if ((at == text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[length]))
            return at;
    return NULL;
}

bool text_mentions(const char *text, const char *word)
{
    return text_find_word(text, word) != NULL;
}

bool words_may_name_host(const char *text)
{
    /* A dot before a letter may be a host's, unless a known file type follows it. */
    static struct finder host = {
        "//|@|::|localhost|\\d+\\.\\d+\\.\\d+\\.\\d|^[\\w-]*[a-z][\\w-]*:\\d{2,5}$|"
        "\\.(?!(?:txt|md|json|ya?ml|toml|csv|xml|html|log|[cm]?js|tsx?|py|db|pdf|png)$)[^\\d\\s]"};

    return finder_matches(&host, text);
}

bool words_harmless(const char *text)
{
    static struct finder risky = {"(?:^|\\s)[\\s/~.-]|[\\x00-\\x1f$`;|&<>\\\\'\"%]|\\.\\.|/\\."};

    return *text && strlen(text) <= MAX_VALUE && !finder_matches(&risky, text) &&
           !words_may_name_host(text);
}
