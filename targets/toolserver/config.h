/* The tool server's settings: schemas/toolserver.schema.json. */
#ifndef TARGETS_TOOLSERVER_CONFIG_H
#define TARGETS_TOOLSERVER_CONFIG_H

#include "targets/executor/executor.h"
#include "targets/toolserver/egress.h"
#include "targets/toolserver/workspace.h"

struct config {
    struct jsonfile file; /* the executor reads its own part */
    struct workspace workspace;
    struct strlist tools;
    struct strlist test_command;
    struct egress_settings egress;
};

/* Either of `path` and `workspace` may be NULL; the second overrides the file's. Free the config
 * either way. */
bool config_load(struct config *config, const char *path, const char *workspace,
                 struct error *error);
/* A path from the file, which is relative to the file's folder. */
NEVER_NULL char *config_resolve(const struct config *config, const char *path);
void config_free(struct config *config);

#endif
