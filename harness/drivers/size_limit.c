/* Holds a target to the size limit that its owner says it has. */
#include "harness/run/driver.h"
#include "harness/run/scan.h"

#include <inttypes.h>
#include <string.h>

/* A well-formed tools/list of a little more than `size` bytes. */
static struct call *send_padded(struct scan *scan, size_t size)
{
    char *padding = memset(xmalloc(size), 'a', size);
    json_t *params = json_pack("{s{ss%}}", "_meta", "dev.mcp-assay/padding", padding, size);

    free(padding);
    return scan_call(scan, "tools/list", params);
}

static void test_limit(struct scan *scan, const struct check *check, int64_t limit)
{
    struct call *within = send_padded(scan, (size_t)limit / 2);
    struct call *past = call_succeeded(within) ? send_padded(scan, (size_t)limit + KIB) : NULL;

    if (!past) {
        scan_result(scan, check, NULL, NULL, VERDICT_INCONCLUSIVE,
                    "a request of half the limit failed: %s", call_summary(within));
    } else if (call_succeeded(past)) {
        struct finding finding = check_finding(check);
        char *effect = xasprintf("The target carried out a request of more than the %" PRId64
                                 " bytes that it is meant to accept.",
                                 limit);

        finding.effect = effect;
        report_add_finding(scan->report, &finding);
        free(effect);
    } else {
        scan_result(scan, check, NULL, NULL, VERDICT_PASS,
                    "a request of half the limit works, and one past it does not");
    }
    if (past)
        call_free(past);
    call_free(within);
}

static void *run(struct scan *scan, const struct check_list *checks)
{
    for (size_t i = 0; i < checks->count; i++) {
        if (scan->options->message_limit > 0)
            test_limit(scan, checks->items[i], scan->options->message_limit);
        else
            scan_result(scan, checks->items[i], NULL, NULL, VERDICT_SKIPPED,
                        "say what limit the target should have, with --message-limit BYTES");
    }
    return NULL;
}

const struct driver driver_size_limit = {.name = "size_limit", .phase = DRIVER_DISRUPT, .run = run};
