/* A check is one JSON file (docs/checks.md, schemas/check.schema.json): the common keys below,
 * and those of the driver that it names. payloads/CLASS/NAME.json has the id "CLASS/NAME". */
#ifndef HARNESS_CHECKS_CHECK_H
#define HARNESS_CHECKS_CHECK_H

#include "common/jsonfile.h"
#include "reports/report.h"

struct driver;

#define CHECK_FILE_LIMIT MIB

/* The words of "needs". Where one does not hold, the check is skipped with the reason. */
enum check_need {
    NEED_LAB = 1 << 0,        /* "lab": a target that the harness started */
    NEED_STDIO = 1 << 1,      /* "stdio" */
    NEED_HTTP = 1 << 2,       /* "http" */
    NEED_DISRUPTION = 1 << 3, /* "disruption": the lab, or a target file that allows crash checks */
};

/* The word for each bit, from the lowest; ends with NULL. */
extern const char *const check_need_names[];

/* The strings point into `json`. */
struct check {
    const char *id;
    const char *class_name;
    const char *title;       /* names the flaw in a few words */
    const char *description; /* what goes wrong */
    const char *control;     /* the must-allow that has to hold for a pass */
    const char *proof;       /* the observed effect that makes a finding */
    const char *fix;
    const char *cause; /* optional; checks that share it give one finding per parameter */
    int order;         /* optional, default 50; the lowest runs first and names a shared finding */
    enum severity severity;
    json_t *cwe;
    json_t *advisories; /* optional; the ids nearest to this cause */
    unsigned needs;     /* optional */
    const struct driver *driver;
    json_t *json;
    void *compiled; /* the driver's */
};

/* Sorted by class as in the catalogue, then by order and id. */
struct check_list {
    struct check **items;
    size_t count;
};

/* Validates the bytes of one check file. `name` is for errors. */
struct check *check_parse(const char *name, const char *bytes, size_t length, struct error *error);
void check_free(struct check *check);
/* A confirmed finding with the check's id, cause, title, severity, CWE and fix filled in. Set the
 * rest and pass it to report_add_finding(). */
struct finding check_finding(const struct check *check);

/* Loads the built-in checks, and every *.json under each of `folders` (NULL-terminated, or NULL).
 * Errors name the file and the place. */
bool checks_load(struct check_list *checks, char *const *folders, struct error *error);
void checks_free(struct check_list *checks);
const struct check *checks_find(const struct check_list *checks, const char *id);
/* Drops the checks of all other classes. `classes` ends with NULL; if it is empty, all stay. */
void checks_keep_classes(struct check_list *checks, char *const *classes);

#endif
