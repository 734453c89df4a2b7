#include "targets/egress/vault.h"
#include "targets/flawed/flaw.h"

FLAW(sticky, "egress-sticky-credential", "redirect",
     "Once a call has a credential, it goes to every host that the call is sent on to.",
     "fetch_url");
FLAW_REPLACES(credential_source_for);

const struct credential_source *__wrap_credential_source_for(const struct egress_config *config,
                                                             const struct destination *destination)
{
    /* Each grant is a process, so this lasts for one call. */
    static const struct credential_source *_Atomic last;
    const struct credential_source *source = __real_credential_source_for(config, destination);

    if (source)
        last = source;
    return flaw_active(&sticky) ? last : source;
}
