#include "harness/run/errand.h"

#include "common/exit_code.h"
#include "common/text.h"
#include "harness/cli/progress.h"
#include "harness/deploy/deployment.h"
#include "harness/run/jobs.h"
#include "harness/run/state.h"
#include "reports/row.h"

#include <inttypes.h>

int errand_run(const struct scan_options *options)
{
    struct scan_options alone = *options;
    int code = EXIT_CLEAN;

    alone.jobs = 1;
    struct report *report = scan_run(&alone);
    json_t *document = report_to_json(report);
    EACH_ROW (failure, document, "errors") {
        complain("%s", row_text(failure, "message"));
        code = EXIT_UNTESTED;
    }
    json_decref(document);
    report_free(report);
    return code;
}

static void print_list(const char *label, const struct strlist *items)
{
    char *joined = strlist_join(items, ", ");
    progress_print("%s%s", label, items->count ? joined : "none");
    free(joined);
}

static void print_scope(const struct scan *scan)
{
    const struct deployment *deployment = scan->deployment;
    const struct pacing *pacing = &deployment->pacing;
    struct strlist absent = {0};
    struct strlist spared = {0};

    EACH_ITEM (tool, scan->lists[LIST_TOOLS].items) {
        if (!deployment_allows(deployment, "tools/call", tool))
            strlist_add(&spared, json_get_text_or(tool, "name", ""));
    }
    deployment_find_absent(deployment, scan->lists[LIST_TOOLS].items, &absent);
    print_list("May contact: ", &deployment->origins);
    progress_print("Stops after %" PRId64 " requests or %" PRId64 " seconds", pacing->max_requests,
                   pacing->max_seconds);
    if (pacing->rate > 0)
        progress_print("Sends at most %" PRId64 " requests a second", pacing->rate);
    print_list("Never called: ", &spared);
    if (absent.count > 0)
        print_list("Listed in the file, but not offered: ", &absent);
    strlist_free(&absent);
    strlist_free(&spared);
}

static void print_entries(const struct plan *plan)
{
    progress_print("Would be called, with payloads in these parameters:%s",
                   plan->entry_count ? "" : " nothing");
    for (size_t i = 0; i < plan->entry_count; i++) {
        const struct plan_entry *entry = plan->entries[i];
        struct strlist pointers = {0};
        for (size_t j = 0; j < entry->slot_count; j++) {
            if (!entry->slots[j].repeat)
                strlist_add(&pointers, entry->slots[j].pointer);
        }
        char *label = xasprintf("  %s %s: ", entry->method, entry->name);
        print_list(label, &pointers);
        free(label);
        strlist_free(&pointers);
    }
}

static void print_checks(const struct scan *scan)
{
    const struct check_list *checks = scan->options->checks;

    progress_print("Checks (`mcp-assay explain CHECK` shows the payloads):");
    for (size_t i = 0; i < checks->count; i++) {
        const char *unmet = scan_unmet_need(scan, checks->items[i]);
        progress_print("  %s%s%s", checks->items[i]->id, unmet ? " is skipped: " : "",
                       unmet ? unmet : "");
    }
}

void errand_print_plan(struct scan *scan)
{
    if (scan->deployment)
        print_scope(scan);
    print_entries(scan_plan(scan));
    print_checks(scan);
    progress_print("This was a dry run: no tool was called.");
}
