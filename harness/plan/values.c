/* The benign values to try in one parameter. */
#include "common/schema/regex.h"
#include "common/strlist.h"
#include "common/text.h"
#include "harness/plan/call.h"
#include "harness/plan/memory.h"

#include <math.h>
#include <string.h>

/* An id that nothing has, for calls that must not hit what is someone else's. */
#define UNUSED_NUMBER 987654321
#define NO_HOST "assay.invalid"

enum {
    MAX_PADDED = 4096,
    MAX_LISTED = 256,
    PATTERN_STEPS = 100000
};

/* Words of a name or a format, and values that such a parameter usually takes. */
static const char *const usual_values[][2] = {
    {"timezone tz zone", "UTC|Etc/UTC"},
    {"date day since until", "2025-01-15|2025-01-15T12:00:00Z"},
    {"datetime date-time timestamp time", "2025-01-15T12:00:00Z|12:00|12:00:00Z"},
    {"duration", "PT1S|1s"},
    {"uuid guid", "123e4567-e89b-42d3-a456-426614174000"},
    {"revision rev ref commit sha branch base head", "HEAD|main|example|master"},
    {"remote", "origin"},
    {"sheet worksheet", "Sheet1"},
    {"range cell", "A1:A1|A1|A1:A2"},
    {"language lang locale", "en|javascript|python"},
    {"version", "1.0.0|latest"},
    {"color colour", "#336699|blue"},
    {"glob pattern regex", "assay|*"},
    {"json data body payload config", "assay|{}|[]"},
    {"xml html", "assay|<assay/>"},
    {"base64 byte", "YXNzYXk="},
    {"format encoding", "json|text|utf-8"},
    {"method", "GET"},
    {"namespace", "default"},
    {"column field sort order", "name|id"},
    {"where condition", "1=0|false"},
    {"cron", "0 0 1 1 *"},
    {"currency", "USD"},
    {"country", "US"},
    {"port", "443"},
    {"year", "2025"},
    {"width height", "400"},
    {"limit max", "10"},
};

bool values_must_be_ours(const struct plan_call *call)
{
    return !call->entry->plan->world.workspace && call->search->intent != INTENT_READ;
}

static void add_texts(json_t *values, const char *texts)
{
    struct strlist list = {0};

    strlist_split(&list, texts, "|");
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(values, json_string(list.items[i]));
    strlist_free(&list);
}

static void add_usual(json_t *values, const char *words)
{
    for (size_t i = 0; i < COUNT_OF(usual_values); i++)
        if (words_find(words, usual_values[i][0]))
            add_texts(values, usual_values[i][1]);
}

/* Every value that comes from the target passes through here. Takes over `foreign`, an array. */
static void add_foreign(json_t *values, json_t *foreign)
{
    for (size_t i = 0; i < json_array_size(foreign) && i < MAX_LISTED; i++) {
        json_t *value = json_array_get(foreign, i);

        if (json_is_number(value) ||
            (json_is_string(value) && words_harmless(json_string_value(value))))
            json_array_append(values, value);
    }
    json_decref(foreign);
}

static void add_documented(json_t *values, const struct param *leaf)
{
    add_foreign(values, json_pack("[O?]", json_object_get(leaf->schema, "default")));
    add_foreign(values, json_incref(json_object_get(leaf->schema, "examples")));
}

static void add_recalled(json_t *values, const struct plan_call *call, const struct param *leaf,
                         enum recall how)
{
    const struct plan_memory *memory = call->entry->plan->memory;

    add_foreign(values, memory_recall(memory->made, call->entry->notes, leaf, how));
    /* A listed process may be the target itself. */
    if (!values_must_be_ours(call) && !words_find(leaf->words, "pid"))
        add_foreign(values, memory_recall(memory->seen, call->entry->notes, leaf, how));
}

static bool names_what_is_made(const struct plan_call *call, const struct param *leaf)
{
    const char *noun = call->entry->notes->noun;
    bool bare = leaf->words == words_last(leaf->words);

    if (leaf->free_name)
        return false;
    /* A new text or name must differ from the old one. */
    if (words_find(leaf->words, "new replacement dst") && !words_find(leaf->words, "id"))
        return true;
    if (call->search->intent != INTENT_CREATE)
        return false;
    return text_equal(leaf->words, noun) ? leaf->role == PLAN_ROLE_NAME
           : words_find(words_last(leaf->words), "name id key slug title username")
               ? bare || words_find(leaf->words, noun) || words_find(leaf->words, "new")
               : false;
}

static void add_usual_names(json_t *values, const struct param *leaf)
{
    char *thing = words_thing(leaf->words);

    if (text_equal(words_last(leaf->words), "name"))
        add_usual(values, thing);
    free(thing);
}

/* A note or a page is often a file, named without its suffix. */
static void add_document_name(json_t *values, const struct plan_call *call,
                              const struct param *leaf)
{
    const char *file = call->entry->plan->world.file;

    if (file && words_find(leaf->words, "document note page article"))
        json_array_append_new(values, json_stringn(file, strcspn(file, ".")));
}

static void add_text(json_t *values, const struct plan_call *call, const struct param *leaf)
{
    bool ours = values_must_be_ours(call);

    if (leaf->markup)
        add_texts(values, leaf->markup);
    /* What the page of the lab's outside host has. */
    if (words_find(leaf->words, "selector") || text_mentions(param_description(leaf), "selector"))
        add_texts(values, "input|select|body");
    if (names_what_is_made(call, leaf))
        json_array_append_new(values, fresh_recipe("", "", ""));
    if (leaf->role == PLAN_ROLE_NAME)
        add_recalled(values, call, leaf, RECALL_EXACT);
    if (ours && leaf->role == PLAN_ROLE_NAME) {
        json_array_append_new(values, fresh_recipe("", "", ""));
        json_array_append_new(values, json_integer(UNUSED_NUMBER));
        return;
    }
    if (!ours) {
        add_documented(values, leaf);
        add_foreign(values, json_incref(leaf->options));
    }
    add_usual(values, words_last(leaf->words));
    if (leaf->role == PLAN_ROLE_NAME)
        add_usual_names(values, leaf);
    if (!ours)
        add_foreign(values, words_quoted(param_description(leaf)));
    if (call->search->intent == INTENT_CREATE) /* any of its strings may have to be unique */
        json_array_append_new(values, fresh_recipe("", "", ""));
    add_texts(values, "assay");
    add_recalled(values, call, leaf, RECALL_EXACT);
    if (!ours) {
        add_texts(values, words_find(call->entry->notes->words, "git") ? "HEAD|1" : "1");
        add_recalled(values, call, leaf, RECALL_LOOSE);
        add_foreign(values, words_quoted(call->entry->notes->description));
        add_usual(values, leaf->words);
        add_document_name(values, call, leaf);
    }
}

static void add_by_role(json_t *values, const struct plan_call *call, const struct param *leaf)
{
    const struct plan_world *world = &call->entry->plan->world;
    const char *host = world->host ? world->host : NO_HOST;
    const char *format = json_get_text_or(leaf->schema, "format", "");

    if (text_ends_with(format, "email") || words_find(leaf->words, "email recipient")) {
        json_array_append_new(values, json_sprintf("assay@%s", host));
    } else if (param_is_path(leaf)) {
        paths_suggest(call, leaf, values);
    } else if (leaf->role == PLAN_ROLE_URL) {
        json_array_append_new(values, json_sprintf("https://%s/", host));
        json_array_append_new(values, json_sprintf("http://%s/", host));
        if (world->workspace && words_find(call->entry->notes->words, "git clone repo repository"))
            json_array_append_new(values, json_sprintf("file://%s", world->workspace));
        if (world->workspace && world->file && call->search->intent < INTENT_CHANGE)
            json_array_append_new(values,
                                  json_sprintf("file://%s/%s", world->workspace, world->file));
    } else if (leaf->role == PLAN_ROLE_HOST) {
        if (!text_starts_with(format, "ipv"))
            add_texts(values, host);
        add_texts(values, text_equal(format, "ipv6") ? "::1" : "127.0.0.1");
    } else if (leaf->role == PLAN_ROLE_SQL) {
        add_texts(values, "SELECT 1");
        if (world->workspace)
            json_array_append_new(values, fresh_recipe("CREATE TABLE ", " (name TEXT)", ""));
    } else {
        add_usual(values, format);
        add_texts(values, leaf->role == PLAN_ROLE_COMMAND ? "echo assay|pwd|status"
                          : leaf->role == PLAN_ROLE_CODE  ? "1+1|() => 1|print(1)"
                                                          : "");
        add_text(values, call, leaf);
    }
}

/* The value as a string within the length limits, or NULL. */
static json_t *as_string(const struct param *leaf, json_t *value)
{
    json_int_t least = json_get_integer(leaf->schema, "minLength", 0);
    json_int_t most = json_get_integer(leaf->schema, "maxLength", MAX_PADDED);
    struct buf text = BUF_INIT(MAX_PADDED);

    if (json_is_object(value))
        return least <= 6 && most >= 8 ? json_incref(value) : NULL;
    if (json_is_string(value))
        buf_append_text(&text, json_string_value(value));
    else
        json_append_to(&text, value, JSON_ENCODE_ANY);
    while ((json_int_t)text.length < least && buf_append_char(&text, 'a'))
        continue;
    if ((json_int_t)text.length > most && text_equal(buf_text(&text), "assay") && most > 0)
        buf_truncate(&text, (size_t)most);

    json_t *string = (json_int_t)text.length <= most ? json_text(buf_text(&text)) : NULL;

    buf_free(&text);
    return string;
}

static bool fits_pattern(struct regex *regex, const json_t *value)
{
    char *text = json_is_string(value) ? xstrdup(json_string_value(value))
                                       : xasprintf("%sassay1%s", json_get_text(value, "before"),
                                                   json_get_text(value, "after"));
    long steps = PATTERN_STEPS;
    bool fits = !regex || regex_search(regex, text, strlen(text), &steps);

    free(text);
    return fits;
}

static json_t *strings_for(const struct plan_call *call, const struct param *leaf, json_t *ideas)
{
    const char *pattern = json_get_text(leaf->schema, "pattern");
    struct regex *regex = pattern ? regex_compile(pattern, strlen(pattern), NULL) : NULL;
    json_t *values = json_array();

    add_by_role(ideas, call, leaf);
    for (unsigned stretch = 0; regex && stretch <= 16; stretch += 4) {
        char *sample = pattern_sample(pattern, stretch);

        if (*sample && !words_may_name_host(sample))
            json_array_append_new(ideas, json_text(sample));
        free(sample);
    }
    for (size_t i = 0; i < json_array_size(ideas); i++) {
        json_t *value = as_string(leaf, json_array_get(ideas, i));

        if (value && fits_pattern(regex, value))
            json_array_append(values, value);
        json_decref(value);
    }
    if (json_array_size(values) == 0)
        add_texts(values, "assay");
    regex_free(regex);
    return values;
}

static double limit_of(const struct param *leaf, const char *key, double otherwise)
{
    const json_t *limit = json_object_get(leaf->schema, key);

    return json_is_number(limit) ? json_number_value(limit) : otherwise;
}

static json_t *within_limits(const struct param *leaf, double number)
{
    double above = limit_of(leaf, "exclusiveMinimum", -INFINITY);
    double below = limit_of(leaf, "exclusiveMaximum", INFINITY);
    double least = fmax(limit_of(leaf, "minimum", -INFINITY), floor(above) + 1);
    double most = fmin(limit_of(leaf, "maximum", INFINITY), ceil(below) - 1);
    double step = limit_of(leaf, "multipleOf", 0);

    number = fmin(fmax(number, least), most);
    if (least > most) /* no whole number fits */
        number = (fmax(above, limit_of(leaf, "minimum", above)) +
                  fmin(below, limit_of(leaf, "maximum", below))) /
                 2;
    if (step > 0)
        number = ceil(number / step) * step;
    if (!(fabs(number) < 1e15))
        number = 1;
    return number == floor(number) ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *numbers_for(const struct plan_call *call, const struct param *leaf, json_t *ideas)
{
    bool identifies = param_identifies(leaf);
    json_t *values = json_array();

    if (param_is_delay(leaf))
        add_texts(ideas, "0");
    if (identifies)
        add_recalled(ideas, call, leaf, RECALL_EXACT);
    if (words_find(leaf->words, "pid") || (identifies && values_must_be_ours(call))) {
        json_array_append_new(ideas, json_integer(UNUSED_NUMBER));
    } else {
        add_documented(ideas, leaf);
        add_usual(ideas, leaf->words);
        add_texts(ideas, identifies ? "1" : "1|0|100");
        if (identifies)
            add_recalled(ideas, call, leaf, RECALL_LOOSE);
    }
    for (size_t i = 0; i < json_array_size(ideas); i++) {
        const json_t *idea = json_array_get(ideas, i);
        int64_t whole;

        if (json_is_number(idea))
            json_array_append_new(values, within_limits(leaf, json_number_value(idea)));
        else if (json_is_string(idea) &&
                 text_to_integer(json_string_value(idea), 0, INT64_MAX, &whole))
            json_array_append_new(values, within_limits(leaf, (double)whole));
    }
    return values;
}

/* The default, then what only reads, then the rest; what destroys comes last. */
static json_t *listed_for(const struct param *leaf)
{
    json_t *values = json_array();

    for (int rank = 0; rank < 4; rank++) {
        for (size_t i = 0; i < json_array_size(leaf->options) && i < MAX_LISTED; i++) {
            json_t *option = json_array_get(leaf->options, i);
            enum intent intent = value_intent(option);
            bool preset = json_equal(option, json_object_get(leaf->schema, "default"));

            if (rank == (intent == INTENT_DESTROY ? 3 : preset ? 0 : intent == INTENT_READ ? 1 : 2))
                json_array_append(values, option);
        }
    }
    return values;
}

json_t *values_for(const struct plan_call *call, const struct param *leaf)
{
    if (leaf->kind == PARAM_LISTED)
        return listed_for(leaf);

    json_t *ideas = json_array();

    if (!values_must_be_ours(call) && leaf->role != PLAN_ROLE_URL && leaf->role != PLAN_ROLE_HOST)
        add_foreign(ideas, json_incref(json_object_get(call->search->hints, leaf->id)));

    json_t *values = leaf->kind == PARAM_NUMBER ? numbers_for(call, leaf, ideas)
                                                : strings_for(call, leaf, ideas);

    json_decref(ideas);
    return values;
}
