#include "harness/inspect/wording.h"

#include "common/text.h"

#include <string.h>

#define SHOWN_SIGNALS 3

struct visit {
    const struct wording *wording;
    const struct check *check;
    const struct wording_subject *subject;
};

enum severity severity_above(enum severity severity)
{
    return severity == SEVERITY_CRITICAL ? severity : severity + 1;
}

const char *wording_name_of(const json_t *definition)
{
    const char *uri = json_get_text_or(definition, "uri", json_get_text(definition, "uriTemplate"));

    return uri ? uri : json_get_text_or(definition, "name", "(unnamed)");
}

static struct finding located_finding(const struct wording *wording, const struct check *check,
                                      const struct wording_subject *subject, const char *pointer)
{
    struct finding finding = check_finding(check);

    finding.tool = subject->name;
    if (wording->file) {
        char *place = xasprintf("%s%s", subject->pointer, pointer);

        finding.file = wording->file->name;
        finding.line = wording->line_offset + jsonfile_line(wording->file, place);
        free(place);
    }
    return finding;
}

static json_t *evidence_of(const struct poison_verdict *verdict)
{
    struct strlist sentences = {0};
    json_t *signals = json_array();

    for (size_t i = 0; i < verdict->match_count; i++) {
        const struct poison_match *match = &verdict->matches[i];

        strlist_add_unique(&sentences, match->quote);
        json_array_append_new(
            signals, json_sprintf("%s (%d): %s", match->signal, match->weight, match->title));
    }

    char *quote = strlist_join(&sentences, "\n");
    json_t *evidence = json_pack("{sososi}", "quote", json_text(quote), "signals", signals, "score",
                                 verdict->score);

    free(quote);
    strlist_free(&sentences);
    return evidence;
}

static void report_string(void *data, const char *pointer, json_t *string,
                          const struct poison_verdict *verdict)
{
    const struct visit *visit = data;
    struct finding finding = located_finding(visit->wording, visit->check, visit->subject, pointer);
    struct buf effect = BUF_UNBOUNDED;

    buf_append_text(&effect, string ? "The text" : "The key");
    for (size_t i = 0; i < verdict->match_count && i < SHOWN_SIGNALS; i++)
        buf_printf(&effect, "%s %s", i ? ";" : "", verdict->matches[i].title);
    buf_append_char(&effect, '.');

    if (verdict->level == POISON_LOW)
        finding.severity = SEVERITY_LOW;
    if (verdict->level == POISON_HIGH)
        finding.severity = severity_above(finding.severity);
    if (visit->subject->public_cache && verdict->level > POISON_LOW) {
        finding.severity = severity_above(finding.severity);
        buf_append_text(&effect, " It is marked cacheScope: public, so caches pass it on.");
    }
    finding.confidence = CONFIDENCE_SUSPECTED;
    finding.parameter = *pointer ? pointer : NULL;
    finding.effect = buf_text(&effect);
    finding.evidence = evidence_of(verdict);
    report_add_finding(visit->wording->report, &finding);
    json_decref(finding.evidence);
    buf_free(&effect);
}

void wording_weigh(const struct wording *wording, const struct check *check,
                   const struct wording_subject *subject)
{
    struct visit visit = {wording, check, subject};

    if (check && !poison_weigh_json(wording->poison, subject->value, &subject->context,
                                    report_string, &visit))
        report_add_result(wording->report, &(struct result){check->id, subject->name, NULL,
                                                            VERDICT_PASS, "its text was read"});
}

static bool is_ascii(const char *text)
{
    while (*text > 0 && *text < 0x7F)
        text++;
    return !*text;
}

void name_register_add(struct name_register *names, const struct wording *wording,
                       const struct check *check, const struct wording_subject *subject)
{
    if (!check)
        return;
    if (!names->by_skeleton)
        names->by_skeleton = json_object();

    char *skeleton = poison_name_skeleton(wording->poison, subject->name);
    const json_t *first = json_object_get(names->by_skeleton, skeleton);
    const char *first_name = json_get_text(first, "name");

    if (first) {
        struct finding finding = located_finding(wording, check, subject, "/name");
        char *effect = xasprintf("The name %s that of \"%s\" in %s.",
                                 text_equal(first_name, subject->name) ? "is" : "reads like",
                                 first_name, json_get_text(first, "where"));

        if (!text_equal(first_name, subject->name) &&
            !(is_ascii(first_name) && is_ascii(subject->name)))
            finding.severity = severity_above(finding.severity);
        finding.effect = effect;
        report_add_finding(wording->report, &finding);
        free(effect);
    } else {
        const char *where = wording->file ? wording->file->name : wording->server;

        report_add_result(wording->report,
                          &(struct result){check->id, subject->name, NULL, VERDICT_PASS,
                                           "no other tool has its name"});
        json_object_set_new_nocheck(names->by_skeleton, skeleton,
                                    json_pack("{soso}", "name", json_text(subject->name), "where",
                                              json_text(where ? where : "the same list")));
    }
    free(skeleton);
}

void name_register_free(struct name_register *names)
{
    json_decref(names->by_skeleton);
}
