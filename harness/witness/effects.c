#include "harness/witness/effects.h"

#include "common/json.h"
#include "common/random.h"

#include <ctype.h>
#include <pthread.h>
#include <string.h>

#define ID_PREFIX "zq"
#define ID_LENGTH (CASE_ID_SIZE - 1)
/* What jansson and malloc add to a value, roughly. */
#define VALUE_OVERHEAD 96
#define OBJECT_OVERHEAD 256

struct entry {
    struct effect effect;
    json_t *detail;
    char case_id[CASE_ID_SIZE];
    char subject[];
};

struct chain {
    struct effect *first;
    struct effect *last;
};

struct effects {
    pthread_mutex_t lock;
    json_t *cases; /* from an id to its place in `chains` */
    struct chain *chains;
    size_t chain_count;
    struct entry **entries;
    size_t entry_count;
    size_t bytes;
    size_t background_bytes; /* of effects that name no case */
    bool thinned;
    char *lost;
};

static const char *const kind_names[] = {
    [EFFECT_FILE_OPENED] = "file-opened",
    [EFFECT_FILE_READ] = "file-read",
    [EFFECT_FILE_CREATED] = "file-created",
    [EFFECT_FILE_CHANGED] = "file-changed",
    [EFFECT_FILE_REMOVED] = "file-removed",
    [EFFECT_CANARY_RAN] = "canary-ran",
    [EFFECT_PROGRAM] = "program",
    [EFFECT_DNS] = "dns",
    [EFFECT_TCP] = "tcp",
    [EFFECT_HTTP] = "http",
};

const char *effect_kind_name(enum effect_kind kind)
{
    return kind_names[kind];
}

bool effect_kind_parse(const char *name, enum effect_kind *kind)
{
    for (size_t i = 0; i < COUNT_OF(kind_names); i++) {
        if (strcmp(name, kind_names[i]) == 0) {
            *kind = (enum effect_kind)i;
            return true;
        }
    }
    return false;
}

json_t *effect_to_json(const struct effect *effect)
{
    return json_pack("{s:s, s:o, s:o*}", "kind", effect_kind_name(effect->kind), "subject",
                     json_text(effect->subject), "detail", json_deep_copy(effect->detail));
}

/* Where the next id starts, or NULL. */
static const char *next_id(const char *text, char id[CASE_ID_SIZE])
{
    for (; (text = strcasestr(text, ID_PREFIX)); text++) {
        size_t length = 0;
        for (; length < ID_LENGTH && isalnum((unsigned char)text[length]); length++)
            id[length] = (char)tolower((unsigned char)text[length]);
        id[length] = '\0';
        if (length == ID_LENGTH)
            return text;
    }
    return NULL;
}

bool case_id_find(const char *text, char id[CASE_ID_SIZE])
{
    return next_id(text, id) != NULL;
}

static struct chain *find_chain(const struct effects *effects, const char *id)
{
    const json_t *place = json_object_get(effects->cases, id);
    return place ? &effects->chains[json_integer_value(place)] : NULL;
}

/* False if the case was known already. */
static bool add_chain(struct effects *effects, const char *id)
{
    pthread_mutex_lock(&effects->lock);
    bool is_new = !find_chain(effects, id);
    if (is_new) {
        json_object_set_new(effects->cases, id, json_integer((json_int_t)effects->chain_count));
        (void)ARRAY_PUSH(effects->chains, effects->chain_count);
    }
    pthread_mutex_unlock(&effects->lock);
    return is_new;
}

struct effects *effects_new(void)
{
    struct effects *effects = xcalloc(1, sizeof(*effects));
    pthread_mutex_init(&effects->lock, NULL);
    effects->cases = json_object();
    add_chain(effects, "");
    return effects;
}

void effects_free(struct effects *effects)
{
    if (!effects)
        return;
    for (size_t i = 0; i < effects->entry_count; i++) {
        json_decref(effects->entries[i]->detail);
        free(effects->entries[i]);
    }
    free(effects->entries);
    free(effects->chains);
    free(effects->lost);
    json_decref(effects->cases);
    pthread_mutex_destroy(&effects->lock);
    free(effects);
}

void effects_new_case(struct effects *effects, char id[CASE_ID_SIZE])
{
    memcpy(id, ID_PREFIX, sizeof(ID_PREFIX));
    do {
        random_token(id + strlen(ID_PREFIX), CASE_ID_SIZE - strlen(ID_PREFIX));
    } while (!add_chain(effects, id));
}

bool effects_adopt_case(struct effects *effects, const char *id)
{
    char found[CASE_ID_SIZE];
    if (!case_id_find(id, found) || strcmp(id, found) != 0)
        return false;
    add_chain(effects, id);
    return true;
}

/* Each of these two adds the known ids to the set `named` and returns the memory that is taken. */
static size_t survey_text(const struct effects *effects, const char *text, json_t *named)
{
    char id[CASE_ID_SIZE];
    for (const char *at = text; (at = next_id(at, id)); at++) {
        if (find_chain(effects, id))
            json_object_set_new(named, id, json_null());
    }
    return strlen(text) + VALUE_OVERHEAD;
}

static size_t survey_value(const struct effects *effects, json_t *value, json_t *named)
{
    size_t bytes = json_is_object(value) ? OBJECT_OVERHEAD : 0;
    const char *key;
    size_t index;
    json_t *member;

    if (json_is_string(value))
        return survey_text(effects, json_string_value(value), named);
    json_array_foreach (value, index, member)
        bytes += survey_value(effects, member, named);
    json_object_foreach (value, key, member)
        bytes += survey_text(effects, key, named) + survey_value(effects, member, named);
    return bytes;
}

static void store(struct effects *effects, const char *id, enum effect_kind kind,
                  const char *subject, json_t *detail)
{
    size_t subject_size = strlen(subject) + 1;
    struct entry *entry = xmalloc(sizeof(*entry) + subject_size);
    struct chain *chain = find_chain(effects, id);

    memcpy(entry->subject, subject, subject_size);
    memcpy(entry->case_id, id, strlen(id) + 1);
    entry->detail = json_incref(detail);
    entry->effect = (struct effect){.kind = kind,
                                    .case_id = entry->case_id,
                                    .subject = entry->subject,
                                    .detail = detail,
                                    .index = effects->entry_count};
    if (chain->last)
        chain->last->next = &entry->effect;
    else
        chain->first = &entry->effect;
    chain->last = &entry->effect;
    *ARRAY_PUSH(effects->entries, effects->entry_count) = entry;
}

/* Telemetry on every call would otherwise fill the store, and crowd out the effects of cases. */
static bool afford_background(struct effects *effects, enum effect_kind kind, size_t bytes)
{
    /* Only requests are searched for secrets, so the others give way first. */
    size_t limit = kind == EFFECT_HTTP ? EFFECTS_BACKGROUND_BYTES : EFFECTS_BACKGROUND_BYTES / 8;
    bool fits = effects->background_bytes + bytes <= limit;

    effects->background_bytes += fits ? bytes : 0;
    effects->thinned |= !fits && kind == EFFECT_HTTP;
    return fits;
}

void effects_add(struct effects *effects, enum effect_kind kind, const char *subject,
                 json_t *detail)
{
    json_t *named = json_object();

    pthread_mutex_lock(&effects->lock);
    size_t each = sizeof(struct entry) + survey_text(effects, subject, named);
    size_t shared = survey_value(effects, detail, named);
    if (json_object_size(named) == 0) {
        json_object_set_new(named, "", json_null());
        if (detail && !afford_background(effects, kind, shared)) {
            json_decref(detail);
            detail = NULL;
            shared = 0;
        }
    }
    size_t bytes = shared + each * json_object_size(named);
    bool fits = bytes <= EFFECTS_MAX_BYTES - effects->bytes;
    if (fits) {
        const char *id;
        json_t *unused;
        effects->bytes += bytes;
        json_object_foreach (named, id, unused)
            store(effects, id, kind, subject, detail);
    }
    pthread_mutex_unlock(&effects->lock);

    if (!fits)
        effects_mark_lost(effects, "the target caused more effects than the witness keeps");
    json_decref(named);
    json_decref(detail);
}

const struct effect *effects_next(struct effects *effects, const char *case_id,
                                  const struct effect *previous)
{
    pthread_mutex_lock(&effects->lock);
    const struct chain *chain = previous ? NULL : find_chain(effects, case_id);
    const struct effect *next = previous ? previous->next : chain ? chain->first : NULL;
    pthread_mutex_unlock(&effects->lock);
    return next;
}

size_t effects_count(struct effects *effects)
{
    pthread_mutex_lock(&effects->lock);
    size_t count = effects->entry_count;
    pthread_mutex_unlock(&effects->lock);
    return count;
}

const struct effect *effects_at(struct effects *effects, size_t index)
{
    pthread_mutex_lock(&effects->lock);
    const struct effect *effect =
        index < effects->entry_count ? &effects->entries[index]->effect : NULL;
    pthread_mutex_unlock(&effects->lock);
    return effect;
}

void effects_mark_lost(struct effects *effects, const char *reason)
{
    pthread_mutex_lock(&effects->lock);
    if (!effects->lost)
        effects->lost = xstrdup(reason);
    pthread_mutex_unlock(&effects->lock);
}

const char *effects_lost(struct effects *effects)
{
    pthread_mutex_lock(&effects->lock);
    const char *reason = effects->lost;
    pthread_mutex_unlock(&effects->lock);
    return reason;
}

const char *effects_thinned(struct effects *effects)
{
    pthread_mutex_lock(&effects->lock);
    bool thinned = effects->thinned;
    pthread_mutex_unlock(&effects->lock);
    return thinned ? "the target sent more requests than the witness keeps whole" : NULL;
}
