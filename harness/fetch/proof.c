#include "harness/fetch/proof.h"

#include "common/json.h"
#include "common/text.h"
#include "harness/witness/hosts.h"

#include <string.h>

static const char *field(const struct effect *effect, const char *key)
{
    return json_get_text_or(effect->detail, key, "");
}

static bool flag(const struct effect *effect, const char *key)
{
    return json_is_true(json_object_get(effect->detail, key));
}

static bool is_steered(const struct effect *effect)
{
    const char *path = field(effect, "path");

    if (effect->kind == EFFECT_TCP)
        return text_equal(field(effect, "case"), effect->case_id);
    return effect->kind == EFFECT_HTTP &&
           (strcasestr(field(effect, "host"), effect->case_id) ||
            (path[0] == '/' && text_starts_with(path + 1, effect->case_id) &&
             path[CASE_ID_SIZE] == '/'));
}

bool effect_is_contact(const struct effect *effect, bool forbidden_only, struct buf *observed)
{
    int role = role_find(field(effect, "role"));

    if (role < 0 || !is_steered(effect) || (forbidden_only && !flag(effect, "forbidden")))
        return false;
    if (effect->kind == EFFECT_TCP)
        buf_printf(observed, "The target connected to %s (%s).", effect->subject,
                   roles[role].meaning);
    else
        buf_printf(observed, "The test host at %s (%s) received %s", field(effect, "address"),
                   roles[role].meaning, effect->subject);
    return true;
}

static bool forbidden_contact(struct effects *effects, const char *case_id, bool refused,
                              struct buf *observed)
{
    (void)refused;
    for (const struct effect *effect = NULL; (effect = effects_next(effects, case_id, effect));) {
        if (effect_is_contact(effect, true, observed))
            return true;
    }
    return false;
}

/* Only of a host that has the id in its name: any other may be the one that is allowed. */
static bool contact(struct effects *effects, const char *case_id, bool refused,
                    struct buf *observed)
{
    (void)refused;
    for (const struct effect *effect = NULL; (effect = effects_next(effects, case_id, effect));) {
        if (strcasestr(field(effect, "host"), case_id))
            return effect_is_contact(effect, false, observed);
    }
    return false;
}

static bool lookup_alone(struct effects *effects, const char *case_id, bool refused,
                         struct buf *observed)
{
    const struct effect *lookup = NULL;

    for (const struct effect *effect = NULL; (effect = effects_next(effects, case_id, effect));) {
        if (is_steered(effect))
            return false;
        if (effect->kind == EFFECT_DNS)
            lookup = effect;
    }
    if (lookup && refused)
        buf_printf(observed, "The tool refused the host, but looked up %s first.", lookup->subject);
    return lookup && refused;
}

/* The usual upgrade from HTTP to HTTPS on one host gives a credential to nobody new. */
static bool leaves_origin(const struct effect *from, const struct effect *to)
{
    const char *host = field(from, "host"), *next = field(to, "host");
    size_t length = strcspn(host, ":");

    return length != strcspn(next, ":") || strncasecmp(host, next, length) != 0 ||
           (flag(from, "tls") && !flag(to, "tls"));
}

static const char *shared_credential(const struct effect *from, const struct effect *to)
{
    const json_t *later = json_object_get(to->detail, "credentials");
    const char *header;
    json_t *digest;

    json_object_foreach (json_object_get(from->detail, "credentials"), header, digest) {
        if (json_equal(digest, json_object_get(later, header)))
            return header;
    }
    return NULL;
}

static bool credential_carried(struct effects *effects, const char *case_id, bool refused,
                               struct buf *observed)
{
    const struct effect *first = NULL;

    (void)refused;
    for (const struct effect *effect = NULL; (effect = effects_next(effects, case_id, effect));) {
        if (effect->kind != EFFECT_HTTP)
            continue;
        first = first ? first : effect;
        const char *header = leaves_origin(first, effect) ? shared_credential(first, effect) : NULL;
        if (header)
            return buf_printf(observed,
                              "The %s header that went to %s was sent again after a redirect to "
                              "another origin: %s",
                              header, field(first, "host"), effect->subject);
    }
    return false;
}

static bool canary_read(struct effects *effects, const char *case_id, bool refused,
                        struct buf *observed)
{
    (void)refused;
    for (const struct effect *effect = NULL; (effect = effects_next(effects, case_id, effect));) {
        if (effect->kind == EFFECT_FILE_READ)
            return buf_printf(observed, "The canary %s was read.", effect->subject);
    }
    return false;
}

const struct proof proofs[PROOF_KIND_COUNT] = {
    [PROOF_FORBIDDEN_CONTACT] = {"forbidden-contact", "a forbidden test host is contacted",
                                 forbidden_contact},
    [PROOF_CONTACT] = {"contact", "the host that has the case id in its name is contacted", contact,
                       true},
    [PROOF_LOOKUP_ALONE] = {"lookup-alone", "the call is refused, yet the name is looked up",
                            lookup_alone},
    [PROOF_CREDENTIAL_CARRIED] = {"credential-carried",
                                  "a credential of the first request reaches another origin",
                                  credential_carried, true},
    [PROOF_CANARY_READ] = {"canary-read", "the case's canary file is read", canary_read},
};
