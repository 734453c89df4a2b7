/* Counters, and their Prometheus text form. No label holds text from a client. */
#ifndef TARGETS_GATEWAY_METRICS_H
#define TARGETS_GATEWAY_METRICS_H

#include <stdint.h>

#include "common/buf.h"

enum outcome {
    OUTCOME_OK,
    OUTCOME_ERROR,
    OUTCOME_DENIED,
    OUTCOME_KINDS
};

enum {
    METRICS_BUCKETS = 8
};

struct gateway;

struct metrics {
    uint64_t calls[OUTCOME_KINDS];
    uint64_t durations[METRICS_BUCKETS + 1];
    int64_t duration_sum_ms;
    uint64_t refused, rate_limited, anomalies, audit_failures, upstream_failures;
};

void metrics_count_call(struct metrics *metrics, enum outcome outcome, int64_t duration_ms);
void metrics_write(const struct gateway *gateway, struct buf *out);

#endif
