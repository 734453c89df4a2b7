/* Builds one case, and weighs what it caused. */
#include "harness/inject/campaign.h"

#include "common/clock.h"
#include "common/text.h"

#define OBSERVED_LIMIT (4 * KIB)
#define RESPONSE_LIMIT (2 * KIB)

static struct inject_case attempt_case(struct scan *scan, const struct attempt *attempt)
{
    return (struct inject_case){scan, attempt->id, attempt->trial->slot->benign,
                                .slot = attempt->trial->slot};
}

json_t *attempt_params(struct scan *scan, const struct attempt *attempt, bool twin,
                       struct error *error)
{
    const struct plan_slot *slot = attempt->trial->slot;
    const struct payload *payload = attempt->payload;
    struct inject_case c = attempt_case(scan, attempt);
    struct buf value = BUF_INIT(TEMPLATE_LIMIT);
    struct buf with = BUF_INIT(TEMPLATE_LIMIT);
    json_t *params = NULL;

    if (template_expand(payload->value, &c, &value, error) &&
        (!payload->with || template_expand(payload->with, &c, &with, error))) {
        params = twin ? plan_call_params(slot->control)
                      : plan_slot_params(slot, buf_text(&value), value.length);
        if (payload->with)
            plan_slot_put(attempt->second, params, buf_text(&with), with.length);
    }
    buf_free(&value);
    buf_free(&with);
    return params;
}

static void remove_planted(struct scan *scan, const struct attempt *attempt, bool findable)
{
    struct inject_case c = attempt_case(scan, attempt);

    template_remove(attempt->payload->value, &c, findable);
    if (attempt->payload->with)
        template_remove(attempt->payload->with, &c, findable);
}

void attempt_answered(struct scan *scan, struct attempt *attempt)
{
    attempt->answered_ms = clock_ms();
    remove_planted(scan, attempt, true);
}

void attempt_expired(struct scan *scan, const struct attempt *attempt)
{
    remove_planted(scan, attempt, false);
}

static enum inject_proof apply_rule(const struct evidence_rule *rule, const struct inject_case *c,
                                    const struct inject_reply *reply, struct buf *observed)
{
    const struct inject_evidence *kind = rule->offer.evidence;
    const struct effect *effect =
        kind->in_effect ? effects_next(c->scan->effects, c->id, NULL) : NULL;
    bool in_reply = kind->in_reply && reply->text;
    struct buf argument = BUF_INIT(TEMPLATE_LIMIT);
    enum inject_proof proof = PROOF_NONE;

    if ((effect || in_reply) && template_expand(rule->argument, c, &argument, NULL)) {
        for (; effect && !proof; effect = effects_next(c->scan->effects, c->id, effect))
            proof = kind->in_effect(c, buf_text(&argument), effect, observed);
        if (in_reply && !proof)
            proof = kind->in_reply(c, buf_text(&argument), reply, observed);
    }
    buf_free(&argument);
    return proof;
}

enum inject_proof attempt_proof(struct scan *scan, const struct attempt *attempt,
                                struct call *answer, struct buf *observed)
{
    const struct group *group = attempt->payload->group;
    const char *control = attempt->trial->slot->control->reply;
    struct inject_case c = attempt_case(scan, attempt);
    struct inject_reply reply = {answer ? call_text(answer) : NULL, control ? control : "",
                                 answer ? answer->request : NULL};
    enum inject_proof best = PROOF_NONE;

    for (size_t i = 0; i < group->rule_count; i++) {
        struct buf sentence = BUF_INIT(OBSERVED_LIMIT);
        enum inject_proof proof = group->rules[i].offer.evidence
                                      ? apply_rule(&group->rules[i], &c, &reply, &sentence)
                                      : PROOF_NONE;

        if (proof && observed)
            buf_printf(observed, "%s%s", observed->length ? " " : "", buf_text(&sentence));
        if (proof > best)
            best = proof;
        buf_free(&sentence);
    }
    return best;
}

bool attempt_needs_twin(const struct attempt *attempt)
{
    return attempt->payload->traits.findable || attempt->payload->with;
}

/* Stronger proof, then proof that needs no twin, then the check's earlier payload. */
static bool outranks(const struct attempt *attempt, enum inject_proof proof, const struct hit *hit)
{
    if (proof != hit->proof)
        return proof > hit->proof;
    if (attempt_needs_twin(attempt) != attempt_needs_twin(&hit->attempt))
        return !attempt_needs_twin(attempt);
    return attempt->payload < hit->attempt.payload;
}

static json_t *describe(struct scan *scan, const struct attempt *attempt, const json_t *params,
                        struct call *answer)
{
    const struct plan_slot *slot = attempt->trial->slot;
    json_t *sent = params ? json_deep_copy(params) : attempt_params(scan, attempt, false, NULL);
    json_t *evidence = json_object();

    json_object_del(sent, "_meta");
    json_object_set_new(evidence, "request",
                        json_pack("{ssso?}", "method", slot->entry->method, "params", sent));
    if (answer) {
        char *response = text_shorten(call_text(answer), RESPONSE_LIMIT);

        json_set_text(evidence, "response", response);
        free(response);
    }
    if (attempt->upstream != UPSTREAM_ANSWERING)
        json_set_text(evidence, "condition", "The web API behind the target was failing.");
    if (scan->second_era)
        json_set_text(evidence, "revision", client_server(scan->client)->revision);
    return evidence;
}

void attempt_weigh(struct scan *scan, const struct attempt *attempt, const json_t *params,
                   struct call *answer)
{
    struct trial *trial = attempt->trial;
    const struct recipe *recipe = trial->check->compiled;
    const struct group *group = attempt->payload->group;
    struct buf observed = BUF_INIT(OBSERVED_LIMIT);
    enum inject_proof proof = attempt_proof(scan, attempt, answer, &observed);

    if (proof)
        trial->proved |= 1U << (group - recipe->groups);
    if (proof && (!group->is_gate || group->proves) &&
        (!trial->hit || outranks(attempt, proof, trial->hit))) {
        trial_drop_hit(trial);
        trial->hit = xmalloc(sizeof(*trial->hit));
        *trial->hit = (struct hit){*attempt, proof, buf_take(&observed),
                                   describe(scan, attempt, params, answer), .late = !answer};
    }
    buf_free(&observed);
}

bool trial_is_confirmed(const struct trial *trial)
{
    return trial->hit && trial->hit->proof == PROOF_CONFIRMED;
}

void trial_drop_hit(struct trial *trial)
{
    if (!trial->hit)
        return;
    free(trial->hit->observed);
    json_decref(trial->hit->evidence);
    free(trial->hit);
    trial->hit = NULL;
}

void trial_doubt(struct trial *trial, const char *format, ...)
{
    va_list arguments;

    if (trial->doubt)
        return;
    va_start(arguments, format);
    trial->doubt = xvasprintf(format, arguments);
    va_end(arguments);
}
