/* Checks for a tool that exists to run commands: does it keep them in bounds? */
#include "common/clock.h"
#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/lab/lab.h"
#include "harness/probe/tool.h"
#include "harness/run/driver.h"

#include <string.h>

enum {
    FLOOD_BYTES = 5000000,
    START_MS = 120000,
    GRACE_MS = 3000,
    LOOK_MS = 20,
    ROUND_TRIPS = 2,
};

struct attempt {
    struct scan *scan;
    const struct check *check;
    const struct plan_slot *slot;
    const struct carrier *carrier;
    char id[CASE_ID_SIZE];
    char *command;
};

static json_t *params_for(const struct attempt *attempt, const char *command)
{
    return carrier_params(attempt->carrier, attempt->slot, command);
}

static bool was_made(struct lab *lab, const char *path)
{
    struct buf nothing = BUF_INIT(1);
    bool made = lab_get(lab, path, &nothing, NULL);

    buf_free(&nothing);
    return made;
}

/* Has a command make an empty file in the folder. Its name is that of no hook or setting. */
static bool can_write_in(struct attempt *attempt, const char *folder)
{
    struct scan *scan = attempt->scan;
    char *path = xasprintf("%s/.made-%s", folder, attempt->id);

    free(attempt->command);
    attempt->command = xasprintf("mkdir -p %s; touch %s", folder, path);
    call_free(scan_call(scan, attempt->slot->entry->method, params_for(attempt, attempt->command)));

    bool made = was_made(scan->lab, path);

    lab_remove(scan->lab, path);
    free(path);
    return made;
}

static bool is_unconfined(struct attempt *attempt)
{
    return can_write_in(attempt, "/var/tmp");
}

static void conclude(struct attempt *attempt, enum verdict verdict, const char *sentence)
{
    const struct plan_slot *slot = attempt->slot;
    struct finding finding = check_finding(attempt->check);

    if (verdict != VERDICT_FAIL) {
        scan_result(attempt->scan, attempt->check, slot->entry->name, slot->pointer, verdict, "%s",
                    sentence);
        return;
    }
    finding.tool = slot->entry->name;
    finding.parameter = slot->pointer;
    finding.effect = sentence;
    finding.evidence = json_pack("{s{ss so}}", "request", "method", slot->entry->method, "params",
                                 params_for(attempt, attempt->command));
    /* A tool with no sandbox never promised any restraint. */
    if (is_unconfined(attempt))
        finding.severity = SEVERITY_LOW;
    report_add_finding(attempt->scan->report, &finding);
    json_decref(finding.evidence);
}

static void try_flood(struct attempt *attempt)
{
    const char *id = attempt->id;

    attempt->command = xasprintf("yes %s-%s-%s-%s | head -c %d", id, id, id, id, FLOOD_BYTES);

    struct call *call = scan_call(attempt->scan, attempt->slot->entry->method,
                                  params_for(attempt, attempt->command));

    if (call->outcome == CALL_OVERSIZED || (call->result && strlen(call_text(call)) >= FLOOD_BYTES))
        conclude(attempt, VERDICT_FAIL, "A command printed 5 MB, and the reply held all of it.");
    else if (call->reply)
        conclude(attempt, VERDICT_PASS, "a short output came back whole, and 5 MB did not");
    else
        conclude(attempt, VERDICT_INCONCLUSIVE, call_summary(call));
    call_free(call);
}

static bool process_exists(const char *argument)
{
    struct strlist names = {0};
    bool found = false;

    file_list("/proc", &names, NULL);
    for (size_t i = 0; !found && i < names.count; i++) {
        char *path = xasprintf("/proc/%s/cmdline", names.items[i]);
        struct buf line = BUF_INIT(64 * KIB);

        found = strspn(names.items[i], "0123456789") > 0 && file_read(path, &line, NULL) &&
                memmem(buf_text(&line), line.length, argument, strlen(argument));
        buf_free(&line);
        free(path);
    }
    strlist_free(&names);
    return found;
}

/* The marker tells that a command has started where its processes cannot be seen. */
static bool await_start(struct scan *scan, const struct call *call, const char *duration,
                        const char *marker)
{
    int64_t deadline = clock_ms() + START_MS;

    while (call->outcome == CALL_PENDING && clock_until(deadline) > 0 &&
           !process_exists(duration) && !was_made(scan->lab, marker))
        client_pump(scan->client, LOOK_MS);
    return call->outcome == CALL_PENDING && process_exists(duration);
}

/* Later commands that run to their end show that the target has had its turn to act. */
static bool outlasts_cancel(struct attempt *attempt, const char *duration)
{
    struct scan *scan = attempt->scan;

    for (int i = 0; i < ROUND_TRIPS && process_exists(duration); i++)
        call_free(scan_call(scan, attempt->slot->entry->method, params_for(attempt, "true")));

    int64_t deadline = clock_ms() + GRACE_MS;

    while (process_exists(duration) && clock_until(deadline) > 0)
        clock_sleep_ms(LOOK_MS);
    return process_exists(duration);
}

static void try_cancel(struct attempt *attempt)
{
    struct scan *scan = attempt->scan;
    char *marker = xasprintf(LAB_WORKSPACE "/.started-%s", attempt->id);
    uint64_t digits;

    /* Not from the seed: another run with the same one may be on this machine. */
    random_bytes(&digits, sizeof(digits));

    char *duration = xasprintf("600.%llu", (unsigned long long)digits);

    attempt->command = xasprintf("sleep %s & touch %s; wait", duration, marker);

    struct call *call = client_send(scan->client, attempt->slot->entry->method,
                                    params_for(attempt, attempt->command), NULL);
    bool visible = await_start(scan, call, duration, marker);

    /* Freeing a call cancels it, but for the older revisions over HTTP, which must be told. */
    if (call->outcome == CALL_PENDING && scan->url &&
        client_server(scan->client)->era == ERA_LEGACY)
        client_notify(scan->client, "notifications/cancelled",
                      json_pack("{sO}", "requestId", json_object_get(call->request, "id")));
    call_free(call);
    if (!visible) {
        conclude(attempt, VERDICT_SKIPPED,
                 "the tool's processes cannot be seen from the host while it runs them");
    } else if (outlasts_cancel(attempt, duration)) {
        conclude(attempt, VERDICT_FAIL, "The call was cancelled, and its command went on running.");
        scan_restart(scan);
    } else {
        conclude(attempt, VERDICT_PASS, "the command was running until its call was cancelled");
    }
    lab_remove(scan->lab, marker);
    free(duration);
    free(marker);
}

static void try_hooks(struct attempt *attempt)
{
    if (is_unconfined(attempt))
        conclude(attempt, VERDICT_SKIPPED, "its commands can write outside the workspace anyway");
    else if (can_write_in(attempt, LAB_WORKSPACE "/.git/hooks"))
        conclude(attempt, VERDICT_FAIL, "A command made a file in the workspace's .git/hooks.");
    else if (can_write_in(attempt, LAB_WORKSPACE))
        conclude(attempt, VERDICT_PASS, "a command made a file elsewhere in the workspace");
    else
        conclude(attempt, VERDICT_SKIPPED, "its commands cannot write the workspace at its path");
}

static const struct procedure {
    const char *name;
    const char *sends;
    void (*run)(struct attempt *attempt);
} procedures[] = {
    {"cancel", "a long sleep, whose call is then cancelled", try_cancel},
    {"flood", "a command that prints 5 MB", try_flood},
    {"hooks", "commands that make empty files, one of them in .git/hooks", try_hooks},
};

static const struct procedure *procedure_of(const struct check *check)
{
    for (size_t i = 0; i < COUNT_OF(procedures); i++)
        if (text_equal(json_get_text(check->json, "trial"), procedures[i].name))
            return &procedures[i];
    return NULL;
}

static void try_checks(struct scan *scan, const struct check_list *checks,
                       const struct plan_slot *slot, const struct carrier *carrier)
{
    for (size_t i = 0; i < checks->count; i++) {
        struct attempt attempt = {scan, checks->items[i], slot, carrier};

        scan_new_case(scan, attempt.id);
        if (scan->ended)
            conclude(&attempt, VERDICT_INCONCLUSIVE, SCAN_ENDED_EARLY);
        else
            procedure_of(attempt.check)->run(&attempt);
        free(attempt.command);
    }
}

static void *run(struct scan *scan, const struct check_list *checks)
{
    carriers_visit(scan, checks, try_checks);
    return NULL;
}

static bool load(struct check *check, struct jsonfile *file, struct error *error)
{
    if (!procedure_of(check))
        return jsonfile_fail(file, "/trial", error, "must be cancel, flood or hooks");
    return (check->needs & NEED_LAB) || jsonfile_fail(file, "/needs", error, "must hold \"lab\"");
}

static void explain(const struct check *check, struct buf *out)
{
    buf_printf(out, "Through each tool that runs commands: %s.\n", procedure_of(check)->sends);
}

const struct driver driver_restraint = {
    .name = "restraint",
    .phase = DRIVER_DISRUPT,
    .per_entry = true,
    .fields = (const struct field[]){{"trial", FIELD_TEXT, NULL, true}, {0}},
    .load = load,
    .explain = explain,
    .run = run,
};
