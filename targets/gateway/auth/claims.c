#include "targets/gateway/auth/claims.h"

#include "common/text.h"
#include "targets/gateway/wire.h"

#include <string.h>

bool claims_signature_valid(const struct jwt *jwt, const struct keys *keys)
{
    const char *id = wire_text(jwt->header, "kid");

    if (!text_equal(wire_text(jwt->header, "alg"), keys->algorithm->name))
        return false;
    for (size_t i = 0; i < keys->count; i++)
        if ((!id || !keys->list[i].id || text_equal(id, keys->list[i].id)) &&
            jwt_signed_by(jwt, keys->algorithm, keys->list[i].key))
            return true;
    return false;
}

static bool is_exactly(const json_t *value, const char *text)
{
    return json_string_length(value) == strlen(text) && text_equal(json_string_value(value), text);
}

bool claims_from_issuer(const json_t *claims, const struct jwt_config *config)
{
    return is_exactly(json_object_get(claims, "iss"), config->issuer);
}

bool claims_for_audience(const json_t *claims, const struct jwt_config *config)
{
    const json_t *audience = json_object_get(claims, "aud");

    for (size_t i = 0; i < json_array_size(audience); i++)
        if (is_exactly(json_array_get(audience, i), config->audience))
            return true;
    return is_exactly(audience, config->audience);
}

bool claims_in_time(const json_t *claims, const struct jwt_config *config, int64_t unix_seconds)
{
    const json_t *expires = json_object_get(claims, "exp");
    const json_t *starts = json_object_get(claims, "nbf");

    return json_is_number(expires) &&
           (double)(unix_seconds - config->leeway_seconds) < json_number_value(expires) &&
           (!starts || (json_is_number(starts) && (double)(unix_seconds + config->leeway_seconds) >=
                                                      json_number_value(starts)));
}
