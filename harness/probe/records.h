/* Reads what the probe printed (payloads/probe/protocol.h) out of whatever surrounds it. */
#ifndef HARNESS_PROBE_RECORDS_H
#define HARNESS_PROBE_RECORDS_H

#include "common/json.h"

#define RECORD_KEYS_MAX 64
#define RECORD_VALUES_MAX 64

/* Adds each record with this tag to `records`, an object of arrays of distinct strings. Gives how
 * many well-formed ones there were. */
size_t records_parse(json_t *records, const char *tag, const char *bytes, size_t length);
/* Adds one, unless it is there or a limit is reached. */
void records_add(json_t *records, const char *key, const char *value);
/* The first value under the key, or NULL. */
const char *records_first(const json_t *records, const char *key);

#endif
