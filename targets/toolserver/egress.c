#include "targets/toolserver/egress.h"

#include "common/file.h"
#include "common/process.h"
#include "targets/egress/allowlist.h"
#include "targets/toolserver/tool.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static bool check_hosts(const char *tool, const json_t *patterns, struct error *error)
{
    if (!tool_find(tool))
        return fail(error, "there is no tool \"%s\"", tool);
    if (!json_is_array(patterns))
        return fail(error, "the hosts of %s must be a list", tool);
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        const char *pattern = json_string_value(json_array_get(patterns, i));

        if (!(pattern ? host_pattern_check(pattern, error) : fail(error, "a host must be text")))
            return false;
    }
    return true;
}

bool egress_configure(struct config *config, struct error *error)
{
    struct egress_settings *settings = &config->egress;
    const char *program = NULL, *proxy_config = NULL, *tool;
    const struct field fields[] = {
        {"hosts", FIELD_OBJECT, &settings->hosts, .required = true},
        {"config", FIELD_TEXT, &proxy_config},
        {"program", FIELD_TEXT, &program},
        {0},
    };
    struct error cause;
    json_t *patterns;

    if (!json_object_get(config->file.root, "egress"))
        return true;
    if (!jsonfile_read(&config->file, "/egress", fields, error))
        return false;
    json_object_foreach (settings->hosts, tool, patterns) {
        if (!check_hosts(tool, patterns, &cause))
            return jsonfile_fail(&config->file, "/egress/hosts", error, "%s", cause.text);
    }

    char *program_path =
        program ? config_resolve(config, program) : process_sibling("assay-egress");
    char *config_path = proxy_config ? config_resolve(config, proxy_config) : NULL;

    settings->has_credentials = config_path != NULL;
    settings->proxy = egress_start(program_path, config_path, &cause);
    free(config_path);
    free(program_path);
    return settings->proxy || jsonfile_fail(&config->file, "/egress", error, "%s", cause.text);
}

void egress_hosts(const struct egress_settings *settings, const char *tool, struct strlist *hosts)
{
    const json_t *patterns = json_object_get(settings->hosts, tool);

    for (size_t i = 0; i < json_array_size(patterns); i++)
        strlist_add(hosts, json_string_value(json_array_get(patterns, i)));
}

/* The socket's file is unlinked at once, and is then reached through `*file` alone. So no other
 * process can use the grant, and nothing is left behind if this one is killed. */
static int listen_unlinked(int *file, struct error *error)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    char *folder = file_temp_folder("assay-egress", error);

    if (!folder)
        return -1;

    int parent = open(folder, O_PATH | O_CLOEXEC);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    snprintf(name.sun_path, sizeof(name.sun_path), "/proc/self/fd/%d/socket", parent);
    if (bind(listener, (struct sockaddr *)&name, sizeof(name)) != 0 ||
        listen(listener, SOMAXCONN) != 0 || (*file = open(name.sun_path, O_PATH | O_CLOEXEC)) < 0) {
        error_set_errno(error, "cannot make a socket for the egress proxy in %s", folder);
        fd_close(&listener);
    }
    fd_close(&parent);
    file_remove_tree(folder);
    free(folder);
    return listener;
}

bool egress_lease_take(struct egress_lease *lease, const struct egress_settings *settings,
                       struct execution *execution, struct error *error)
{
    struct sandbox_egress *policy = &execution->policy.egress;
    int listener = listen_unlinked(&lease->socket_file, error);

    if (listener < 0)
        return false;
    lease->grant = egress_grant(settings->proxy, listener, policy->hosts.items, error);
    close(listener);
    if (!lease->grant) {
        close(lease->socket_file);
        return false;
    }
    policy->socket = xasprintf("/proc/self/fd/%d", lease->socket_file);
    policy->ca_pem = xstrdup(egress_ca(settings->proxy));
    policy->needs_credential = settings->has_credentials;
    return true;
}

void egress_lease_end(struct egress_lease *lease, struct execution *execution)
{
    struct egress_usage usage = {0};

    if (!lease->grant)
        return;
    egress_revoke(lease->grant, &usage);
    lease->grant = NULL;
    close(lease->socket_file);
    strlist_extend(&execution->egress_hosts, usage.contacted.items);
    for (size_t i = 0; i < usage.refused.count; i++)
        execution_flag(execution, "refused-egress", usage.refused.items[i]);
    strlist_free(&usage.contacted);
    strlist_free(&usage.refused);
}
