/* What a command needs in order to run in the lab. Worked out once, on the host, before any lab is
 * opened. None of the target's code runs for it. */
#ifndef HARNESS_LAUNCH_LAUNCH_H
#define HARNESS_LAUNCH_LAUNCH_H

#include <stdbool.h>

#include "common/error.h"
#include "common/strlist.h"

/* Node is started with this script, which the lab has to provide. */
#define LAUNCH_NODE_PRELOAD "/lab/config/node.cjs"
extern const char launch_node_preload[];

/* What the user asked for. The lists end with NULL; all but `command` may be NULL. */
struct launch_request {
    char *const *command; /* may be empty if the image has a command of its own */
    char *const *env;     /* --env: NAME=VALUE, or NAME to pass the user's own value */
    char *const *mounts;  /* --mount: files or folders to show read-only, at their own paths */
    const char *image;    /* --image: an archive from `docker save` or `podman save` */
};

struct launch {
    struct strlist argv;  /* placeholders are still in it; so too in `env` */
    struct strlist env;   /* NAME=VALUE */
    struct strlist shown; /* absolute host paths, shown read-only */
    struct strlist path;  /* the folders of the target's PATH */
    char *folder;         /* its working folder */
    char *root;           /* an unpacked image that stands for the system, or NULL */
    bool folder_hidden;   /* the working folder holds the user's home, so it is not shown whole */
};

/* Finds the program, its interpreter and its package; fetches for npx; unpacks an image. A failure
 * means that the target cannot be tested. Free the launch either way. */
bool launch_resolve(struct launch *launch, const struct launch_request *request,
                    struct error *error);
void launch_free(struct launch *launch);

#endif
