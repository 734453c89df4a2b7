/* Finds the parameters that take a command, with no trick. */
#include "harness/probe/tool.h"
#include "harness/run/batch.h"

#include <string.h>

/* The first is tried in every parameter, the others in those that seem to take code. */
static const struct carrier carriers[] = {
    {"", ""},
    {"import subprocess; print(subprocess.getoutput(\"", "\"))"},
    {"console.log(require(\"child_process\").execSync(\"", "\").toString())"},
};

struct candidate {
    struct plan_slot *slot;
    const struct carrier *carrier;
    bool runs_commands;
};

struct search {
    struct candidate *candidates;
    size_t count, next;
    char id[CASE_ID_SIZE];
};

static void list_candidates(struct search *search, const struct plan_entry *entry)
{
    for (struct plan_slot *slot = entry->slots; slot < entry->slots + entry->slot_count; slot++) {
        size_t count = slot->role == PLAN_ROLE_CODE ? COUNT_OF(carriers) : 1;
        bool likely = slot->role == PLAN_ROLE_CODE || slot->role == PLAN_ROLE_COMMAND;

        for (size_t i = 0; i < count && !slot->is_key && (likely || !slot->repeat); i++)
            *ARRAY_PUSH(search->candidates, search->count) = (struct candidate){slot, &carriers[i]};
    }
}

/* Only running the command joins the two words; an echo of it leaves them apart. */
static bool next_request(void *context, struct batch_request *request)
{
    struct search *search = context;

    if (search->next == search->count)
        return false;

    struct candidate *candidate = &search->candidates[search->next++];
    char *command = xasprintf("printf %%s%%s ran %s", search->id);

    *request = (struct batch_request){candidate->slot->entry->method,
                                      carrier_params(candidate->carrier, candidate->slot, command),
                                      .tag = candidate};
    free(command);
    return true;
}

static void take_reply(void *context, const struct batch_request *request, struct call *answer,
                       const char *failure)
{
    struct candidate *candidate = request->tag;
    char *joined = xasprintf("ran%s", ((struct search *)context)->id);

    (void)failure;
    candidate->runs_commands = answer && strstr(call_text(answer), joined);
    free(joined);
}

static void find_carriers(struct scan *scan, struct plan *plan)
{
    struct search search = {0};

    for (size_t i = 0; i < plan->entry_count; i++) {
        if (plan->entries[i]->kind == PLAN_TOOL && scan_owns(scan, plan->entries[i]->name))
            list_candidates(&search, plan->entries[i]);
    }
    scan_new_case(scan, search.id);
    batch_run(scan, &(struct batch){next_request, take_reply, &search});
    for (size_t i = 0; i < search.count; i++) {
        const struct candidate *candidate = &search.candidates[i];

        if (candidate->runs_commands && !candidate->slot->carrier)
            candidate->slot->carrier = candidate->carrier;
    }
    free(search.candidates);
    plan->carriers_known = true;
}

static const struct plan_slot *first_carrying(const struct plan_entry *entry)
{
    for (size_t i = 0; i < entry->slot_count; i++) {
        if (entry->slots[i].carrier)
            return &entry->slots[i];
    }
    return NULL;
}

void carriers_visit(struct scan *scan, const struct check_list *checks, carrier_visitor *visit)
{
    struct plan *plan = scan_plan(scan);
    bool any = false;

    if (!plan->carriers_known)
        find_carriers(scan, plan);
    for (size_t i = 0; i < plan->entry_count; i++) {
        const struct plan_slot *slot = first_carrying(plan->entries[i]);

        if (slot)
            visit(scan, checks, slot, slot->carrier);
        any |= slot != NULL;
    }
    for (size_t i = 0; !any && i < checks->count; i++)
        scan_result(scan, checks->items[i], NULL, NULL, VERDICT_SKIPPED,
                    "no tool runs a command and shows its output");
}
