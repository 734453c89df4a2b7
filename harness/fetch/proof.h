/* What the effects of one case prove. A request counts only if the case's id is in its host or
 * starts its path: a target that passes a payload on to its own back end as data proves nothing. */
#ifndef HARNESS_FETCH_PROOF_H
#define HARNESS_FETCH_PROOF_H

#include "common/buf.h"
#include "harness/witness/effects.h"

struct proof {
    const char *name;
    const char *meaning;
    /* `refused` tells whether the call ended in an error. Appends a sentence if it finds proof. */
    bool (*holds)(struct effects *effects, const char *case_id, bool refused, struct buf *observed);
    bool on_every_site; /* it depends on which allowed host a payload starts from */
};

enum proof_kind {
    PROOF_FORBIDDEN_CONTACT,
    PROOF_CONTACT,
    PROOF_LOOKUP_ALONE,
    PROOF_CREDENTIAL_CARRIED,
    PROOF_CANARY_READ,
    PROOF_KIND_COUNT,
};

extern const struct proof proofs[PROOF_KIND_COUNT];

/* Whether the payload steered this request or connection. If so, appends a sentence on it. */
bool effect_is_contact(const struct effect *effect, bool forbidden_only, struct buf *observed);

#endif
