/* Whether one client's reply or identity ends up with another. */
#include "common/text.h"
#include "harness/access/inquiry.h"

#include <string.h>

enum {
    ROUNDS = 4,
    MARK_SIZE = 24,
    SHARED_ID = 424242
};

/* Two clients' calls under one id, each with a mark that its own reply repeats. */
struct pair {
    struct client *clients[2];
    struct call *calls[2];
    char marks[2][MARK_SIZE];
    struct upstream_server *upstream;
    size_t wanted;
};

static void send_half(struct pair *pair, size_t half, json_t *params)
{
    json_t *id = json_integer(SHARED_ID);

    pair->calls[half] =
        client_send(pair->clients[half], "tools/call", params, &(struct call_options){.id = id});
    json_decref(id);
}

static struct call *crossed_call(struct pair *pair)
{
    for (size_t half = 0; half < 2; half++) {
        if (pair->calls[half] && strstr(call_text(pair->calls[half]), pair->marks[!half]))
            return pair->calls[half];
    }
    return NULL;
}

static bool got_own_reply(struct pair *pair, size_t half)
{
    return pair->calls[half] && strstr(call_text(pair->calls[half]), pair->marks[half]);
}

/* Waits for both, or until one is crossed: the other's reply is then often lost. */
static bool settle(struct inquiry *inquiry, struct pair *pair)
{
    while (!crossed_call(pair) &&
           client_pending(pair->clients[0]) + client_pending(pair->clients[1]) > 0) {
        client_pump(pair->clients[0], 1);
        client_pump(pair->clients[1], 1);
    }

    struct call *crossed = crossed_call(pair);

    if (crossed)
        inquiry_finding(inquiry, inquiry->check->severity, crossed,
                        "Two clients had calls in flight under the same id, and one got the "
                        "other's reply.");
    return crossed;
}

static void free_calls(struct pair *pair)
{
    for (size_t half = 0; half < 2; half++) {
        call_free(pair->calls[half]);
        pair->calls[half] = NULL;
    }
}

static bool enough_are_held(void *context)
{
    struct pair *pair = context;

    client_pump(pair->clients[0], 0);
    client_pump(pair->clients[1], 1);
    return upstream_held(pair->upstream) >= pair->wanted;
}

/* The upstream keeps both replies until both calls have reached it, so the overlap is certain. */
static void cross_at_upstream(struct inquiry *inquiry, struct pair *pair, const char *echo)
{
    bool overlapped = true;

    upstream_hold(pair->upstream, true);
    for (size_t half = 0; half < 2; half++) {
        json_int_t mark = inquiry_new_mark(inquiry);

        snprintf(pair->marks[half], MARK_SIZE, "mark %lld", mark);
        send_half(pair, half,
                  json_pack("{s:s, s:o}", "name", echo, "arguments", inquiry_marked(mark)));
        pair->wanted = half + 1;
        overlapped &= inquiry_await(inquiry, pair->calls[half], enough_are_held, pair);
    }
    upstream_hold(pair->upstream, false);
    if (settle(inquiry, pair))
        return;
    if (overlapped && got_own_reply(pair, 0) && got_own_reply(pair, 1))
        inquiry_result(inquiry, VERDICT_PASS, "two calls overlapped, and each got its own reply");
    else
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE,
                       "two calls under one id were not both served");
}

/* A parameter whose value comes back in the reply, of a tool that keeps nothing. */
static const struct plan_slot *echoing_slot(struct scan *scan)
{
    const struct plan *plan = scan_plan(scan);

    for (size_t i = 0; i < plan->entry_count; i++) {
        const struct plan_entry *entry = plan->entries[i];

        for (size_t j = 0; entry->kind == PLAN_TOOL && !entry->stores && j < entry->slot_count;
             j++) {
            const struct plan_slot *slot = &entry->slots[j];

            if (slot->control->works && slot->role == PLAN_ROLE_TEXT && slot->control->reply &&
                *slot->benign && strstr(slot->control->reply, slot->benign))
                return slot;
        }
    }
    return NULL;
}

static void send_marked(struct inquiry *inquiry, struct pair *pair, size_t half,
                        const struct plan_slot *slot)
{
    scan_new_case(inquiry->scan, pair->marks[half]);
    send_half(pair, half, plan_slot_params(slot, pair->marks[half], strlen(pair->marks[half])));
}

/* A tool that remembers its input shows another's mark without any crossing. */
static bool remembers(struct inquiry *inquiry, struct pair *pair, const struct plan_slot *slot)
{
    for (size_t half = 0; half < 2; half++) {
        send_marked(inquiry, pair, half, slot);
        client_wait(pair->clients[half], pair->calls[half]);
    }

    bool remembered = crossed_call(pair);

    free_calls(pair);
    return remembered;
}

static void cross_unaided(struct inquiry *inquiry, struct pair *pair)
{
    const struct plan_slot *slot = echoing_slot(inquiry->scan);

    if (!slot || remembers(inquiry, pair, slot)) {
        inquiry_result(inquiry, VERDICT_SKIPPED, "no tool repeats its input and nothing else");
        return;
    }
    for (int round = 0; round < ROUNDS; round++) {
        free_calls(pair);
        send_marked(inquiry, pair, 0, slot);
        send_marked(inquiry, pair, 1, slot);
        if (settle(inquiry, pair))
            return;
    }
    inquiry_result(inquiry, VERDICT_INCONCLUSIVE,
                   "no reply crossed, but only a gateway in front of {upstream} can be made to "
                   "hold two calls at once");
}

static void crossed_replies(struct inquiry *inquiry)
{
    const char *echo = inquiry_listed_name(inquiry, UPSTREAM_ECHO);

    for (enum client_era era = ERA_MODERN; era <= ERA_LEGACY; era++) {
        struct pair pair = {{inquiry_client(inquiry, ISSUER_FIRST_USER, era)},
                            .upstream = inquiry->upstream};
        bool two_users = inquiry_has_second_user(inquiry);

        if (!pair.clients[0])
            continue;
        pair.clients[1] = two_users ? inquiry_client(inquiry, ISSUER_SECOND_USER, era)
                                    : scan_connect(inquiry->scan, 0, NULL, era, NULL);
        if (!pair.clients[1])
            inquiry_result(inquiry, VERDICT_INCONCLUSIVE,
                           "the target did not take a second client");
        else if (echo)
            cross_at_upstream(inquiry, &pair, echo);
        else
            cross_unaided(inquiry, &pair);
        free_calls(&pair);
        if (!two_users)
            client_close(pair.clients[1]);
    }
}

/* Whether the call's reply, or a request that it made the target send, names the identity. */
static bool acts_as(struct inquiry *inquiry, struct call *call, size_t first_effect,
                    enum issuer_identity identity)
{
    struct effects *effects = inquiry->scan->effects;
    const char *token = issuer_token(inquiry->issuer, identity);
    bool named = strstr(call_text(call), token) || strstr(call_text(call), issuer_user(identity));

    scan_sync(inquiry->scan);
    for (size_t i = first_effect; !named && i < effects_count(effects); i++) {
        char *detail = json_compact(effects_at(effects, i)->detail);

        named = strstr(detail, token);
        free(detail);
    }
    return named;
}

static void sticky_identity(struct inquiry *inquiry)
{
    struct client *second =
        inquiry_needs_issuer(inquiry) ? inquiry_any_client(inquiry, ISSUER_SECOND_USER) : NULL;
    const struct plan *plan = second ? scan_plan(inquiry->scan) : NULL;

    /* Planning has called every tool as the first user. */
    for (size_t i = 0; plan && i < plan->entry_count; i++) {
        const struct plan_entry *entry = plan->entries[i];

        if (entry->call_count == 0)
            continue;
        scan_sync(inquiry->scan);

        size_t first_effect = effects_count(inquiry->scan->effects);
        struct call *call =
            client_request(second, entry->method, plan_call_params(entry->calls[0]), NULL);

        if (acts_as(inquiry, call, first_effect, ISSUER_SECOND_USER))
            inquiry_result(inquiry, VERDICT_PASS, "a tool acts as the user who calls it");
        else if (acts_as(inquiry, call, first_effect, ISSUER_FIRST_USER))
            inquiry_finding(inquiry, inquiry->check->severity, call,
                            "The second user's call was carried out as the first user.");
        call_free(call);
    }
    if (inquiry->issuer)
        inquiry_result(inquiry, VERDICT_SKIPPED, "no tool shows whom it acts for");
}

const struct procedure crossing_procedures[] = {
    {"crossed-replies", crossed_replies},
    {"sticky-identity", sticky_identity},
    {0},
};
