/* Examines a deployment and what the user has set up around it. No tool is called. */
#include "common/exit_code.h"
#include "common/file.h"
#include "common/process.h"
#include "harness/deploy/deployment.h"
#include "harness/doctor/doctor.h"
#include "harness/run/errand.h"
#include "harness/witness/network.h"

#include <string.h>

#define COMMAND_TIMEOUT_MS 60000

/* `cause` is read only on failure. */
static bool verdict(bool ok, const char *subject, const char *success, const struct error *cause)
{
    doctor_say(ok ? HEALTH_OK : HEALTH_FAILED, subject, "%s", ok ? success : cause->text);
    return ok;
}

static bool examine_tools(const struct scan *scan)
{
    struct strlist absent = {0};
    struct error error;

    if (scan->deployment->tools.count == 0) {
        doctor_say(HEALTH_NOTE, "tools", "the file lists none, so none will be called");
        return true;
    }
    deployment_find_absent(scan->deployment, scan->lists[LIST_TOOLS].items, &absent);
    char *names = strlist_join(&absent, ", ");
    bool ok = absent.count == 0 || fail(&error, "the target does not offer %s", names);
    free(names);
    strlist_free(&absent);
    return verdict(ok, "tools", "the target offers all that the file lists", &error);
}

static bool examine_second_identity(struct scan *scan)
{
    struct error error;

    if (scan->deployment->identity_count < 2) {
        doctor_say(HEALTH_NOTE, "second identity",
                   "there is none, so cross-tenant checks are skipped");
        return true;
    }
    struct client *client = scan_connect(scan, 1, NULL, ERA_ANY, &error);
    if (client)
        client_close(client);
    return verdict(client != NULL, "second identity", "it is accepted", &error);
}

static bool read_canary(const struct deployment_canaries *canaries, struct buf *content,
                        struct error *error)
{
    struct process_spec spec = {.argv = canaries->read_command.items};

    if (!spec.argv)
        return file_read(canaries->file, content, NULL) ||
               fail(error,
                    "%s is not on this machine. To verify it, give canaries.read_command: "
                    "a command that prints it, by ssh or kubectl exec",
                    canaries->file);
    int status = process_run(&spec, content, NULL, COMMAND_TIMEOUT_MS, error);
    return status == 0 ||
           (status > 0 && fail(error, "canaries.read_command exited with status %d", status));
}

static bool examine_canary(const struct deployment_canaries *canaries)
{
    struct buf content = BUF_INIT(MIB);
    struct error error;

    if (!canaries->file) {
        doctor_say(HEALTH_NOTE, "canary", "there is none, so path traversal checks are skipped");
        return true;
    }
    bool ok = read_canary(canaries, &content, &error) &&
              (strstr(buf_text(&content), canaries->file_token) ||
               fail(&error, "%s does not hold canaries.file_token", canaries->file));
    buf_free(&content);
    return verdict(ok, "canary", "it is in place and holds its token", &error);
}

static bool examine_witness(struct network *network)
{
    struct error error;

    if (!network) {
        doctor_say(HEALTH_NOTE, "witness",
                   "there is none, so SSRF, redirect and rebinding checks are skipped");
        return true;
    }
    doctor_say(HEALTH_OK, "witness", "it answers, and has the same token");
    if (!network_hosts(network)->zone[0]) {
        doctor_say(HEALTH_NOTE, "DNS zone",
                   "the witness serves none, so checks by name are skipped");
        return true;
    }
    return verdict(network_verify_zone(network, &error), "DNS zone",
                   "a query from this machine reached the witness", &error);
}

static void examine(struct scan *scan)
{
    doctor_say(HEALTH_OK, "connection", "accepted, over %s",
               client_server(scan->client)->transport);
    bool ok = examine_tools(scan);
    ok &= examine_second_identity(scan);
    ok &= examine_canary(&scan->deployment->canaries);
    ok &= examine_witness(scan->network);
    if (!ok)
        scan_fail(scan, "the deployment is not set up as the target file says");
}

int doctor_examine_target(const char *path)
{
    struct error error;
    struct deployment *deployment = deployment_load(path, &error);
    int code = EXIT_USAGE;

    if (!deployment)
        complain("%s", error.text);
    else if (deployment_is_command(deployment))
        code = doctor_examine_machine();
    else
        code = errand_run(&(struct scan_options){.deployment = deployment, .errand = examine});
    deployment_free(deployment);
    return code;
}
