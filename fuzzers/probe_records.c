/* The probe's records, within whatever else a sandbox prints.
 * Parser: harness/probe/records.c */
#include "fuzzers/fuzz.h"
#include "harness/probe/records.h"
#include "reports/row.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *records = json_object();
    const char *key;
    json_t *values;

    records_parse(records, "tag", (const char *)data, size);
    FUZZ_PROPERTY(json_object_size(records) <= RECORD_KEYS_MAX, 770, "records are bounded");
    json_object_foreach (records, key, values) {
        FUZZ_PROPERTY(records_first(records, key) && json_array_size(values) <= RECORD_VALUES_MAX,
                      770, "records are bounded");
        EACH_ITEM (value, values) {
            char *printed = xasprintf("[[tag %s=%s]]", key, json_string_value(value));

            FUZZ_PROPERTY(memmem(data, size, printed, strlen(printed)), 345,
                          "a record was printed whole, with this run's tag");
            free(printed);
        }
    }
    json_decref(records);
    return 0;
}
