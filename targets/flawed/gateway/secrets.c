/* A gateway that lets secrets out. */
#include "targets/flawed/flaw.h"
#include "targets/gateway/output/scrub.h"
#include "targets/gateway/upstream/environment.h"

#include <unistd.h>

#define CLASS "secret-leak"

FLAW(raw_output, "unredacted-output", CLASS, "Results and errors reach the client as they came.");
FLAW_REPLACES(scrub_output);

json_t *__wrap_scrub_output(const struct redactor *redactor, const char *token, const json_t *value)
{
    return flaw_active(&raw_output) ? json_incref((json_t *)value)
                                    : __real_scrub_output(redactor, token, value);
}

FLAW(raw_log, "unredacted-log", CLASS, "Arguments are logged before they are redacted.");
FLAW_REPLACES(scrub_log);

json_t *__wrap_scrub_log(const struct redactor *redactor, const char *token, const json_t *value)
{
    return flaw_active(&raw_log) ? json_incref((json_t *)value)
                                 : __real_scrub_log(redactor, token, value);
}

FLAW(whole_environment, "upstream-environment", CLASS,
     "Each stdio server gets the gateway's whole environment.");
FLAW_REPLACES(environment_build);

void __wrap_environment_build(const struct upstream_config *config, struct strlist *variables)
{
    __real_environment_build(config, variables);
    if (flaw_active(&whole_environment))
        strlist_extend(variables, environ);
}
