/* What makes a JWT acceptable. */
#ifndef TARGETS_GATEWAY_AUTH_CLAIMS_H
#define TARGETS_GATEWAY_AUTH_CLAIMS_H

#include "targets/gateway/auth/keys.h"
#include "targets/gateway/config/config.h"

/* The configured algorithm decides how the signature is checked, never the token's header. */
bool claims_signature_valid(const struct jwt *jwt, const struct keys *keys);
bool claims_from_issuer(const json_t *claims, const struct jwt_config *config);
bool claims_for_audience(const json_t *claims, const struct jwt_config *config);
bool claims_in_time(const json_t *claims, const struct jwt_config *config, int64_t unix_seconds);

#endif
