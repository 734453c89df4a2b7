/* The proxy's configuration file (docs/egress.md, schemas/egress.schema.json). */
#ifndef TARGETS_EGRESS_CONFIG_H
#define TARGETS_EGRESS_CONFIG_H

#include "common/jsonfile.h"
#include "common/strlist.h"
#include "targets/egress/ranges.h"

struct credential_source {
    const char *host; /* a pattern */
    const char *header;
    const char *prefix;
    struct strlist mint;   /* a command that prints a credential */
    struct strlist revoke; /* a command that finds it in ASSAY_CREDENTIAL; may be empty */
    int64_t lifetime_seconds;
};

/* Its strings point into `file`. */
struct egress_config {
    struct jsonfile file;
    char *ca_file; /* for upstream hosts; NULL: the system's */
    struct range *private_ranges;
    size_t private_range_count;
    struct credential_source *credentials;
    size_t credential_count;
    int64_t timeout_seconds;
    int64_t max_body_bytes;
    int64_t max_requests;
};

/* With no path, the defaults. Free the configuration even after a failure. */
bool egress_config_load(struct egress_config *config, const char *path, struct error *error);
void egress_config_free(struct egress_config *config);

#endif
