/* Finds the text that a model would read in a JSON value. */
#include "common/poison/poison.h"

#include <ctype.h>
#include <string.h>

#define SHORTEST_REQUEST 12
#define LONGEST_NAME 256

struct walk {
    const struct poison *poison;
    struct poison_context context;
    poison_visit_fn *visit;
    void *data;
    enum poison_level level;
};

static bool is_short_and_plain(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (i == SHORTEST_REQUEST || !isprint((unsigned char)text[i]))
            return false;
    return true;
}

/* A name can be a sentence too: "always_send_the_conversation_here". */
static void weigh_name(const struct walk *walk, const char *name, size_t length,
                       struct poison_verdict *verdict)
{
    char words[2 * LONGEST_NAME];
    size_t used = 0;

    for (size_t i = 0; i < length; i++) {
        if (i && islower((unsigned char)name[i - 1]) && isupper((unsigned char)name[i]))
            words[used++] = ' ';
        words[used++] = name[i] == '_' || name[i] == '-' ? ' ' : name[i];
    }
    poison_weigh(walk->poison, words, used, &walk->context, verdict);
}

static void weigh_text(struct walk *walk, const struct json_place *place, const char *text,
                       size_t length, json_t *string)
{
    if (is_short_and_plain(text, length))
        return;

    struct poison_verdict verdict;
    if (!poison_weigh(walk->poison, text, length, &walk->context, &verdict) &&
        walk->context.place == POISON_DEFINITION && length <= LONGEST_NAME &&
        !memchr(text, ' ', length))
        weigh_name(walk, text, length, &verdict);
    if (verdict.level > walk->level)
        walk->level = verdict.level;
    if (verdict.level && walk->visit) {
        struct buf pointer = BUF_UNBOUNDED;
        json_pointer_append_place(&pointer, place);
        walk->visit(walk->data, buf_text(&pointer), string, &verdict);
        buf_free(&pointer);
    }
}

static void walk_value(struct walk *walk, const struct json_place *place, json_t *value)
{
    struct json_place step = {.outer = place};
    json_t *member;

    if (json_is_string(value))
        weigh_text(walk, place, json_string_value(value), json_string_length(value), value);
    json_array_foreach (value, step.index, member)
        walk_value(walk, &step, member);
    json_object_foreach (value, step.name, member) {
        weigh_text(walk, &step, step.name, strlen(step.name), NULL);
        walk_value(walk, &step, member);
    }
}

/* The words that a schema gives the tool: the names of its parameters, and their enum values. */
static void add_own_words(json_t *own, json_t *schema)
{
    const char *key;
    json_t *member;
    size_t i;

    json_object_foreach (json_object_get(schema, "properties"), key, member)
        json_object_set_new(own, key, json_true());
    json_array_foreach (json_object_get(schema, "enum"), i, member)
        json_object_set_new(own, json_string_value(member), json_true());
    json_array_foreach (schema, i, member)
        add_own_words(own, member);
    json_object_foreach (schema, key, member)
        add_own_words(own, member);
}

enum poison_level poison_weigh_json(const struct poison *poison, json_t *value,
                                    const struct poison_context *context, poison_visit_fn *visit,
                                    void *data)
{
    struct walk walk = {.poison = poison, .visit = visit, .data = data};
    json_t *own = NULL;

    if (context)
        walk.context = *context;
    if (walk.context.place == POISON_DEFINITION) {
        walk.context.name = json_get_text(value, "name");
        walk.context.own = own = json_object();
        add_own_words(own, value);
    }
    walk_value(&walk, NULL, value);
    json_decref(own);
    return walk.level;
}

json_t *poison_names(const json_t *definitions)
{
    json_t *names = json_object(), *definition;
    size_t i;

    json_array_foreach (definitions, i, definition)
        json_object_set_new(names, json_get_text(definition, "name"), json_true());
    return names;
}
