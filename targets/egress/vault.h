/* The credentials of one grant: minted when first needed, and revoked when it ends. Thread-safe. */
#ifndef TARGETS_EGRESS_VAULT_H
#define TARGETS_EGRESS_VAULT_H

#include "targets/egress/config.h"
#include "targets/egress/destination.h"

struct vault;

/* The source whose credential goes with a request, or NULL. None goes over plain HTTP. */
const struct credential_source *credential_source_for(const struct egress_config *config,
                                                      const struct destination *destination);

NEVER_NULL struct vault *vault_new(void);
/* The credential, which lives as long as the vault; or NULL. */
const char *vault_get(struct vault *vault, const struct credential_source *source,
                      struct error *error);
/* Overwrites every credential that was minted, for hosts that echo what they are sent. */
void vault_mask(struct vault *vault, char *bytes, size_t length);
/* Revokes them all, and mints no more. */
void vault_revoke(struct vault *vault);

#endif
