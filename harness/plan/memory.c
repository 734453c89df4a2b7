#include "harness/plan/memory.h"

#include "common/text.h"
#include "harness/plan/reply.h"

#include <string.h>

enum {
    MAX_KEYS = 8192,
    MAX_VALUES = 4,
    MAX_ITEMS = 8,
    MAX_NODES = 400,
    MAX_JSON = 256 * 1024
};

#define IDENTIFYING "id name key slug uuid handle identifier number title"

struct reading {
    json_t *pool;
    const struct plan_notes *source;
    int budget;
};

struct plan_memory *memory_new(void)
{
    struct plan_memory *memory = xmalloc(sizeof(*memory));

    *memory = (struct plan_memory){json_object(), json_object(), json_array()};
    return memory;
}

void memory_free(struct plan_memory *memory)
{
    json_decref(memory->seen);
    json_decref(memory->made);
    json_decref(memory->roots);
    free(memory->style);
    free(memory);
}

static char *join(const char *first, const char *second)
{
    return xasprintf("%s%s%s", first, *first && *second ? " " : "", second);
}

static void store(json_t *pool, const char *owner, const char *words, json_t *value)
{
    char *key = join(owner, words);
    json_t *values = json_object_get(pool, key);
    bool known = false;

    if (!values && json_object_size(pool) < MAX_KEYS)
        json_object_set_new(pool, key, values = json_array());
    for (size_t i = 0; i < json_array_size(values); i++)
        known |= json_equal(json_array_get(values, i), value) != 0;
    if (!known && json_array_size(values) < MAX_VALUES)
        json_array_append(values, value);
    free(key);
}

static void note_owned_by(json_t *pool, const char *owner, const char *words, json_t *value)
{
    if (!json_is_integer(value) &&
        !(json_is_string(value) && words_harmless(json_string_value(value))))
        return;
    store(pool, "", words, value);
    if (*owner && words_find(words_last(words), IDENTIFYING))
        store(pool, words == words_last(words) ? owner : "", words_last(words), value);
}

void memory_note(json_t *pool, const struct plan_notes *source, const char *words, json_t *value)
{
    note_owned_by(pool, source->noun, words, value);
}

static void read_json(struct reading *reading, const char *owner, const char *words, json_t *value)
{
    const char *name;
    json_t *member;

    if (reading->budget-- <= 0)
        return;
    if (json_is_string(value) || json_is_integer(value)) {
        note_owned_by(reading->pool, owner, words, value);
        /* The wrapper may be no more than "results" or "data". */
        if (reading->source->intent == INTENT_READ || !*owner)
            memory_note(reading->pool, reading->source, words, value);
    }
    for (size_t i = 0; i < json_array_size(value) && i < MAX_ITEMS; i++)
        read_json(reading, owner, words, json_array_get(value, i));
    json_object_foreach (value, name, member) {
        char *inner = words_of(name);
        bool wrapper = words_find(words, "result data item");

        read_json(reading, wrapper ? owner : words_last(words), inner, member);
        free(inner);
        if (reading->budget <= 0)
            return;
    }
}

/* Group 1 is the value's name, or empty for the tool's own noun; group 2 is the value. */
static void read_matches(struct reading *reading, struct finder *finder, const char *text)
{
    json_t *matches = finder_all(finder, text);
    json_t *match;
    size_t i;

    json_array_foreach (matches, i, match) {
        char *words = words_of(match_group(match, 1));

        memory_note(reading->pool, reading->source, *words ? words : "id",
                    json_array_get(match, 1));
        free(words);
    }
    json_decref(matches);
}

static void read_text(struct reading *reading, const char *whole)
{
    static struct finder labelled = {
        "(?|\\b(\\w*(?:id|name|key|slug|handle))\\b['\"*]*(?:\\s*[:=]|\\s+is\\b)[\\s'\"`*]*|"
        "\\b(p?id)\\s+['\"`]?|\\b([a-z]+): "
        "(?=[a-z_-]*\\d)|\\b(ref)=|()#(?=\\d))(\\w[\\w./:-]*\\w|\\w)"};
    static struct finder id_like = {"()\\b((?=[a-z_-]*\\d)\\w(?:[\\w-]*\\w)?)\\b"};
    static struct finder quoted = {"()['\"`](\\w[\\w ./-]{0,60})['\"`]"};
    static struct finder listed = {
        "(?m)(?:^|,)()[ \\t]*(?:[-*•]|\\d+\\.(?= )|\\[\\w+\\])?[ \\t]*(\\w[\\w./-]*)"
        "(?=[ \\t]*(?:$|[,(|\\t]|- |: ))"};
    static struct finder last_word = {"()\\s(\\w[\\w-]*)\\W*$"};
    const char *start = strpbrk(whole, "{[");
    json_t *parsed =
        start ? json_loadb(start, strnlen(start, MAX_JSON), JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    char *text = text_shorten(whole, REPLY_TEXT_LIMIT);

    if (parsed) {
        read_json(reading, "", reading->source->noun, parsed);
    } else {
        read_matches(reading, &labelled, text);
        if (reading->source->intent == INTENT_READ)
            read_matches(reading, &listed, text);
        if (reading->source->intent == INTENT_CREATE || strlen(text) < 200)
            read_matches(reading, &id_like, text);
        if (reading->source->intent == INTENT_CREATE)
            read_matches(reading, strpbrk(text, "'\"`") ? &quoted : &last_word, text);
    }
    json_decref(parsed);
    free(text);
}

void memory_read_reply(json_t *pool, const struct plan_notes *source, const json_t *reply)
{
    struct reading reading = {pool, source, MAX_NODES};
    const json_t *content = json_at(reply, "/result/content");

    read_json(&reading, "", source->noun, json_at(reply, "/result/structuredContent"));
    for (size_t i = 0; i < json_array_size(content) && i < MAX_ITEMS; i++)
        read_text(&reading, json_get_text_or(json_array_get(content, i), "text", ""));
}

void memory_read_roots(struct plan_memory *memory, const char *text)
{
    static struct finder allowed = {
        "(?:not in|within|inside|under|outside(?: of)?|allowed \\w+(?: are)?|root)[ \\w]{0,24}"
        "[:\\s'\"(\\[]+((?:/\\w[\\w.-]*)+)(?<!\\.)/?(?=[\\s'\",.)\\]]|$)(?! not in)"};
    json_t *matches = finder_all(&allowed, text);

    for (size_t i = 0; i < json_array_size(matches); i++) {
        char *root = xasprintf("%s/", match_group(json_array_get(matches, i), 1));

        if (json_array_size(memory->roots) < MAX_VALUES && !strstr(root, "assay") &&
            !json_array_has_text(memory->roots, root))
            json_array_append_new(memory->roots, json_string(root));
        free(root);
    }
    json_decref(matches);
}

static void recall(json_t *found, const json_t *pool, const char *owner, const char *words)
{
    char *key = join(owner, words);

    json_array_extend(found, json_object_get(pool, key));
    free(key);
}

json_t *memory_recall(const json_t *pool, const struct plan_notes *notes, const struct param *param,
                      enum recall how)
{
    const char *last = words_last(param->words);
    bool identifies = words_find(last, IDENTIFYING);
    char *thing = xstrdup(param->words);
    json_t *found = json_array();

    if (identifies)
        thing[last > param->words ? last - param->words - 1 : 0] = '\0';

    const char *owner = how == RECALL_LOOSE ? "" : *thing ? words_last(thing) : notes->noun;

    if (*thing || how == RECALL_LOOSE)
        recall(found, pool, "", param->words);
    if (*owner || how == RECALL_LOOSE) {
        recall(found, pool, owner, identifies ? last : "name");
        recall(found, pool, owner, "name");
        recall(found, pool, owner, "id");
        recall(found, pool, owner, "");
    }
    if (how == RECALL_LOOSE)
        recall(found, pool, notes->noun, "id");
    free(thing);
    return found;
}
