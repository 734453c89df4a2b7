#include "common/poison/rules.h"

#include "common/embedded.h"
#include "common/jsonfile.h"
#include "common/text.h"

#include <string.h>
#include <utf8proc.h>

#define MAX_WEIGHT 20

extern const struct embedded_file poison_rule_files[];

static bool add_words(struct poison *poison, struct jsonfile *file, struct error *error)
{
    const char *name;
    json_t *phrases, *phrase;
    size_t i;

    json_object_foreach (json_object_get(file->root, "words"), name, phrases) {
        json_int_t count = (json_int_t)json_object_size(poison->lists);
        json_int_t number = json_get_integer(poison->lists, name, count);

        if (number == LEXICON_MAX_LISTS)
            return jsonfile_fail(file, "/words", error, "more than %d lists", LEXICON_MAX_LISTS);
        if (!json_is_array(phrases))
            return jsonfile_fail(file, "/words", error, "\"%s\" must be an array", name);
        json_object_set_new(poison->lists, name, json_integer(number));
        json_array_foreach (phrases, i, phrase) {
            if (!json_string_length(phrase))
                return jsonfile_fail(file, "/words", error, "\"%s\" may hold only phrases", name);
            lexicon_add(&poison->lexicon, json_string_value(phrase), POISON_BIT(number));
        }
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
        {"schema", FIELD_INTEGER}, {"description", FIELD_TEXT},
        {"words", FIELD_OBJECT},   {"lookalikes", FIELD_MAP, &lookalikes},
        {"signals", FIELD_OBJECT}, {0},
    };

    if (!jsonfile_check_version(file, 1, error) || !jsonfile_read(file, "", fields, error))
        return false;
    add_lookalikes(poison, lookalikes);
    return add_words(poison, file, error);
}

static bool add_pattern(struct poison *poison, size_t signal, const char *source,
                        const json_t *weight, struct error *error)
{
    json_int_t value = json_integer_value(weight);
    size_t count = poison->pattern_count;
    struct poison_pattern *pattern = ARRAY_PUSH(poison->patterns, poison->pattern_count);

    if (value < 1 || value > MAX_WEIGHT)
        return fail(error, "the weight must be from 1 to %d", MAX_WEIGHT);
    pattern->signal = signal;
    pattern->weight = (int)value;
    if (!phrase_compile(&pattern->phrase, source, poison->lists, error))
        return false;
    *ARRAY_PUSH(poison->needs, count) = pattern->phrase.needs;
    return true;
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
        if (!add_pattern(poison, index, source, weight, &cause))
            return jsonfile_fail(file, pointer, error, "\"%s\": %s", source, cause.text);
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

    /* Two passes, so that a pattern may use a list of any file. */
    for (size_t i = 0; ok && i < count; i++)
        ok = read_vocabulary(poison, &files[i], error);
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
