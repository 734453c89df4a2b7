#include "targets/gateway/trust/settings.h"

#include "common/file.h"
#include "common/text.h"

#define SECTION "/trust"

static char *beside_config(const struct jsonfile *config, const char *name)
{
    char *folder = file_parent(config->name);
    char *path = name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", folder, name);

    free(folder);
    return path;
}

/* The index of the string at `pointer` among the words of `choices`; untouched if it is absent. */
static bool read_choice(struct jsonfile *config, const char *pointer, const char *choices,
                        unsigned *index, struct error *error)
{
    const char *word = json_string_value(json_at(config->root, pointer));
    struct strlist words = {0};
    bool ok = !word;

    strlist_split(&words, choices, ", ");
    for (unsigned i = 0; !ok && i < words.count; i++)
        if ((ok = text_equal(word, words.items[i])))
            *index = i;
    strlist_free(&words);
    return ok || jsonfile_fail(config, pointer, error, "must be one of %s", choices);
}

static bool read_key(struct pins *pins, struct jsonfile *config, const char *name, bool private_key,
                     struct error *error)
{
    char *path = beside_config(config, name);
    struct error cause;
    bool ok = file_make_folders(pins->folder, 0700, &cause) &&
              (!private_key || file_exists(path) || signature_make_key(path, &cause)) &&
              (pins->key = signature_read_key(path, private_key, &cause));

    free(path);
    return ok || jsonfile_fail(config, SECTION "/pins", error, "%s", cause.text);
}

static bool read_pins(struct pins *pins, struct jsonfile *config, struct error *error)
{
    const char *folder = NULL, *key = NULL, *public_key = NULL;
    bool hold_new = false;
    const struct field fields[] = {
        {"folder", FIELD_TEXT, &folder, true},
        {"keyFile", FIELD_TEXT, &key},
        {"publicKeyFile", FIELD_TEXT, &public_key},
        {"holdNew", FIELD_BOOLEAN, &hold_new},
        {0},
    };

    if (!jsonfile_read(config, SECTION "/pins", fields, error))
        return false;
    if (!key == !public_key)
        return jsonfile_fail(config, SECTION "/pins", error,
                             "give either keyFile or publicKeyFile");
    pins->folder = beside_config(config, folder);
    pins->pins_new = key && !hold_new;
    return read_key(pins, config, key ? key : public_key, key != NULL, error);
}

static bool read_section(struct trust *trust, struct jsonfile *config, struct strlist *rule_files,
                         struct error *error)
{
    static const char actions[] = "off, flag, strip, refuse";
    json_t *rules = NULL, *pins = NULL, *rule;
    const struct field fields[] = {
        {"definitions", FIELD_TEXT},
        {"results", FIELD_TEXT},
        {"threshold", FIELD_TEXT},
        {"rules", FIELD_TEXTS, &rules},
        {"unscreened", FIELD_TEXTS, &trust->unscreened},
        {"unpinned", FIELD_TEXTS, &trust->unpinned},
        {"pins", FIELD_OBJECT, &pins},
        {0},
    };
    unsigned above_low = trust->screen.threshold - POISON_LOW;
    size_t i;
    bool ok =
        jsonfile_read(config, SECTION, fields, error) &&
        read_choice(config, SECTION "/definitions", actions, &trust->screen.definitions, error) &&
        read_choice(config, SECTION "/results", actions, &trust->screen.results, error) &&
        read_choice(config, SECTION "/threshold", "low, medium, high", &above_low, error) &&
        (!pins || read_pins(&trust->pins, config, error));

    trust->screen.threshold = POISON_LOW + above_low;
    json_incref(trust->unscreened);
    json_incref(trust->unpinned);
    json_array_foreach (rules, i, rule) {
        if (ok)
            strlist_add_owned(rule_files, beside_config(config, json_string_value(rule)));
    }
    return ok;
}

struct trust *trust_open(struct jsonfile *config, struct error *error)
{
    struct trust *trust = xmalloc(sizeof(*trust));
    struct strlist rule_files = {0};

    *trust = (struct trust){
        .screen = {.threshold = POISON_MEDIUM, .definitions = SCREEN_STRIP, .results = SCREEN_FLAG},
        .pins = {.pins_new = true, .accepted = json_object(), .held = json_object()},
    };
    if (!config || !json_at(config->root, SECTION) ||
        read_section(trust, config, &rule_files, error))
        trust->screen.poison = poison_new(&rule_files, error);
    strlist_free(&rule_files);
    if (trust->screen.poison)
        return trust;
    trust_close(trust);
    return NULL;
}

void trust_close(struct trust *trust)
{
    if (!trust)
        return;
    poison_free(trust->screen.poison);
    pins_free(&trust->pins);
    json_decref(trust->unscreened);
    json_decref(trust->unpinned);
    free(trust);
}
