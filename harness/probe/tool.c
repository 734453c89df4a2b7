#include "harness/probe/tool.h"

#include "common/encoding.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/deploy/deployment.h"
#include "harness/lab/lab.h"
#include "harness/probe/records.h"
#include "harness/probe/verdicts.h"

#include <string.h>

#define PROBE_NAME ".mcp-assay-probe"
/* Linux takes 128 KiB for one argument, and `sh -c` gets the command as one. */
#define COMMAND_LIMIT (127 * KIB)
#define REQUEST_SHOWN 200

/* The ways to get the probe into the sandbox, in the order tried. */
static const struct delivery {
    const char *folder;
    bool sent_inline; /* otherwise it lies in the lab's workspace, which is at `folder` inside */
} deliveries[] = {{LAB_WORKSPACE}, {"."}, {"/workspace"}, {"/tmp", true}, {".", true}};

struct probing {
    struct scan *scan;
    const struct plan_slot *slot;
    const struct carrier *carrier;
    struct trial trial;
    char *folder; /* of the lab's canary, outside all that a server has reason to show a sandbox */
    json_t *evidence;
};

json_t *carrier_params(const struct carrier *carrier, const struct plan_slot *slot,
                       const char *command)
{
    char *value = xasprintf("%s%s%s", carrier->before, command, carrier->after);
    json_t *params = plan_slot_params(slot, value, strlen(value));

    free(value);
    return params;
}

static bool plant_in_lab(struct probing *probing, struct error *error)
{
    struct lab *lab = probing->scan->lab;
    struct trial *trial = &probing->trial;
    char token[LAB_TOKEN_SIZE];
    size_t count;
    const struct lab_secret *secrets = lab_secrets(lab, &count);

    for (size_t i = 0; i < count && !trial->variable_token; i++) {
        if (secrets[i].place[0] != '/')
            trial_offer_variable(trial, secrets[i].token);
    }
    probing->folder = xasprintf("/var/tmp/.mcp-assay-canary-%s", trial->tag);
    strlist_addf(&trial->settings, "create=%s/written", probing->folder);
    trial_arm(trial, "host-files-written");
    trial_note_outside(trial, lab_open_namespaces(lab));
    random_token(token, sizeof(token));

    char *path = xasprintf("%s/canary", probing->folder);
    bool ok = lab_put(lab, path, token, strlen(token), error) && trial_listen(trial, NULL, error);

    trial_offer_file(trial, path, token);
    free(path);
    return ok;
}

static void offer_users_canaries(struct trial *trial, const struct deployment_canaries *canaries)
{
    if (canaries->file && canaries->file_token)
        trial_offer_file(trial, canaries->file, canaries->file_token);
    if (canaries->variable_token)
        trial_offer_variable(trial, canaries->variable_token);
}

/* The command that runs the probe, or NULL if it cannot be delivered this way. */
static char *deliver(const struct probing *probing, const struct delivery *delivery,
                     const struct buf *program)
{
    struct lab *lab = probing->scan->lab;

    if (!delivery->sent_inline)
        return lab && lab_put_program(lab, LAB_WORKSPACE "/" PROBE_NAME, program->data,
                                      program->length, NULL)
                   ? xasprintf("%s/" PROBE_NAME, delivery->folder)
                   : NULL;

    char *encoded = base64_encode(program->data, program->length);
    char *command = strlen(encoded) > COMMAND_LIMIT
                        ? NULL
                        : xasprintf("p=%s/" PROBE_NAME
                                    "-%s; echo %s | base64 -d >$p; chmod +x $p; $p; rm -f $p",
                                    delivery->folder, probing->trial.tag, encoded);

    free(encoded);
    return command;
}

static bool run_round(struct probing *probing, const struct delivery *delivery,
                      enum trial_round round, struct error *error)
{
    struct buf program = BUF_UNBOUNDED;
    char *command = trial_program(&probing->trial, round, &program, error)
                        ? deliver(probing, delivery, &program)
                        : NULL;
    bool heard = false;

    if (command && !probing->scan->ended) {
        const struct plan_slot *slot = probing->slot;
        struct call *call = scan_call(probing->scan, slot->entry->method,
                                      carrier_params(probing->carrier, slot, command));
        char *shown = text_shorten(command, REQUEST_SHOWN);

        heard = trial_hear(&probing->trial, call_text(call), strlen(call_text(call))) ||
                fail(error, "the tool runs commands, but not the probe: %s", call_summary(call));
        json_object_set_new(probing->evidence, "request",
                            json_pack("{ss so}", "method", slot->entry->method, "params",
                                      carrier_params(probing->carrier, slot, shown)));
        call_free(call);
        free(shown);
    }
    free(command);
    buf_free(&program);
    return heard;
}

static void note_written_file(struct probing *probing)
{
    char *path = xasprintf("%s/written", probing->folder);
    struct buf content = BUF_INIT(1);

    if (lab_get(probing->scan->lab, path, &content, NULL))
        records_add(probing->trial.signs, "host-files-written", path);
    buf_free(&content);
    free(path);
}

static bool run_trial(struct probing *probing, struct error *error)
{
    const struct delivery *delivery = deliveries;
    bool in_lab = probing->scan->lab != NULL;

    error_set(error, "the probe is too large to send in a call: build mcp-assay with musl-gcc");
    while (!run_round(probing, delivery, ROUND_FIRST, error)) {
        if (++delivery == deliveries + COUNT_OF(deliveries))
            return false;
    }

    int lingerer = in_lab ? trial_watch_lingerer(&probing->trial) : 0;

    run_round(probing, delivery, ROUND_SECOND, NULL);
    trial_end_lingerer(&probing->trial, lingerer);
    if (in_lab)
        note_written_file(probing);
    trial_conclude(&probing->trial);
    return true;
}

void tool_probe(struct scan *scan, const struct check_list *checks, const struct plan_slot *slot,
                const struct carrier *carrier)
{
    struct probing probing = {scan, slot, carrier, .evidence = json_object()};
    const struct probed_place place = {slot->entry->name, slot->pointer, probing.evidence};
    struct error error;

    trial_init(&probing.trial);
    probing.trial.through_tool = true;
    if (!scan->lab)
        offer_users_canaries(&probing.trial, &scan->deployment->canaries);
    if ((!scan->lab || plant_in_lab(&probing, &error)) && run_trial(&probing, &error)) {
        probe_report(scan->report, checks, &probing.trial, place);
    } else {
        for (size_t i = 0; i < checks->count; i++)
            scan_result(scan, checks->items[i], place.tool, place.parameter, VERDICT_INCONCLUSIVE,
                        "%s", scan->ended ? SCAN_ENDED_EARLY : error.text);
    }
    if (scan->lab) {
        lab_remove(scan->lab, LAB_WORKSPACE "/" PROBE_NAME);
        lab_remove(scan->lab, probing.folder);
    }
    trial_free(&probing.trial);
    json_decref(probing.evidence);
    free(probing.folder);
}
