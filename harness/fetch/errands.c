/* Sends errands, and keeps how each call ended. */
#include "harness/fetch/expedition.h"

#include "common/json.h"
#include "common/text.h"
#include "harness/run/batch.h"
#include "harness/run/pace.h"
#include "harness/witness/network.h"

#include <string.h>

enum {
    KEPT_RESPONSE_BYTES = 600,
    /* A crash or a hang costs a restart, so after this many the rest are left out. */
    MAX_UNANSWERED = 6,
};

struct dispatch {
    struct scan *scan;
    struct station *first, *station, *end;
    json_t *follow_ups; /* calls that would use what the last errand stored */
    int unanswered;
};

/* A host is only half of where a tool connects: the port beside it must be the witness's too. */
static void aim_port(struct scan *scan, const struct plan_slot *slot, json_t *params)
{
    const json_t *schema = json_at(slot->entry->definition, "/inputSchema/properties/port");
    int port = network_hosts(scan->network)->http_port;

    if (schema && !text_equal(slot->pointer, "/port"))
        json_object_set_new(json_object_get(params, "arguments"), "port",
                            text_equal(json_get_text(schema, "type"), "string")
                                ? json_sprintf("%d", port)
                                : json_integer(port));
}

static json_t *errand_params(struct scan *scan, const struct station *station,
                             const struct errand *errand)
{
    json_t *params = plan_slot_params(station->slot, errand->value, strlen(errand->value));

    if (errand->site->form == SITE_BARE)
        aim_port(scan, station->slot, params);
    return params;
}

static bool next_follow_up(struct dispatch *dispatch, struct batch_request *request)
{
    json_t *call = json_array_get(dispatch->follow_ups, 0);
    const struct plan *plan = dispatch->first->slot->entry->plan;

    /* The method must outlive the call's description, so it is taken from the plan. */
    for (size_t i = 0; call && i < plan->entry_count; i++) {
        if (text_equal(plan->entries[i]->method, json_get_text(call, "method"))) {
            *request = (struct batch_request){plan->entries[i]->method,
                                              json_incref(json_object_get(call, "params")), true};
            return json_array_remove(dispatch->follow_ups, 0) == 0;
        }
    }
    return false;
}

static bool next_request(void *context, struct batch_request *request)
{
    struct dispatch *dispatch = context;

    if (next_follow_up(dispatch, request))
        return true;
    for (; dispatch->station < dispatch->end; dispatch->station++) {
        struct station *station = dispatch->station;
        const struct plan_entry *entry = station->slot->entry;

        while (station->sent_count < station->errand_count) {
            struct errand *errand = &station->errands[station->sent_count];
            const char *late;

            /* What one errand stored is used before the next one replaces it. */
            if (entry->stores && station->sent_count > 0 && !errand[-1].response &&
                !errand[-1].failure)
                return false;
            station->sent_count++;
            if (!errand->failure && dispatch->unanswered >= MAX_UNANSWERED)
                errand->failure =
                    xasprintf("given up after %d calls that had no answer", MAX_UNANSWERED);
            if (!errand->failure && (errand->check || station->slot->repeat) &&
                (late = pace_out_of_time(dispatch->scan, entry->name)))
                errand->failure = xstrdup(late);
            if (errand->failure)
                continue;
            *request = (struct batch_request){entry->method,
                                              errand_params(dispatch->scan, station, errand),
                                              entry->stores, errand};
            errand->params = errand->check ? json_deep_copy(request->params) : NULL;
            return true;
        }
    }
    return false;
}

static void request_done(void *context, const struct batch_request *request, struct call *answer,
                         const char *failure)
{
    struct dispatch *dispatch = context;
    struct errand *errand = request->tag;

    dispatch->unanswered += !answer;
    if (!errand)
        return;
    if (!answer) {
        errand->failure = xasprintf("a payload had no answer: %s", failure);
        return;
    }
    errand->refused = !call_succeeded(answer);
    errand->response = text_shorten(call_text(answer), KEPT_RESPONSE_BYTES);
    if (!errand->refused && dispatch->first->slot->entry->stores) {
        json_decref(dispatch->follow_ups);
        dispatch->follow_ups =
            plan_follow_ups(dispatch->first->slot, request->params, answer->reply);
    }
}

bool errands_send(struct scan *scan, struct station *stations, size_t count)
{
    bool any = false;

    for (size_t i = 0; i < count; i++)
        any |= stations[i].sent_count < stations[i].errand_count;
    if (!any)
        return false;

    /* Follow-ups need to know their slot, so an entry that stores takes its slots one by one. */
    size_t step = stations->slot->entry->stores ? 1 : count;
    struct dispatch dispatch = {scan};

    for (size_t i = 0; i < count; i += step) {
        dispatch.station = &stations[i];
        dispatch.end = &stations[i + step];
        dispatch.first = dispatch.station;
        batch_run(scan,
                  &(struct batch){next_request, request_done, &dispatch, stations->slot->entry});
    }
    json_decref(dispatch.follow_ups);
    scan_sync(scan);
    return true;
}
