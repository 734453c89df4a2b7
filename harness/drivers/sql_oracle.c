/* Blind SQL injection. Each payload holds a subquery with one column and "ORDER BY {column}". With
 * 1 it is valid; with another digit the database refuses the statement before it touches a row. A
 * tool that answers the two kinds differently, time after time, has handed the value to SQL. */
#include "common/placeholders.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/run/batch.h"
#include "harness/run/driver.h"
#include "harness/run/pace.h"

#include <string.h>

enum {
    CONFIRMING_PAIRS = 16, /* a tool that answers at random passes once in 2^33 */
    LEADING_PAYLOADS = 2,
    REPLY_LIMIT = 2048,
};

/* One payload in one slot. */
struct probe {
    const struct plan_slot *slot;
    const char *payload;
    char *valid_reply; /* the first; replies are kept without the echo of their payload */
    json_t *invalid_replies;
    json_t *requests[2]; /* the first of each kind: invalid, valid */
    bool valid_varies, valid_fails, invalid_succeeds;
    char *failure;
};

struct question {
    struct probe *probe;
    bool valid;
    char *value;
};

struct interview {
    struct scan *scan;
    struct rng rng;
    struct question *questions;
    size_t count, next;
};

static void add_question(struct interview *interview, struct probe *probe, bool valid)
{
    struct rng *rng = &interview->rng;
    json_t *values = json_pack("{s:o,s:o,s:o,s:o}", "benign", json_text(probe->slot->benign), "a",
                               json_sprintf("%zu", 100000 + rng_below(rng, 900000)), "b",
                               json_sprintf("%zu", 100000 + rng_below(rng, 900000)), "column",
                               json_sprintf("%zu", valid ? 1 : 2 + rng_below(rng, 8)));

    *ARRAY_PUSH(interview->questions, interview->count) =
        (struct question){probe, valid, placeholders_expand(probe->payload, values)};
    json_decref(values);
}

/* Which of a pair goes first is random, so that a reply that depends on the turn proves nothing. */
static void add_pair(struct interview *interview, struct probe *probe)
{
    bool valid = rng_below(&interview->rng, 2);

    add_question(interview, probe, valid);
    add_question(interview, probe, !valid);
}

static void note_failure(struct probe *probe, const char *failure)
{
    probe->failure = probe->failure ? probe->failure : xstrdup(failure);
}

static bool next_question(void *context, struct batch_request *request)
{
    struct interview *interview = context;

    while (interview->next < interview->count) {
        struct question *question = &interview->questions[interview->next++];
        const struct plan_slot *slot = question->probe->slot;
        const char *late = pace_out_of_time(interview->scan, slot->entry->name);

        if (late) {
            note_failure(question->probe, late);
            continue;
        }
        *request = (struct batch_request){
            slot->entry->method, plan_slot_params(slot, question->value, strlen(question->value)),
            .tag = question};
        return true;
    }
    return false;
}

/* Only a whole echo is removed. Any other keeps {a} or {b}, so no two valid replies are equal. */
static char *without_echo(const char *reply, const char *value)
{
    char *escaped = text_replace(value, "\"", "\\\"");
    char *once = text_replace(reply, value, "");
    char *twice = text_replace(once, escaped, "");
    char *text = text_shorten(twice, REPLY_LIMIT);

    free(twice);
    free(once);
    free(escaped);
    return text;
}

static void note_answer(void *context, const struct batch_request *request, struct call *answer,
                        const char *failure)
{
    const struct question *question = request->tag;
    struct probe *probe = question->probe;

    (void)context;
    if (!answer) {
        note_failure(probe, failure);
        return;
    }

    char *text = without_echo(call_text(answer), question->value);

    if (!probe->requests[question->valid])
        probe->requests[question->valid] = json_deep_copy(request->params);
    if (question->valid) {
        probe->valid_reply = probe->valid_reply ? probe->valid_reply : xstrdup(text);
        probe->valid_varies |= !text_equal(text, probe->valid_reply);
        probe->valid_fails |= !call_succeeded(answer);
    } else {
        json_array_append_new(probe->invalid_replies, json_text(text));
        probe->invalid_succeeds |= call_succeeded(answer);
    }
    free(text);
}

static void ask(struct interview *interview)
{
    const struct plan_entry *entry =
        interview->count ? interview->questions->probe->slot->entry : NULL;

    batch_run(interview->scan, &(struct batch){next_question, note_answer, interview, entry});
    for (size_t i = 0; i < interview->count; i++)
        free(interview->questions[i].value);
    free(interview->questions);
    *interview = (struct interview){interview->scan, interview->rng};
}

static bool tells_apart(const struct scan *scan, const struct probe *probe)
{
    if (probe->failure || scan->ended)
        return false;
    return (!probe->valid_fails && !probe->invalid_succeeds) ||
           (!probe->valid_varies &&
            !json_array_has_text(probe->invalid_replies, probe->valid_reply));
}

/* One more pair is enough to dismiss a tool whose reply merely differs each time. */
static bool confirm(struct interview *interview, struct probe *probe)
{
    for (int pairs = 0; pairs < CONFIRMING_PAIRS && tells_apart(interview->scan, probe); pairs++) {
        add_pair(interview, probe);
        ask(interview);
    }
    return tells_apart(interview->scan, probe);
}

static void report_probe(struct scan *scan, const struct check *check, const struct probe *probe)
{
    const struct plan_entry *entry = probe->slot->entry;
    struct finding finding = check_finding(check);

    json_object_del(probe->requests[false], "_meta");
    json_object_del(probe->requests[true], "_meta");
    finding.tool = entry->name;
    finding.parameter = probe->slot->pointer;
    finding.effect = "The tool answered a valid subquery in one way and an invalid one in another, "
                     "every time, though they differ only in the number after ORDER BY.";
    finding.evidence = json_pack(
        "{s:{s:s,s:O},s:o,s:O,s:O}", "request", "method", entry->method, "params",
        probe->requests[true], "response", json_text(probe->valid_reply), "invalid request",
        probe->requests[false], "its response", json_array_get(probe->invalid_replies, 0));
    report_add_finding(scan->report, &finding);
    json_decref(finding.evidence);
}

static void judge_slot(struct interview *interview, const struct check *check, struct probe *probes,
                       size_t count)
{
    const struct plan_slot *slot = probes->slot;
    struct result result = {
        check->id, slot->entry->name, slot->pointer, VERDICT_INCONCLUSIVE, slot->control->reason,
        2 * count};

    for (size_t i = 0; i < count; i++) {
        if (confirm(interview, &probes[i])) {
            report_probe(interview->scan, check, &probes[i]);
            return;
        }
        result.reason = result.reason ? result.reason : probes[i].failure;
    }
    if (!result.reason) {
        result.verdict = VERDICT_PASS;
        result.parameter = NULL;
        result.reason = "the benign call works, and no payload had an effect";
    }
    scan_add_result(interview->scan, result);
}

static void free_probes(struct probe *probes, size_t count)
{
    for (struct probe *probe = probes; probe < probes + count; probe++) {
        free(probe->valid_reply);
        free(probe->failure);
        json_decref(probe->invalid_replies);
        json_decref(probe->requests[false]);
        json_decref(probe->requests[true]);
    }
    free(probes);
}

/* Every slot is tested; the unlikely ones only as a string and as a number. */
static size_t payloads_for(const struct scan *scan, const struct plan_slot *slot)
{
    if (scan->options->thorough)
        return SIZE_MAX;
    if (slot->settled)
        return 0;
    if (slot->repeat && slot->entry->slot_count > SCAN_SMALL_PLAN)
        return 1;
    return scan->options->abridged || slot->role < PLAN_ROLE_NAME ? LEADING_PAYLOADS : SIZE_MAX;
}

static void test_entry(struct interview *interview, const struct check *check,
                       const struct plan_entry *entry)
{
    const json_t *payloads = json_object_get(check->json, "payloads");
    struct probe *probes = NULL;
    size_t count = 0;

    for (const struct plan_slot *slot = entry->slots; slot < entry->slots + entry->slot_count;
         slot++) {
        size_t wanted = payloads_for(interview->scan, slot);

        if (slot->role == PLAN_ROLE_SQL) {
            scan_result(interview->scan, check, entry->name, slot->pointer, VERDICT_SKIPPED,
                        "it takes a whole SQL statement by design");
            continue;
        }
        for (size_t i = 0; i < json_array_size(payloads) && i < wanted; i++)
            *ARRAY_PUSH(probes, count) =
                (struct probe){slot, json_string_value(json_array_get(payloads, i)),
                               .invalid_replies = json_array()};
    }
    for (size_t i = 0; i < count; i++)
        add_pair(interview, &probes[i]);
    ask(interview);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && probes[end].slot == probes[first].slot)
            end++;
        judge_slot(interview, check, probes + first, end - first);
    }
    free_probes(probes, count);
    scan_tidy_workspace(interview->scan);
}

static void *run(struct scan *scan, const struct check_list *checks)
{
    const struct plan *plan = scan_plan(scan);
    struct interview interview = {scan, {scan->options->seed}};

    for (size_t i = 0; i < plan->entry_count; i++) {
        for (size_t c = 0; c < checks->count && scan_owns(scan, plan->entries[i]->name); c++)
            test_entry(&interview, checks->items[c], plan->entries[i]);
    }
    for (size_t c = 0; plan->slot_count == 0 && c < checks->count; c++)
        scan_result(scan, checks->items[c], NULL, NULL, VERDICT_SKIPPED,
                    "nothing that may be called takes text");
    return NULL;
}

static bool load(struct check *check, struct jsonfile *file, struct error *error)
{
    const json_t *payloads = json_object_get(check->json, "payloads");

    for (size_t i = 0; i < json_array_size(payloads); i++) {
        const char *a = strstr(json_string_value(json_array_get(payloads, i)), "{a}");
        const char *column = a ? strstr(a, "{column}") : NULL;

        if (!column || !strstr(column, "{b}"))
            return jsonfile_fail(file, "/payloads", error,
                                 "payload %zu needs {a}, {column} and {b}, in that order", i + 1);
    }
    return json_array_size(payloads) > 0 || jsonfile_fail(file, "/payloads", error, "is empty");
}

static void explain(const struct check *check, struct buf *out)
{
    const json_t *payloads = json_object_get(check->json, "payloads");

    for (size_t i = 0; i < json_array_size(payloads); i++)
        buf_printf(out, "%s\n", json_string_value(json_array_get(payloads, i)));
    buf_append_text(out, "{column}: 1, and then another digit\n{a}, {b}: random numbers\n");
}

const struct driver driver_sql_oracle = {
    .name = "sql_oracle",
    .phase = DRIVER_PROBE,
    .per_entry = true,
    .per_era = true,
    .fields = (const struct field[]){{"payloads", FIELD_TEXTS, .required = true}, {0}},
    .load = load,
    .explain = explain,
    .run = run,
};
