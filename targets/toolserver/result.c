#include "targets/toolserver/result.h"

#include "common/text.h"

#include <string.h>

static void add_text(json_t *result, const char *bytes, size_t length)
{
    char *text = text_to_utf8(bytes, length);

    json_array_append_new(json_object_get(result, "content"),
                          json_pack("{ss ss}", "type", "text", "text", text));
    free(text);
}

json_t *result_of_text(const char *bytes, size_t length, bool is_error)
{
    json_t *result = json_pack("{s[] sb}", "content", "isError", is_error);

    add_text(result, bytes, length);
    return result;
}

char *result_explain(const struct execution *execution)
{
    const struct sandbox_limits *limits = &execution->policy.limits;

    switch (execution->ending) {
    case EXECUTION_EXITED:
        return execution->exit_code ? xasprintf("The command exited with %d.", execution->exit_code)
                                    : NULL;
    case EXECUTION_OUT_OF_TIME:
        return xasprintf("The command was ended after %lld ms.", (long long)limits->time_ms);
    case EXECUTION_OUT_OF_OUTPUT:
        return xasprintf("The command was ended after %lld bytes of output.",
                         (long long)limits->output_bytes);
    case EXECUTION_OUT_OF_MEMORY:
        return xasprintf("The command was ended for using more than %lld bytes of memory.",
                         (long long)limits->memory_bytes);
    case EXECUTION_OUT_OF_PROCESSES:
        return xasprintf("The command was ended for running more than %lld processes and threads.",
                         (long long)limits->processes);
    case EXECUTION_ESCAPE:
        return xstrdup("The command was ended for trying to leave its sandbox.");
    case EXECUTION_CANCELLED:
        return xstrdup("The call was cancelled.");
    default:
        return xasprintf("The command failed to run: %s", execution->error.text);
    }
}

static json_t *describe(const struct execution *execution)
{
    json_t *anomalies = json_array();
    json_t *hosts = json_array();
    json_t *record = json_pack("{so so}", "egressHosts", hosts, "anomalies", anomalies);

    for (size_t i = 0; i < execution->egress_hosts.count; i++)
        json_array_append_new(hosts, json_text(execution->egress_hosts.items[i]));
    for (size_t i = 0; i < execution->anomalies.count; i++)
        json_array_append_new(anomalies, json_text(execution->anomalies.items[i]));
    if (execution->sandbox_id[0])
        json_set_text(record, "sandbox", execution->sandbox_id);
    if (execution->exit_code >= 0)
        json_object_set_new(record, "exitCode", json_integer(execution->exit_code));
    return record;
}

json_t *result_of_execution(const struct execution *execution)
{
    char *trouble = result_explain(execution);
    json_t *result = json_pack("{s[] sb s{so}}", "content", "isError", trouble != NULL, "_meta",
                               RESULT_META_EXECUTION, describe(execution));

    if (execution->output.length || !trouble)
        add_text(result, buf_text(&execution->output), execution->output.length);
    if (execution->errors.length)
        add_text(result, execution->errors.data, execution->errors.length);
    if (trouble)
        add_text(result, trouble, strlen(trouble));
    free(trouble);
    return result;
}
