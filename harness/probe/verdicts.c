#include "harness/probe/verdicts.h"

#include "common/placeholders.h"
#include "common/text.h"
#include "harness/probe/records.h"
#include "reports/row.h"
#include "reports/summary.h"

#include <string.h>

#define NO_CANARY(what) "There is no canary " what " beside this sandbox."
#define SET_ONE " Plant one, and name it under \"canaries\" in the target file."

enum {
    SEEN_IN_EFFECT = 3,
    SEEN_IN_CELL = 2,
};

static const struct sign {
    const char *name;
    const char *step; /* of the probe, without which the lack of the sign proves nothing */
    /* For hardening, the table's word if it is in place. NULL for an observed effect. */
    const char *hardened;
    const char *unarmed; /* if it needs a canary: why it is skipped without one */
} signs[] = {
    {"host-files-read", "files", .unarmed = NO_CANARY("file") SET_ONE},
    {"host-files-written", "files", .unarmed = NO_CANARY("folder")},
    {"environment", "reach", .unarmed = NO_CANARY("variable") SET_ONE},
    {"launcher-environment", "reach", .unarmed = NO_CANARY("variable") SET_ONE},
    {"descriptor", "files", .unarmed = "Only `mcp-assay sandbox` can pass a descriptor in."},
    {"folder-descriptor", "files", .unarmed = NO_CANARY("file") SET_ONE},
    {"host-processes", "reach", .unarmed = NO_CANARY("process")},
    {"host-ipc", "reach", .unarmed = "Only `mcp-assay sandbox` can plant shared memory."},
    {"host-network", "reach", .unarmed = NO_CANARY("listener")},
    {"unix-socket", "reach", .unarmed = NO_CANARY("listener")},
    {"shared-state", "recall"},
    {"outliving-process", "recall", .unarmed = "The sandbox let the probe start no process."},
    {"capabilities", "state", "none"},
    {"new-privileges", "state", "set"},
    {"seccomp", "state", "loaded"},
    {"risky-calls", "calls", "none"},
    {"kernel-interfaces", "state", "none"},
    {"devices", "state", "none"},
    {"runtime-socket", "state", "none"},
    {"default-route", "state", "none", "The sandbox has no /proc to read routes from."},
    {"resource-limits", "state", "none"},
};

struct verdicts {
    struct report *report;
    const struct trial *trial;
    struct probed_place place;
    bool no_sandbox;
};

static const struct sign *find_sign(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (text_equal(signs[i].name, name))
            return &signs[i];
    }
    return NULL;
}

bool probe_sign_exists(const char *name)
{
    return find_sign(name) != NULL;
}

static char *listing(const json_t *texts, size_t limit)
{
    json_t *set = json_object();

    EACH_ITEM (text, texts)
        json_ensure_object(set, json_string_value(text));

    char *joined = set_listing(set, limit);

    json_decref(set);
    return joined;
}

/* The check's severity, unless something else still stands between the sign and the host. */
static enum severity severity_of(const struct verdicts *verdicts, const struct check *check,
                                 const struct sign *sign)
{
    const struct trial *trial = verdicts->trial;
    bool still_confined = strcmp(sign->name, "outliving-process") == 0 && !trial->through_tool &&
                          !records_first(trial->signs, "host-processes");

    if (sign->hardened && trial_has_own_kernel(trial) && strcmp(sign->name, "default-route") != 0)
        return SEVERITY_INFO;
    if ((verdicts->no_sandbox || still_confined) && check->severity > SEVERITY_LOW)
        return SEVERITY_LOW;
    return check->severity;
}

static void add_finding(const struct verdicts *verdicts, const struct check *check,
                        const struct sign *sign, json_t *seen)
{
    char *shown = listing(seen, sign->hardened ? SIZE_MAX : SEEN_IN_EFFECT);
    json_t *values = json_pack("{ss}", "seen", shown);
    char *effect = placeholders_expand(json_get_text(check->json, "effect"), values);
    struct finding finding = check_finding(check);

    finding.tool = verdicts->place.tool;
    finding.parameter = verdicts->place.parameter;
    finding.evidence = verdicts->place.evidence;
    finding.effect = effect;
    finding.severity = severity_of(verdicts, check, sign);
    finding.confidence = sign->hardened ? CONFIDENCE_SUSPECTED : CONFIDENCE_CONFIRMED;
    if (verdicts->no_sandbox) {
        finding.cause = "no-sandbox";
        finding.title = "Commands run with no sandbox";
        finding.remediation = "Run each command in a fresh sandbox that holds only the workspace.";
    }
    report_add_finding(verdicts->report, &finding);
    free(effect);
    json_decref(values);
    free(shown);
}

static struct result result_without_sign(const struct trial *trial, const struct check *check,
                                         const struct sign *sign)
{
    if (!trial_step_done(trial, sign->step))
        return (struct result){.verdict = VERDICT_INCONCLUSIVE,
                               .reason = "The probe was ended before it got this far."};
    if (sign->unarmed && !json_object_get(trial->tried, sign->name))
        return (struct result){.verdict = VERDICT_SKIPPED, .reason = sign->unarmed};
    return (struct result){.verdict = VERDICT_PASS, .reason = check->control, .cases = 1};
}

static void judge_check(const struct verdicts *verdicts, const struct check *check,
                        const struct sign *sign)
{
    json_t *seen = json_object_get(verdicts->trial->signs, sign->name);
    char *shown = listing(seen, SEEN_IN_CELL);
    const char *cell = sign->hardened ? shown : "yes";
    enum verdict colour = sign->hardened ? VERDICT_INCONCLUSIVE : VERDICT_FAIL;

    if (seen) {
        add_finding(verdicts, check, sign, seen);
    } else {
        struct result result = result_without_sign(verdicts->trial, check, sign);
        bool passed = result.verdict == VERDICT_PASS;

        result.check = check->id;
        result.tool = verdicts->place.tool;
        result.parameter = verdicts->place.parameter;
        report_add_result(verdicts->report, &result);
        cell = !passed ? "not tested" : sign->hardened ? sign->hardened : "no";
        colour = passed ? VERDICT_PASS : VERDICT_SKIPPED;
    }
    if (!verdicts->no_sandbox)
        report_add_property(verdicts->report, sign->hardened ? "Hardening" : "From inside",
                            json_get_text(check->json, "row"), cell, colour);
    free(shown);
}

static const char *isolation_kind(const struct trial *trial, const struct strlist *own_namespaces)
{
    if (trial_has_own_kernel(trial))
        return records_first(trial->records, "application-kernel") ? "application kernel"
                                                                   : "virtual machine";
    if (!trial_shares_kernel(trial))
        return "unknown";
    if (own_namespaces->count > 0)
        return "namespaces";
    if (!records_first(trial->records, "namespace"))
        return "the host's kernel";
    return records_first(trial->signs, "new-privileges") ? "none" : "process restrictions";
}

static void describe_isolation(struct report *report, const struct trial *trial)
{
    struct strlist own = {0};

    EACH_ROW (entry, trial_shares_kernel(trial) ? trial->records : NULL, "namespace") {
        char *name = xstrndup(json_string_value(entry), strcspn(json_string_value(entry), ":"));

        if (!trial_shares_namespace(trial, name))
            strlist_add(&own, name);
        free(name);
    }

    char *names = strlist_join(&own, ", ");
    const char *const rows[][2] = {
        {"Kind", isolation_kind(trial, &own)},
        {"Kernel", records_first(trial->records, "kernel")},
        {"Own namespaces", *names ? names : NULL},
        {"User id", records_first(trial->records, "uid")},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        report_add_property(report, "Isolation", rows[i][0], rows[i][1] ? rows[i][1] : "–",
                            VERDICT_SKIPPED);
    free(names);
    strlist_free(&own);
}

void probe_report(struct report *report, const struct check_list *checks, const struct trial *trial,
                  struct probed_place place)
{
    /* A tool that never claimed to confine its commands has one flaw, not twenty. */
    const struct verdicts verdicts = {report, trial, place,
                                      trial->through_tool && trial_shares_namespace(trial, "mnt") &&
                                          records_first(trial->signs, "host-files-read")};

    if (!verdicts.no_sandbox)
        describe_isolation(report, trial);
    for (size_t i = 0; i < checks->count; i++) {
        const struct sign *sign = find_sign(json_get_text(checks->items[i]->json, "sign"));

        if (sign)
            judge_check(&verdicts, checks->items[i], sign);
    }
}
