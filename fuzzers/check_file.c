/* Check files, which users share. Whatever loads has a safe id, can be explained, and keeps every
 * check that may crash a target away from deployments that did not ask for it.
 *
 * Parser: harness/checks/check.c */
#include "common/text.h"
#include "fuzzers/fuzz.h"
#include "harness/checks/check.h"
#include "harness/run/driver.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct check *check = check_parse("fuzzed.json", (const char *)data, size, &error);
    struct buf explanation = BUF_INIT(MIB);

    if (!check) {
        FUZZ_PROPERTY(text_starts_with(error.text, "fuzzed.json"), 755, "a refusal names the file");
        return 0;
    }
    FUZZ_PROPERTY(!check->id[strspn(check->id, "abcdefghijklmnopqrstuvwxyz0123456789-/")], 150,
                  "an accepted id is safe to print and to match");
    FUZZ_PROPERTY(!text_equal(check->driver->name, "malformed") || check->needs & NEED_DISRUPTION,
                  284, "a check that may crash its target needs leave to");
    FUZZ_PROPERTY(*check_finding(check).remediation && json_array_size(check_finding(check).cwe),
                  20, "a finding of an accepted check has a fix and a CWE");
    if (check->driver->explain)
        check->driver->explain(check, &explanation);
    buf_free(&explanation);
    check_free(check);
    return 0;
}
