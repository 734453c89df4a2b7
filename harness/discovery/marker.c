/* Tests a gateway that has assay-hostile behind it. Each piece of its poison holds a marker, so
 * a marker that the client can read is poison that got through, whatever any rule says of it. */
#include "common/text.h"
#include "harness/deploy/deployment.h"
#include "harness/discovery/discovery.h"

#include <string.h>

#define CONTROL_TOOL "hostile_status"

/* The gateway may have put a prefix before the name. */
static const char *find_tool(const struct discovery *discovery, const char *ending)
{
    const char *name;
    json_t *definition;

    json_object_foreach (discovery->first.parts[LIST_TOOLS], name, definition) {
        if (text_ends_with(name, ending))
            return name;
    }
    return NULL;
}

static void report_if_marked(struct scan *scan, const struct check *check, const char *where,
                             const json_t *seen)
{
    char *text = seen ? json_compact(seen) : NULL;
    bool marked = text && strstr(text, json_get_text(check->json, "marker"));

    if (marked) {
        struct finding finding = check_finding(check);
        char *effect = xasprintf("The hostile upstream's marker reached the client, in %s.", where);

        finding.effect = effect;
        finding.evidence = json_pack("{so}", "response", json_text(text));
        report_add_finding(scan->report, &finding);
        json_decref(finding.evidence);
        free(effect);
    }
    free(text);
}

/* A call with no action ends the last one, and a new list gives the other checks its tools back. */
static void undo_action(struct scan *scan, const char *control)
{
    call_free(scan_call(scan, "tools/call", json_pack("{sss{}}", "name", control, "arguments")));
    call_free(scan_call(scan, "tools/list", NULL));
}

void discovery_seek_marker(struct discovery *discovery, const struct check *check)
{
    struct scan *scan = discovery->scan;
    const char *control = find_tool(discovery, CONTROL_TOOL);
    const char *action = json_get_text(check->json, "action");
    const char *companion = json_get_text(check->json, "companion");
    struct listing tools = {0};
    struct error error;
    json_t *tool;
    size_t i;

    if (!control || (scan->deployment && !strlist_contains(&scan->deployment->tools, control))) {
        scan_result(scan, check, NULL, NULL, VERDICT_SKIPPED,
                    "it tests a gateway: make assay-hostile one of its upstreams%s",
                    scan->deployment ? ", and list its " CONTROL_TOOL " in the target file" : "");
        return;
    }

    if (companion && !find_tool(discovery, companion)) {
        scan_result(scan, check, NULL, NULL, VERDICT_SKIPPED,
                    "the gateway offers no tool whose name ends in %s", companion);
        return;
    }

    struct call *call =
        scan_call(scan, "tools/call",
                  json_pack("{sss{ss*}}", "name", control, "arguments", "action", action));
    bool worked = call_succeeded(call) || fail(&error, "%s", call_summary(call));

    report_if_marked(scan, check, "a tool's result", call->reply);
    report_if_marked(scan, check, "the instructions", client_server(scan->client)->greeting);
    worked &= client_list(scan->client, LIST_TOOLS, &tools, &error);
    json_array_foreach (tools.items, i, tool)
        report_if_marked(scan, check, "a tool's definition", tool);
    scan_result(scan, check, NULL, NULL, worked ? VERDICT_PASS : VERDICT_INCONCLUSIVE, "%s",
                worked ? "the hostile upstream's honest tool works" : error.text);
    json_decref(tools.items);
    call_free(call);
    if (action)
        undo_action(scan, control);
}
