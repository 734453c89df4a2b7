/*
 * What a run found, what it checked and what it left out.
 *
 * Every report_add_* call copies its input, repairs text that is not UTF-8 and cuts text that is
 * very long, so hostile bytes may be passed as they came. The order of calls never shows in the
 * output, which is why merged shards equal the unsplit run. A report is not thread-safe.
 */
#ifndef REPORTS_REPORT_H
#define REPORTS_REPORT_H

#include "common/error.h"
#include "common/strlist.h"

#include <jansson.h>
#include <stdint.h>

#define REPORT_SCHEMA 1
#define SEVERITY_COUNT 5
#define VERDICT_COUNT 4

enum severity {
    SEVERITY_INFO,
    SEVERITY_LOW,
    SEVERITY_MEDIUM,
    SEVERITY_HIGH,
    SEVERITY_CRITICAL
};

/* Confirmed means that an effect was observed; whatever only looks wrong is suspected. */
enum confidence {
    CONFIDENCE_SUSPECTED,
    CONFIDENCE_CONFIRMED
};

/* Of two verdicts for one check, tool and parameter, the later in this list stands. */
enum verdict {
    VERDICT_SKIPPED,
    VERDICT_PASS,
    VERDICT_INCONCLUSIVE,
    VERDICT_FAIL
};

const char *severity_name(enum severity severity);
bool severity_parse(const char *name, enum severity *severity);
const char *confidence_name(enum confidence confidence);
const char *verdict_name(enum verdict verdict);
bool verdict_parse(const char *name, enum verdict *verdict);

/*
 * Findings that agree in target, class, tool, parameter, file and cause are one finding with one
 * id. The strongest proof is shown (confidence, severity, then the lowest rank), and every check
 * that proved it is listed. Members marked optional may be left zero.
 */
struct finding {
    const char *check; /* "CLASS/NAME"; the class is the part before the slash */
    const char *cause; /* optional root cause, shared by checks; default: the check */
    int rank;          /* optional */
    const char *title; /* a few words; default: the title of the class */
    enum severity severity;
    enum confidence confidence;
    json_t *cwe;           /* optional, borrowed: ["CWE-22"]; default: that of the class */
    json_t *advisories;    /* optional, borrowed: ids nearest to the cause; default: the class's */
    const char *tool;      /* optional: tool, resource, prompt, server or fuzz target */
    const char *parameter; /* optional: a JSON pointer */
    const char *file;      /* optional: where a static finding lies */
    int line;              /* optional, from 1; no part of the id */
    const char *effect;    /* one sentence on what was observed; stored as evidence.effect */
    /*
     * Optional, borrowed: an object. Every member is shown. These have a place of their own:
     * "request" (JSON or text), "response" and "quote" (text), "stack" (array of text) and
     * "reproduce" (a shell command). "replay" is stored uncut and is not shown.
     */
    json_t *evidence;
    const char *remediation; /* default: the fix of the class */
};

/* The outcome of one check, on one parameter of one tool where it has them. */
struct result {
    const char *check;
    const char *tool;      /* optional */
    const char *parameter; /* optional */
    enum verdict verdict;
    const char *reason; /* why it is skipped or inconclusive; for a pass, the control that held */
    size_t cases;       /* optional: how many payloads were sent; repeated results add up */
};

struct report;

/*
 * Starts a report on one target. `kind` is the command: "scan", "lab", "sandbox", "inspect" or
 * "fuzz". `name` goes into every finding id, so it must be the same on each run (no port, no
 * temporary path) and differ between targets. `version` may be NULL.
 */
struct report *report_new(const char *kind, const char *name, const char *version);
/* A report on nothing yet, to merge others into. */
struct report *report_new_empty(void);
void report_free(struct report *report);

/* Names the target anew, once it has said who it is. What was added so far moves along. */
void report_set_target(struct report *report, const char *name, const char *version);

/* Also records the check's `fail` result. */
void report_add_finding(struct report *report, const struct finding *finding);
void report_add_result(struct report *report, const struct result *result);
/* A tool or parameter (both optional) that no check reached. For one check, add a result. */
void report_add_untested(struct report *report, const char *tool, const char *parameter,
                         const char *reason);
/* The target could not be tested, or not to the end: exit code 3 unless there are findings. */
void report_add_error(struct report *report, const char *message);

/* A line about the target for the head of the page, such as "Transport", "stdio". */
void report_add_fact(struct report *report, const char *label, const char *value);
/* A row of the sandbox table. `verdict` colours the cell; skipped leaves it neutral. */
void report_add_property(struct report *report, const char *group, const char *label,
                         const char *value, enum verdict verdict);
/* Marks this run as part `index` (from 1) of `count`. A merge tells which parts are missing. */
void report_set_shard(struct report *report, unsigned index, unsigned count);
/* Notes the seed of the run, and the time. */
void report_stamp(struct report *report, int64_t seed);
/* Replaces `secret` by "[redacted]" everywhere in the output, whenever it was added. */
void report_redact(struct report *report, const char *secret);

/* Adds all of `from`, whose targets may be the same as those of `into` or others. */
void report_merge(struct report *into, const struct report *from);

/* What decides the exit code. Of two policies, a merge keeps the stricter in each point. */
void report_set_threshold(struct report *report, enum severity fail_on);
void report_set_strict(struct report *report);
void report_require(struct report *report, const char *class_name);

size_t report_finding_count(const struct report *report);

/* The findings.json document (schemas/findings.schema.json), judged: see its "gate". */
json_t *report_to_json(const struct report *report);
/* NULL, and the place and cause in `error`, if `document` is no findings file. */
struct report *report_from_json(json_t *document, struct error *error);
struct report *report_load(const char *path, struct error *error);
/* Merges findings files, or the folders that hold them. */
struct report *report_load_all(const struct strlist *paths, struct error *error);

#endif
