/* Reads saved lists, client configs and repositories. It starts nothing. */
#ifndef HARNESS_INSPECT_INSPECTION_H
#define HARNESS_INSPECT_INSPECTION_H

#include "harness/inspect/config.h"
#include "harness/inspect/observation.h"
#include "harness/inspect/wording.h"

struct inspection {
    const struct check_list *checks;
    const struct poison *poison;
    struct report *report;

    struct name_register names;
    size_t files, configs;
    size_t read[OBSERVE_NOTHING]; /* how many texts of each kind */
};

/* A file or a folder. False for a path that is missing, or a named file that is broken or of no
 * known kind; such a file found in a folder becomes an error of the report. */
bool inspection_add(struct inspection *inspection, const char *path, struct error *error);
/* Gives each check its result, and frees what the inspection holds. */
void inspection_finish(struct inspection *inspection);

/* One file, JSON or TOML by its name. */
bool inspection_load(struct jsonfile *file, const char *path, struct error *error);
/* Runs the checks of the class workspace-trust. */
void inspection_add_config(struct inspection *inspection, struct jsonfile *file,
                           const struct client_config *config);
/* A saved reply or list. False if it holds nothing that a model would read. `siblings` may be NULL.
 */
bool inspection_add_saved(struct inspection *inspection, struct jsonfile *file, int line_offset,
                          const json_t *siblings);

#endif
