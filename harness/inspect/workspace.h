/* The class workspace-trust: checks of the driver "config", matched against a config's facts. */
#ifndef HARNESS_INSPECT_WORKSPACE_H
#define HARNESS_INSPECT_WORKSPACE_H

#include "harness/checks/check.h"
#include "harness/inspect/config.h"

bool workspace_check_load(struct check *check, struct jsonfile *file, struct error *error);
void workspace_check_unload(void *compiled);
bool workspace_is_check(const struct check *check);

/* `in_project` says that the file comes with a repository. A finding quotes nothing of it but
 * the first group of the pattern that matched. */
void workspace_check_run(const struct check *check, const struct client_config *config,
                         struct jsonfile *file, bool in_project, struct report *report);
/* A second group marks a secret. For a report that may get the config's text by other ways. */
void workspace_check_redact(const struct check *check, const struct client_config *config,
                            struct report *report);

#endif
