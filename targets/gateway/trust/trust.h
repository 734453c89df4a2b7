/* How far the gateway trusts what an upstream says: pinned definitions, and screening for poison.
 * Each function appends words for the audit log to `flags`. */
#ifndef TARGETS_GATEWAY_TRUST_TRUST_H
#define TARGETS_GATEWAY_TRUST_TRUST_H

#include "common/jsonfile.h"

struct trust;

/* Reads the config's "trust", which may be absent. `config` is NULL for the defaults, and must
 * outlive the result. File names are relative to the config file. */
struct trust *trust_open(struct jsonfile *config, struct error *error);
void trust_close(struct trust *trust);

/* `kind` is the key of its list, such as "tools". May edit the definition, whose name has no prefix
 * yet. False means that it is neither listed nor called. */
bool trust_definition(struct trust *trust, const char *upstream, const char *kind,
                      json_t *definition, json_t *flags);
/* May edit the string. False means that it is left out. */
bool trust_instructions(struct trust *trust, const char *upstream, json_t *string, json_t *flags);
/* May edit the result. False means that it is refused. Allocates nothing for a clean one. */
bool trust_result(struct trust *trust, const char *upstream, json_t *result, json_t *flags);

/* `assay-gateway pins`; argv[0] is "pins". Returns the exit code. */
int trust_command(int argc, char **argv);

#endif
