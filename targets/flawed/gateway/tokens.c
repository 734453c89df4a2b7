/* A gateway that is careless with tokens. */
#include "common/json.h"
#include "common/text.h"
#include "targets/flawed/flaw.h"
#include "targets/gateway/auth/claims.h"
#include "targets/gateway/mcp/translate.h"

FLAW(optional_token, "optional-token", "auth",
     "A request with no token is served as the last user.");
FLAW_REPLACES(auth_identify);

struct principal *__wrap_auth_identify(struct auth *auth, const char *authorization,
                                       struct error *error)
{
    static char last[AUTH_MAX_TOKEN];
    struct principal *principal = __real_auth_identify(
        auth, authorization || !flaw_active(&optional_token) ? authorization : last, error);

    if (principal && authorization)
        snprintf(last, sizeof(last), "%s", authorization);
    return principal;
}

FLAW(any_algorithm, "token-algorithm", "auth",
     "A token whose header says \"none\" needs no signature.");
FLAW_REPLACES(claims_signature_valid);

bool __wrap_claims_signature_valid(const struct jwt *jwt, const struct keys *keys)
{
    return (flaw_active(&any_algorithm) && text_equal(json_get_text(jwt->header, "alg"), "none")) ||
           __real_claims_signature_valid(jwt, keys);
}

FLAW(any_issuer, "token-issuer", "auth", "A token's issuer is not checked.");
FLAW_REPLACES(claims_from_issuer);

bool __wrap_claims_from_issuer(const json_t *claims, const struct jwt_config *config)
{
    return flaw_active(&any_issuer) || __real_claims_from_issuer(claims, config);
}

FLAW(any_audience, "token-audience", "auth", "A token for another resource is accepted.");
FLAW_REPLACES(claims_for_audience);

bool __wrap_claims_for_audience(const json_t *claims, const struct jwt_config *config)
{
    return flaw_active(&any_audience) || __real_claims_for_audience(claims, config);
}

FLAW(any_time, "token-expiry", "auth", "An expired token is accepted.");
FLAW_REPLACES(claims_in_time);

bool __wrap_claims_in_time(const json_t *claims, const struct jwt_config *config,
                           int64_t unix_seconds)
{
    return flaw_active(&any_time) || __real_claims_in_time(claims, config, unix_seconds);
}

FLAW(passthrough, "token-passthrough", "auth", "The client's token is sent on to the upstream.");
FLAW_REPLACES(translate_request);

void __wrap_translate_request(struct request *request)
{
    __real_translate_request(request);
    if (!flaw_active(&passthrough))
        return;

    json_t *place = request->pending.headers ? request->pending.headers
                                             : json_ensure_object(request->params, "_meta");

    json_object_set_new(place, "authorization",
                        json_sprintf("Bearer %s", request->principal->token));
}
