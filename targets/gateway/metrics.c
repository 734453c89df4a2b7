#include "targets/gateway/metrics.h"

#include "targets/gateway/approval/approval.h"

#include <inttypes.h>

static const int64_t bounds_ms[METRICS_BUCKETS] = {1, 5, 25, 100, 500, 2500, 10000, 60000};

void metrics_count_call(struct metrics *metrics, enum outcome outcome, int64_t duration_ms)
{
    size_t bucket = 0;

    while (bucket < METRICS_BUCKETS && duration_ms > bounds_ms[bucket])
        bucket++;
    metrics->calls[outcome]++;
    metrics->durations[bucket]++;
    metrics->duration_sum_ms += duration_ms;
}

static void describe(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP assay_gateway_%s %s\n# TYPE assay_gateway_%s %s\n", name, help, name,
               type);
}

static void write_calls(const struct metrics *metrics, struct buf *out)
{
    static const char *const outcomes[OUTCOME_KINDS] = {"ok", "error", "denied"};
    const char *duration = "assay_gateway_call_duration_seconds";
    uint64_t count = 0;

    describe(out, "calls_total", "counter", "Calls of tools, prompts and resources.");
    for (size_t i = 0; i < OUTCOME_KINDS; i++)
        buf_printf(out, "assay_gateway_calls_total{outcome=\"%s\"} %" PRIu64 "\n", outcomes[i],
                   metrics->calls[i]);
    describe(out, "call_duration_seconds", "histogram", "From a call's arrival to its result.");
    for (size_t i = 0; i < METRICS_BUCKETS; i++) {
        count += metrics->durations[i];
        buf_printf(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", duration, (double)bounds_ms[i] / 1000,
                   count);
    }
    count += metrics->durations[METRICS_BUCKETS];
    buf_printf(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", duration, count);
    buf_printf(out, "%s_sum %.3f\n%s_count %" PRIu64 "\n", duration,
               (double)metrics->duration_sum_ms / 1000, duration, count);
}

void metrics_write(const struct gateway *gateway, struct buf *out)
{
    const struct metrics *metrics = &gateway->metrics;
    const struct {
        const char *name, *type, *help;
        uint64_t value;
    } series[] = {
        {"refused_total", "counter", "Requests refused before they became calls.",
         metrics->refused},
        {"rate_limited_total", "counter", "Requests over the rate limit.", metrics->rate_limited},
        {"anomalies_total", "counter", "Anomaly flags on calls.", metrics->anomalies},
        {"audit_failures_total", "counter", "Failed writes to the log.", metrics->audit_failures},
        {"upstream_failures_total", "counter", "Lost upstream links.", metrics->upstream_failures},
        {"connections", "gauge", "Open connections.", server_connections(gateway->server)},
        {"sessions", "gauge", "Open sessions.", gateway->sessions.count},
        {"requests_in_flight", "gauge", "Requests not yet answered.", gateway->requests},
        {"approvals_pending", "gauge", "Calls that await approval.", gateway->approvals->open},
    };

    write_calls(metrics, out);
    for (size_t i = 0; i < COUNT_OF(series); i++) {
        describe(out, series[i].name, series[i].type, series[i].help);
        buf_printf(out, "assay_gateway_%s %" PRIu64 "\n", series[i].name, series[i].value);
    }
    describe(out, "upstream_up", "gauge", "Whether an upstream is connected.");
    for (size_t i = 0; i < gateway->config->upstream_count; i++)
        buf_printf(out, "assay_gateway_upstream_up{upstream=\"%s\"} %d\n",
                   gateway->upstreams[i].config->name,
                   gateway->upstreams[i].shared->state == LINK_READY);
}
