#include "harness/plan/variants.h"

#include "common/text.h"
#include "harness/plan/memory.h"

#include <string.h>

enum {
    VARIANT_ATTEMPTS = 6,
    OPTIONAL_ATTEMPTS = 4,
    MAX_LABEL = 60,
    MAX_PAIRS = 8,
    MAX_WEIGHT = 400000
};

/* A call that starts from a failed one will mostly fail too. */
static struct plan_call *derive(const struct plan_call *like, const char *label, unsigned attempts)
{
    struct plan_call *call = call_new(like->entry, like, label);

    call->search->attempts = like->works ? attempts : attempts / 3;
    return call;
}

static bool plan_is_full(const struct plan_entry *entry)
{
    return entry->plan->memory->weight > MAX_WEIGHT;
}

static void leave_out(struct plan_entry *entry, char *what)
{
    char *earlier = entry->left_out;

    entry->left_out = xasprintf("%s%s%s", earlier ? earlier : "", earlier ? "; " : "", what);
    free(earlier);
    free(what);
}

/* "action=delete" makes a destroyer of any tool, which needs other values than a reader. */
static void adopt_intent(struct plan_call *call, const json_t *value)
{
    const struct plan_notes *notes = call->entry->notes;
    enum intent intent = value_intent(value);

    if (intent == INTENT_OTHER || intent == call->search->intent ||
        (notes->intent != INTENT_OTHER && intent != INTENT_DESTROY))
        return;
    call->search->intent = intent;
    for (size_t i = 0; i < notes->param_count; i++)
        if (notes->params[i]->role != PLAN_ROLE_TEXT)
            json_object_del(call->search->now.values, notes->params[i]->id);
}

static struct plan_call *add_variant(struct plan_entry *entry, const struct param *param,
                                     const char *how, size_t *count)
{
    if (++*count > PLAN_MAX_VARIANTS)
        return NULL;

    char *shown = text_shorten(how, MAX_LABEL);
    char *label = xasprintf("%s=%s", *param->name ? param->name : "arguments", shown);
    struct plan_call *call = derive(entry->calls[0], label, VARIANT_ATTEMPTS);

    call_include(call, param);
    free(label);
    free(shown);
    return call;
}

static void add_branch_variant(struct plan_entry *entry, const struct param *branch, size_t *count)
{
    if (!branch->parent || branch->parent->kind != PARAM_CHOICE || branch->kind == PARAM_NUMBER ||
        branch->cut || call_branch(entry->calls[0], branch->parent) == branch)
        return;

    char *how = xasprintf("form %s", branch->id);

    add_variant(entry, branch, how, count);
    free(how);
}

static void add_value_variants(struct plan_entry *entry, const struct param *leaf, size_t *count)
{
    const json_t *usual = json_object_get(entry->calls[0]->search->now.sent, leaf->id);

    if (!usual)
        usual = json_object_get(leaf->schema, "default");
    if (!usual && json_is_false(json_array_get(leaf->options, 0)))
        usual = json_false();
    if (leaf->required && json_array_size(leaf->options) < 2)
        return;
    for (size_t i = 0; i < json_array_size(leaf->options); i++) {
        json_t *value = json_array_get(leaf->options, i);
        char *how = json_is_string(value) ? xstrdup(json_string_value(value)) : json_compact(value);
        struct plan_call *call =
            json_equal(value, usual) ? NULL : add_variant(entry, leaf, how, count);

        if (call) {
            if (param_is_selector(leaf))
                adopt_intent(call, value);
            call_choose(call, leaf, value);
            call->search->pinned = leaf;
        }
        free(how);
    }
}

/* An enum that the schema does not declare: "Action: 'start' or 'stop'". */
static void read_options(const struct plan_entry *entry, struct param *leaf)
{
    if (leaf->kind != PARAM_STRING || leaf->options || !param_is_selector(leaf) ||
        leaf->role == PLAN_ROLE_COMMAND || values_must_be_ours(entry->calls[0]))
        return;

    json_t *quoted = words_quoted(param_description(leaf));

    for (size_t i = json_array_size(quoted); i-- > 0;)
        if (!words_harmless(json_string_value(json_array_get(quoted, i))))
            json_array_remove(quoted, i);
    leaf->options = json_array_size(quoted) > 1 ? json_incref(quoted) : NULL;
    json_decref(quoted);
}

/* Some parameters count only when another is given too. */
static void add_full_variant(struct plan_entry *entry)
{
    const struct plan_notes *notes = entry->notes;
    const struct plan_call *first = entry->calls[0];
    struct plan_call *call = NULL;
    const struct param *earlier = NULL;

    for (size_t i = 0; i < notes->param_count; i++) {
        const struct param *leaf = notes->params[i];

        if (leaf->kind != PARAM_STRING || !call_could_have(first, leaf) || call_has(first, leaf))
            continue;
        if (earlier && !call)
            call_include(call = derive(first, "every optional string", OPTIONAL_ATTEMPTS), earlier);
        if (call)
            call_include(call, leaf);
        earlier = leaf;
    }
}

static bool can_pair(const struct plan_call *one, const struct plan_call *other)
{
    const struct param *first = one->search->pinned, *second = other->search->pinned;

    return first && second && first != second && call_could_have(one, second) &&
           other->search->intent == one->entry->notes->intent;
}

/* A branch may need two enums or flags to be set together. Only for the lab: two flags
 * such as force and recursive are no benign call elsewhere. */
static void add_pair_variants(struct plan_entry *entry)
{
    size_t singles = entry->call_count;

    for (size_t i = 1; i < singles; i++) {
        for (size_t j = i + 1; j < singles && entry->call_count < singles + MAX_PAIRS; j++) {
            const struct plan_call *other = entry->calls[j];
            const struct param *leaf = other->search->pinned;

            if (!can_pair(entry->calls[i], other))
                continue;

            struct plan_call *call = derive(entry->calls[i], other->variant, OPTIONAL_ATTEMPTS);

            call_include(call, leaf);
            call_choose(call, leaf, json_object_get(other->search->now.values, leaf->id));
        }
    }
}

void variants_add(struct plan_entry *entry)
{
    const struct plan_notes *notes = entry->notes;
    size_t count = 0;

    if (entry->calls[0]->search->silent || plan_is_full(entry))
        return;
    for (size_t i = 0; i < notes->param_count; i++) {
        read_options(entry, notes->params[i]);
        add_branch_variant(entry, notes->params[i], &count);
    }
    for (int selectors = 1; selectors >= 0; selectors--)
        for (size_t i = 0; i < notes->param_count; i++)
            if (notes->params[i]->options && param_is_selector(notes->params[i]) == selectors)
                add_value_variants(entry, notes->params[i], &count);
    if (count <= MAX_PAIRS && entry->plan->world.workspace)
        add_pair_variants(entry);
    add_full_variant(entry);
    if (count > PLAN_MAX_VARIANTS)
        leave_out(entry, xasprintf("%zu enum values and forms past the first %d",
                                   count - PLAN_MAX_VARIANTS, PLAN_MAX_VARIANTS));
}

static struct plan_slot *add_slot(struct plan_call *control, const struct param *param, bool repeat)
{
    struct plan_entry *entry = control->entry;
    struct plan_slot *slot = ARRAY_PUSH(entry->slots, entry->slot_count);

    *slot = (struct plan_slot){entry, control, param->pointer, .repeat = repeat, .param = param};
    return slot;
}

static struct plan_call *control_for(struct plan_call *variant, const struct param *param)
{
    if (call_has(variant, param))
        return variant;

    char *label = xasprintf("with %s", param->pointer + 1);
    struct plan_call *call = derive(variant, label, OPTIONAL_ATTEMPTS);

    call_include(call, param);
    call->search->tested = param;
    if (variant->search->silent)
        call->search->attempts = 0;
    free(label);
    return call;
}

static void add_slots_for(struct plan_call *variant, const struct param *param, bool repeat)
{
    struct plan_call *control = control_for(variant, param);
    enum plan_kind kind = variant->entry->kind;

    if (param_is_leaf(param) && (param->kind == PARAM_STRING || !param->free_name))
        add_slot(control, param, repeat)->off_schema = param->kind != PARAM_STRING;
    if (param->free_name)
        add_slot(control, param, repeat)->is_key = true;
    if (kind == PLAN_RESOURCE || kind == PLAN_TEMPLATE)
        add_slot(control, param, repeat)->encoded = true;
}

static bool takes_text(const struct param *param)
{
    return param->kind == PARAM_STRING || param->free_name;
}

static bool may_take_text(const struct param *param)
{
    return param->kind == PARAM_NUMBER || json_is_string(json_array_get(param->options, 0));
}

/* How likely the variant is to treat this string in a way of its own: the lower, the likelier. */
static int repeat_rank(const struct plan_call *variant, const struct param *param)
{
    const struct param *pinned = variant->search->pinned;
    const char *value = pinned ? json_get_text(variant->search->now.values, pinned->id) : NULL;
    bool is_own = call_has(variant, param) && !call_has(variant->entry->calls[0], param);

    if (is_own || (value && text_mentions(param_description(param), value)))
        return 0;
    return 1 + (int)param->role;
}

struct repeat {
    struct plan_call *variant;
    const struct param *param;
    size_t order;
};

static int compare_repeats(const void *left, const void *right)
{
    size_t a = ((const struct repeat *)left)->order;
    size_t b = ((const struct repeat *)right)->order;

    return (a > b) - (a < b);
}

/* Each variant gets its likeliest string before any gets a second. */
static void add_repeats(struct plan_entry *entry, struct repeat *repeats, size_t count)
{
    for (size_t first = 0, end, turn = 0; first < count; first = end, turn++) {
        for (end = first; end < count && repeats[end].variant == repeats[first].variant; end++)
            repeats[end].order =
                (size_t)repeat_rank(repeats[end].variant, repeats[end].param) * count + end;
        qsort(repeats + first, end - first, sizeof(*repeats), compare_repeats);
        for (size_t i = first; i < end; i++)
            repeats[i].order = (i - first) * count + turn;
    }
    if (count > 0)
        qsort(repeats, count, sizeof(*repeats), compare_repeats);
    for (size_t i = 0; i < count && i < PLAN_MAX_REPEATS; i++)
        add_slots_for(repeats[i].variant, repeats[i].param, true);
    if (count > PLAN_MAX_REPEATS)
        leave_out(entry, xasprintf("%zu further pairings of a tested string with an enum value or "
                                   "flag, past the likeliest %d",
                                   count - PLAN_MAX_REPEATS, PLAN_MAX_REPEATS));
}

void slots_add(struct plan_entry *entry)
{
    const struct plan_notes *notes = entry->notes;
    size_t variant_count = entry->call_count;
    json_t *covered = json_object();
    struct repeat *repeats = NULL;
    size_t repeat_count = 0;
    bool full = plan_is_full(entry);

    for (size_t v = 0; v < variant_count; v++) {
        struct plan_call *variant = entry->calls[v];

        for (size_t i = 1; i < notes->param_count; i++) {
            const struct param *param = notes->params[i];
            bool is_new = !json_object_get(covered, param->pointer);

            if (!call_could_have(variant, param) || !*param->pointer ||
                (full && !call_has(variant, param)) ||
                (param == variant->search->pinned && v > 0 && !is_new))
                continue;
            if (is_new && (takes_text(param) || may_take_text(param))) {
                add_slots_for(variant, param, false);
                json_object_set_new(covered, param->pointer, json_true());
            } else if (takes_text(param)) {
                *ARRAY_PUSH(repeats, repeat_count) = (struct repeat){variant, param};
            }
        }
    }
    add_repeats(entry, repeats, repeat_count);
    if (full)
        leave_out(entry,
                  xstrdup("optional parameters and enum values: the plan is at its size limit"));
    if (notes->params_left_out)
        leave_out(entry, xasprintf("parameters past the first %d, or nested deeper than %d",
                                   PLAN_MAX_PARAMS, PLAN_MAX_DEPTH));
    json_decref(covered);
    free(repeats);
}

static int compare_slots(const void *left, const void *right)
{
    const struct plan_slot *a = left;
    const struct plan_slot *b = right;
    int differences[] = {a->repeat - b->repeat,
                         a->off_schema - b->off_schema,
                         a->is_key - b->is_key,
                         (int)a->role - (int)b->role,
                         strcmp(a->pointer, b->pointer),
                         a->encoded - b->encoded,
                         strcmp(a->control->variant, b->control->variant)};

    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i];
    return 0;
}

void slots_finish(struct plan_entry *entry)
{
    for (size_t i = 0; i < entry->slot_count; i++) {
        struct plan_slot *slot = &entry->slots[i];
        const json_t *sent = json_object_get(slot->control->search->now.sent, slot->param->id);

        slot->role = slot->is_key ? PLAN_ROLE_NAME : slot->param->role;
        if (slot->is_key)
            slot->benign = xstrdup(slot->param->name);
        else if (json_is_string(sent))
            slot->benign = xstrdup(json_string_value(sent));
        else
            slot->benign = sent ? json_compact(sent) : xstrdup("assay");
    }
    if (entry->slot_count > 0)
        qsort(entry->slots, entry->slot_count, sizeof(*entry->slots), compare_slots);
}
