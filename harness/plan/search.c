/* The search for values that make one call work. It changes one parameter at a time, the one that
 * the error is about, so its length is a sum over the parameters and never a product. */
#include "common/text.h"
#include "harness/plan/call.h"
#include "harness/plan/memory.h"

#include <string.h>

enum {
    MAX_FILES = 4,
    ATTEMPTS_IN_RETRY = 2,
    ATTEMPTS_AFTER_REOPENING = 4
};

static const char *sent_text(const struct plan_call *call, const struct param *leaf)
{
    return json_get_text_or(call->search->now.sent, leaf->id, "");
}

json_t *search_next(struct plan_call *call)
{
    struct plan *plan = call->entry->plan;
    struct choices *now = &call->search->now;
    const char *id;
    json_t *value;

    json_object_clear(now->sent);

    json_t *arguments = call_arguments(call, NULL, now->sent);

    json_object_foreach (now->sent, id, value)
        plan->named_home |= text_equal(json_string_value(value), plan->world.home);
    if (!call->arguments)
        call->arguments = json_incref(arguments);
    return call_wrap(call->entry, arguments, NULL);
}

static bool holds(const json_t *array, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(json_array_get(array, i), value))
            return true;
    return false;
}

static bool can_change(const struct plan_call *call, const struct param *param)
{
    const struct plan_search *search = call->search;

    return param_is_leaf(param) && json_object_get(search->now.sent, param->id) &&
           param != search->pinned && !json_object_get(search->spent, param->id) &&
           !call_given(call, param);
}

/* Moves a leaf on to its next value. With none left, it goes back to the one it had at best. */
static bool advance(struct plan_call *call, const struct param *leaf)
{
    struct plan_search *search = call->search;
    json_t *values = values_for(call, leaf);
    json_t *next = NULL;

    if (!json_object_get(search->tried, leaf->id))
        json_object_set_new(search->tried, leaf->id,
                            json_pack("[O]", json_object_get(search->now.values, leaf->id)));

    json_t *tried = json_object_get(search->tried, leaf->id);

    for (size_t i = 0; !next && i < json_array_size(values); i++) {
        json_t *value = json_array_get(values, i);

        /* What destroys is a variant of its own, sent when its turn comes. */
        if (!holds(tried, value) && !(leaf->options && value_intent(value) == INTENT_DESTROY))
            next = value;
    }
    call_choose(call, leaf, next ? next : json_object_get(search->best.values, leaf->id));
    if (next)
        json_array_append(tried, next);
    else
        json_object_set_new(search->spent, leaf->id, json_true());
    json_decref(values);
    return next;
}

/* "No such sheet" is about sheet_name. */
static bool names_its_thing(const struct param *leaf, const char *text)
{
    char *thing = param_identifies(leaf) ? words_thing(leaf->words) : NULL;
    bool named = thing && text_mentions(text, thing);

    free(thing);
    return named;
}

/* How surely the error is about this leaf: 0 to 3. */
static int blame(const struct plan_call *call, const struct param *leaf, const char *text)
{
    const char *value = sent_text(call, leaf);
    bool by_value = strlen(value) > 2 && text_mentions(text, value);
    bool by_name = text_mentions(text, leaf->name) || text_mentions(text, leaf->words) ||
                   names_its_thing(leaf, text) ||
                   (leaf->options && text_mentions(text, words_last(leaf->words)));

    return 2 * by_value + by_name;
}

/* "content must be XML for one page" is about the content. */
static const struct param *first_named(const struct plan_call *call, const char *text)
{
    const struct plan_notes *notes = call->entry->notes;
    const char *tool = *call->entry->name ? text_find_word(text, call->entry->name) : NULL;
    const char *earliest = NULL;
    const struct param *first = NULL;

    text = tool ? tool + strlen(call->entry->name) : text;
    for (size_t i = 0; i < notes->param_count; i++) {
        const struct param *leaf = notes->params[i];
        const char *mention = can_change(call, leaf) ? text_find_word(text, leaf->name) : NULL;

        if (mention && (!earliest || mention < earliest)) {
            earliest = mention;
            first = leaf;
        }
    }
    return first;
}

/* The leaf that is blamed the most; among equals, the one that has been changed the least. */
static struct param *find_suspect(const struct plan_call *call, const char *text, bool *blamed)
{
    const struct plan_notes *notes = call->entry->notes;
    const struct param *subject = first_named(call, text);
    struct param *suspect = NULL;
    long most = 0;

    for (size_t i = 0; i < notes->param_count; i++) {
        struct param *leaf = notes->params[i];

        if (!can_change(call, leaf))
            continue;

        int level = blame(call, leaf, text);
        long changes = (long)json_array_size(json_object_get(call->search->tried, leaf->id));
        bool is_particular = leaf->role != PLAN_ROLE_TEXT || leaf->kind == PARAM_NUMBER;
        bool is_new = call->entry->calls[0] != call &&
                      !json_object_get(call->entry->calls[0]->search->now.sent, leaf->id);
        if (call != call->entry->calls[0] && level == 0 && !is_new && !param_identifies(leaf))
            continue; /* the first call has been through its values */

        bool was_blamed = leaf == call->search->changed && call->search->blamed;
        long score = 100 * level + 20 * was_blamed + 10 * (leaf == subject) + 8 * is_new +
                     4 * is_particular + 2 * param_is_path(leaf) - changes;

        if (!suspect || score > most) {
            suspect = leaf;
            most = score;
            *blamed = level > 0;
        }
    }
    return suspect;
}

/* Paths share a style, absolute or relative, so they change together. */
static void advance_other_paths(struct plan_call *call, const struct param *changed,
                                const char *text)
{
    const struct plan_notes *notes = call->entry->notes;

    for (size_t i = 0; param_is_path(changed) && i < notes->param_count; i++) {
        const struct param *other = notes->params[i];

        if (other != changed && param_is_path(other) && can_change(call, other) &&
            blame(call, other, text) == blame(call, changed, text))
            advance(call, other);
    }
}

static bool change_something(struct plan_call *call, const char *text)
{
    struct plan_search *search = call->search;
    struct param *suspect;
    bool blamed = false;

    /* A blind change that did not help is taken back. */
    if (search->changed && !search->blamed && text_equal(text, search->last_reply))
        json_object_update(search->now.values, search->best.values);
    while ((suspect = find_suspect(call, text, &blamed))) {
        lessons_learn_about(call, suspect, text);
        if (advance(call, suspect)) {
            advance_other_paths(call, suspect, text);
            search->changed = suspect;
            search->blamed = blamed;
            return true;
        }
    }
    return false;
}

/* A tool whose parameters are all optional still needs the command or code that it is to run. */
static bool include_work(struct plan_call *call)
{
    const struct plan_notes *notes = call->entry->notes;

    for (size_t i = 0; json_object_size(call->search->now.sent) == 0 && i < notes->param_count;
         i++) {
        const struct param *param = notes->params[i];

        if (param->role <= PLAN_ROLE_SQL && call_could_have(call, param) &&
            !call_has(call, param)) {
            call_include(call, param);
            return true;
        }
    }
    return false;
}

/* The last resort: a parameter may be needed although neither schema nor error says so. */
static bool include_everything(struct plan_call *call)
{
    const struct plan_notes *notes = call->entry->notes;
    bool added = false;

    for (size_t i = 0; i < notes->param_count; i++) {
        const struct param *param = notes->params[i];

        if (param->kind == PARAM_STRING && call_could_have(call, param) && !call_has(call, param)) {
            call_include(call, param);
            added = true;
        }
    }
    return added;
}

static void remember_path(struct plan_call *call, const struct param *leaf, json_t *value)
{
    struct plan_memory *memory = call->entry->plan->memory;
    const char *path = json_string_value(value);
    const char *slash = strrchr(path, '/');

    if (!memory->style && leaf->role == PLAN_ROLE_FILE)
        memory->style = xstrndup(path, slash ? (size_t)(slash + 1 - path) : 0);
    else if (!memory->style)
        memory->style = *path == '/' ? xasprintf("%s/", path) : xstrdup("");
    if (call->search->intent != INTENT_CREATE || leaf->role != PLAN_ROLE_FILE)
        return;
    if (!json_object_get(memory->made, "/"))
        json_object_set_new(memory->made, "/", json_array());
    if (json_array_size(json_object_get(memory->made, "/")) < MAX_FILES)
        json_array_append(json_object_get(memory->made, "/"), value);
}

static void remember(struct plan_call *call, const json_t *reply)
{
    const struct plan_notes *notes = call->entry->notes;
    struct plan_memory *memory = call->entry->plan->memory;
    bool creates = call->search->intent == INTENT_CREATE;

    for (size_t i = 0; i < notes->param_count; i++) {
        const struct param *leaf = notes->params[i];
        json_t *value = json_object_get(call->search->now.sent, leaf->id);

        if (json_is_string(value) && param_is_path(leaf))
            remember_path(call, leaf, value);
        else if (json_is_string(value) && creates && leaf->kind == PARAM_STRING)
            memory_note(memory->made, notes, leaf->words, value);
    }
    if (call->search->intent != INTENT_DESTROY)
        memory_read_reply(creates ? memory->made : memory->seen, notes, reply);
}

static void keep_as_best(struct plan_call *call, const struct plan_request *request,
                         enum grade grade, const char *text)
{
    json_t *arguments = json_object_get(request->params, "arguments");

    choices_copy(&call->search->best, &call->search->now);
    call->search->grade = grade;
    call->works = grade >= GRADE_EMPTY_HANDED;
    json_decref(call->arguments);
    call->arguments = arguments ? json_incref(arguments) : call_arguments(call, NULL, NULL);
    free(call->reply);
    free(call->reason);
    call->reply = request->reply ? xstrdup(text) : NULL;
    call->reason = call->works ? NULL : reply_reason(text);
}

/* A failure is still a step forward if it is no longer about what was just mended. */
static bool went_further(const struct plan_call *call, const char *text)
{
    const struct plan_search *search = call->search;

    if (text_equal(text, search->last_reply))
        return false;
    return search->learned || (search->blamed && blame(call, search->changed, text) == 0);
}

static bool try_again(struct plan_call *call, const char *text)
{
    struct plan_search *search = call->search;

    memory_read_roots(call->entry->plan->memory, text);
    search->learned = !reply_blames_surroundings(text) &&
                      (lessons_learn(call, text) || lessons_guess_parameters(call));
    if (search->learned) {
        search->changed = NULL;
        search->blamed = false;
        return true;
    }
    if (search->changed && reply_blames_surroundings(text))
        return false;
    if (call == call->entry->calls[0])
        return change_something(call, text) || include_work(call) || include_everything(call);
    /* A variant starts from values that work, so what it lacks is likelier a parameter. */
    return (call->search->pinned && lessons_asks_for_more(text) && include_everything(call)) ||
           change_something(call, text);
}

void search_judge(struct plan_call *call, const struct plan_request *request)
{
    struct plan_search *search = call->search;
    char *text = request->reply ? reply_text(request->reply)
                                : xstrdup(request->failure ? request->failure : "no reply");
    enum grade grade = reply_grade(request->reply, text);

    search->may_ask |= request->form != NULL;
    if (grade > search->grade ||
        (grade == search->grade && (grade == GRADE_GOOD || went_further(call, text))))
        keep_as_best(call, request, grade, text);
    if (grade == GRADE_GOOD) {
        remember(call, request->reply);
        if (words_find(call->entry->notes->words, "allowed root"))
            memory_read_roots(call->entry->plan->memory, text);
    }
    /* A call that stalls or crashes the target is too costly to try again, unless it has worked:
     * it may have waited for a lock that the target held when it was restarted. */
    if (!request->reply && search->worked_once && !search->stalled_once) {
        search->stalled_once = true;
    } else if (grade == GRADE_GOOD || !request->reply || --search->attempts == 0 ||
               !try_again(call, text)) {
        search->attempts = 0;
        search->silent = !request->reply;
        choices_copy(&search->now, &search->best);
    }
    free(search->last_reply);
    search->last_reply = text;
}

/* Drops the values that memory may now know better. */
static void start_over(struct plan_call *call, bool names_only)
{
    const struct plan_notes *notes = call->entry->notes;
    struct plan_search *search = call->search;

    json_object_clear(search->spent);
    json_object_clear(search->tried);
    for (size_t i = 0; i < notes->param_count; i++) {
        const struct param *leaf = notes->params[i];

        if (can_change(call, leaf) && !leaf->options && (!names_only || param_identifies(leaf)))
            json_object_del(search->now.values, leaf->id);
    }
    search->changed = NULL;
    search->blamed = false;
}

void search_reopen(struct plan_call *call)
{
    if (call->search->silent || reply_blames_surroundings(call->search->last_reply))
        return;
    start_over(call, false);
    call->search->attempts = ATTEMPTS_AFTER_REOPENING;
}

void search_retry(struct plan_call *call)
{
    const struct plan_call *first = call->entry->calls[0];
    struct plan_search *search = call->search;
    const struct plan_notes *notes = call->entry->notes;

    if (search->silent || first->search->grade != GRADE_GOOD ||
        reply_blames_surroundings(search->last_reply))
        return;
    start_over(call, false);
    for (size_t i = 0; i < notes->param_count; i++) {
        const struct param *leaf = notes->params[i];
        json_t *proven = json_object_get(first->search->now.values, leaf->id);

        if (proven && !leaf->options && search->intent == first->search->intent)
            call_choose(call, leaf, proven);
    }
    search->attempts = ATTEMPTS_IN_RETRY;
}

void search_forget(struct plan_call *call)
{
    call->search->worked_once |= call->works;
    if (!call->search->worked_once)
        return;
    start_over(call, true);
    call->search->grade = GRADE_NONE;
}

void search_take_spares(struct plan_call *call)
{
    const struct plan_notes *notes = call->entry->notes;
    struct choices *now = &call->search->now;

    for (size_t i = 0; i < notes->param_count; i++) {
        const struct param *leaf = notes->params[i];
        json_t *spares = memory_recall(call->entry->plan->memory->made, notes, leaf, RECALL_EXACT);

        if (param_identifies(leaf) && !leaf->options && json_array_size(spares) > 0)
            json_object_del(now->values, leaf->id);
        json_decref(spares);
    }
    json_decref(call_arguments(call, NULL, now->sent));
}
