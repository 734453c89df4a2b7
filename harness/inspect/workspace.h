/* The class workspace-trust: checks of the driver "config", matched against a config's facts. */
#ifndef HARNESS_INSPECT_WORKSPACE_H
#define HARNESS_INSPECT_WORKSPACE_H

#include "harness/checks/check.h"
#include "harness/inspect/config.h"

bool workspace_check_load(struct check *check, struct jsonfile *file, struct error *error);
void workspace_check_unload(void *compiled);

/* `in_project` says that the file comes with a repository. A finding quotes only the first group
 * of its pattern, and whatever a second group matches is redacted from the whole report. */
void workspace_check_run(const struct check *check, const struct client_config *config,
                         struct jsonfile *file, bool in_project, struct report *report);

#endif
