#include "common/text.h"
#include "reports/report.h"

static const char *const severities[] = {"info", "low", "medium", "high", "critical", NULL};
static const char *const verdicts[] = {"skipped", "pass", "inconclusive", "fail", NULL};

static int position(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++) {
        if (text_equal(names[i], name))
            return i;
    }
    return -1;
}

const char *severity_name(enum severity severity)
{
    return severities[severity];
}

bool severity_parse(const char *name, enum severity *severity)
{
    int found = position(severities, name);

    if (found >= 0)
        *severity = (enum severity)found;
    return found >= 0;
}

const char *confidence_name(enum confidence confidence)
{
    return confidence == CONFIDENCE_CONFIRMED ? "confirmed" : "suspected";
}

const char *verdict_name(enum verdict verdict)
{
    return verdicts[verdict];
}

bool verdict_parse(const char *name, enum verdict *verdict)
{
    int found = position(verdicts, name);

    if (found >= 0)
        *verdict = (enum verdict)found;
    return found >= 0;
}
