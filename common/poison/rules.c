#include "common/poison/rules.h"

#include "common/embedded.h"
#include "common/jsonfile.h"
#include "common/text.h"

#include <string.h>
#include <utf8proc.h>

#define MAX_WEIGHT 20

extern const struct embedded_file poison_rule_files[];

typedef bool entry_adder(struct poison *poison, size_t list, const char *entry,
                         struct error *error);

static bool add_phrase(struct poison *poison, size_t list, const char *phrase, struct error *error)
{
    lexicon_add(&poison->lexicon, phrase, list);
    return *phrase || fail(error, "a phrase is empty");
}

static bool add_pattern(struct poison *poison, size_t owner, const char *source,
                        struct error *error)
{
    size_t count = poison->pattern_count;
    struct poison_pattern *pattern = ARRAY_PUSH(poison->patterns, poison->pattern_count);

    pattern->owner = owner;
    if (!phrase_compile(&pattern->phrase, source, poison->lists, error))
        return fail_within(error, "\"%s\"", source);
    *ARRAY_PUSH(poison->needs, count) = pattern->phrase.needs;
    return true;
}

/* Reads an object of named arrays. A list that another file has named gets further entries. */
static bool add_lists(struct poison *poison, struct jsonfile *file, const char *pointer,
                      entry_adder *add, struct error *error)
{
    const char *name;
    json_t *entries, *entry;
    size_t i;

    json_object_foreach (json_at(file->root, pointer), name, entries) {
        json_int_t count = (json_int_t)json_object_size(poison->lists);
        json_int_t number = json_get_integer(poison->lists, name, count);
        struct error cause = {"it must be an array of strings"};
        bool ok = json_is_array(entries);

        if (number == LISTS_MAX)
            return jsonfile_fail(file, pointer, error, "more than %d lists", LISTS_MAX);
        json_object_set_new(poison->lists, name, json_integer(number));
        json_array_foreach (entries, i, entry)
            ok = ok && json_is_string(entry) &&
                 add(poison, (size_t)number, json_string_value(entry), &cause);
        if (!ok)
            return jsonfile_fail(file, pointer, error, "%s: %s", name, cause.text);
    }
    return true;
}

static void add_lookalikes(struct poison *poison, json_t *letters)
{
    const char *letter;
    json_t *imitations;

    json_object_foreach (letters, letter, imitations) {
        const char *text = json_string_value(imitations);
        for (size_t size; *text; text += size) {
            size = (size_t)utf8proc_utf8class[(unsigned char)*text];
            json_object_setn_new(poison->lookalikes, text, size, json_string(letter));
        }
    }
}

static bool read_vocabulary(struct poison *poison, struct jsonfile *file, struct error *error)
{
    json_t *lookalikes = NULL;
    const struct field fields[] = {
        {"schema", FIELD_INTEGER},
        {"description", FIELD_TEXT},
        {"words", FIELD_OBJECT},
        {"lookalikes", FIELD_MAP, &lookalikes},
        {"traits", FIELD_OBJECT},
        {"signals", FIELD_OBJECT},
        {0},
    };

    if (!jsonfile_check_version(file, 1, error) || !jsonfile_read(file, "", fields, error))
        return false;
    add_lookalikes(poison, lookalikes);
    return add_lists(poison, file, "/words", add_phrase, error);
}

/* A signal that another file has named gets further patterns. */
static bool add_signal(struct poison *poison, struct jsonfile *file, const char *pointer,
                       const char *id, struct error *error)
{
    const char *title = NULL, *source;
    json_t *patterns = NULL, *weight;
    const struct field fields[] = {
        {"title", FIELD_TEXT, &title}, {"patterns", FIELD_OBJECT, &patterns, true}, {0}};
    size_t index = 0;

    if (!jsonfile_read(file, pointer, fields, error))
        return false;
    while (index < poison->signal_count && !text_equal(poison->signals[index].id, id))
        index++;
    if (index == POISON_MAX_SIGNALS)
        return jsonfile_fail(file, pointer, error, "more than %d signals", POISON_MAX_SIGNALS);
    if (index == poison->signal_count)
        poison->signals[poison->signal_count++] = (struct poison_signal){xstrdup(id), xstrdup(id)};
    if (title) {
        free(poison->signals[index].title);
        poison->signals[index].title = xstrdup(title);
    }
    json_object_foreach (patterns, source, weight) {
        struct error cause;
        json_int_t value = json_integer_value(weight);
        if (value < 1 || value > MAX_WEIGHT)
            return jsonfile_fail(file, pointer, error, "a weight is from 1 to %d", MAX_WEIGHT);
        if (!add_pattern(poison, index, source, &cause))
            return jsonfile_fail(file, pointer, error, "%s", cause.text);
        poison->patterns[poison->pattern_count - 1].weight = (int)value;
    }
    return true;
}

static bool read_signals(struct poison *poison, struct jsonfile *file, struct error *error)
{
    struct buf pointer = BUF_UNBOUNDED;
    const char *id;
    json_t *signal;
    bool ok = true;

    json_object_foreach (json_object_get(file->root, "signals"), id, signal) {
        buf_reset(&pointer);
        buf_append_text(&pointer, "/signals");
        json_pointer_append(&pointer, id);
        ok = ok && add_signal(poison, file, buf_text(&pointer), id, error);
    }
    buf_free(&pointer);
    return ok;
}

struct poison *poison_new(const struct strlist *rule_files, struct error *error)
{
    struct poison *poison = xcalloc(1, sizeof(*poison));
    struct jsonfile *files = NULL;
    size_t count = 0;
    bool ok = true;

    poison->lists = json_object();
    poison->lookalikes = json_object();
    for (json_int_t i = 0; i < LIST_BUILT_IN; i++)
        json_object_set_new(poison->lists, sentence_list_names[i], json_integer(i));
    for (const struct embedded_file *own = poison_rule_files; ok && own->name; own++)
        ok = jsonfile_parse(ARRAY_PUSH(files, count), own->name, own->data, own->length, error);
    for (size_t i = 0; ok && rule_files && i < rule_files->count; i++)
        ok = jsonfile_load(ARRAY_PUSH(files, count), rule_files->items[i], error);

    /* Three passes, so that a pattern may use a list of any file. */
    for (size_t i = 0; ok && i < count; i++)
        ok = read_vocabulary(poison, &files[i], error);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_lists(poison, &files[i], "/traits", add_pattern, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = read_signals(poison, &files[i], error);

    for (size_t i = 0; i < count; i++)
        jsonfile_free(&files[i]);
    free(files);
    if (!ok)
        poison_free(poison);
    return ok ? poison : NULL;
}

void poison_free(struct poison *poison)
{
    if (!poison)
        return;
    for (size_t i = 0; i < poison->signal_count; i++) {
        free(poison->signals[i].id);
        free(poison->signals[i].title);
    }
    lexicon_free(&poison->lexicon);
    json_decref(poison->lists);
    json_decref(poison->lookalikes);
    free(poison->patterns);
    free(poison->needs);
    free(poison);
}
