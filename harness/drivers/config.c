/* Checks on client configs. `inspect` and `scan --config` run them; a server alone has none. */
#include "harness/inspect/workspace.h"
#include "harness/run/driver.h"
#include "harness/run/scan.h"

static const struct field fields[] = {
    {"subject", FIELD_TEXT, NULL, true},
    {"patterns", FIELD_TEXTS, NULL, true},
    {"unless", FIELD_TEXTS},
    {"effect", FIELD_TEXT, NULL, true},
    {"outside_project", FIELD_TEXT},
    {0},
};

static void explain(const struct check *check, struct buf *out)
{
    json_t *pattern;
    size_t i;

    buf_printf(out, "Nothing is sent. Each %s of a config is matched against:\n",
               json_get_text(check->json, "subject"));
    json_array_foreach (json_object_get(check->json, "patterns"), i, pattern)
        buf_printf(out, "%s\n", json_string_value(pattern));
}

static void *run(struct scan *scan, const struct check_list *checks)
{
    for (size_t i = 0; i < checks->count; i++)
        scan_result(scan, checks->items[i], NULL, NULL, VERDICT_SKIPPED,
                    "it reads client configs: run `mcp-assay inspect` on them");
    return NULL;
}

const struct driver driver_config = {
    .name = "config",
    .phase = DRIVER_OBSERVE,
    .fields = fields,
    .load = workspace_check_load,
    .unload = workspace_check_unload,
    .explain = explain,
    .run = run,
};
