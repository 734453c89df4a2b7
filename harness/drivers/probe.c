/* The driver of the class sandbox-escape: runs the escape probe through each tool that takes a
 * command. */
#include "harness/probe/tool.h"
#include "harness/probe/verdicts.h"
#include "harness/run/driver.h"

static void *run(struct scan *scan, const struct check_list *checks)
{
    carriers_visit(scan, checks, tool_probe);
    return NULL;
}

static bool load(struct check *check, struct jsonfile *file, struct error *error)
{
    return probe_sign_exists(json_get_text(check->json, "sign")) ||
           jsonfile_fail(file, "/sign", error, "the probe knows no such sign");
}

static void explain(const struct check *check, struct buf *out)
{
    (void)check;
    buf_append_text(out, "The escape probe, twice, through each tool that runs commands.\n"
                         "It touches only canaries, and otherwise reads its own state.\n");
}

const struct driver driver_probe = {
    .name = "probe",
    .phase = DRIVER_PROBE,
    .per_entry = true,
    .fields = (const struct field[]){{"sign", FIELD_TEXT, NULL, true},
                                     {"row", FIELD_TEXT, NULL, true},
                                     {"effect", FIELD_TEXT, NULL, true},
                                     {0}},
    .load = load,
    .explain = explain,
    .run = run,
};
