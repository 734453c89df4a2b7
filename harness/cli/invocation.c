#include "harness/cli/invocation.h"

#include "common/pattern.h"
#include "common/text.h"
#include "reports/store.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define SHORTEST_CREDENTIAL 8

static void add_option(json_t *words, const char *name, const char *value)
{
    json_array_append_new(words, json_sprintf("--%s", name));
    if (value)
        json_array_append_new(words, json_text(value));
}

static void record_option(json_t *words, const struct option_spec *option)
{
    const struct strlist *list = option->destination;

    if (option->type == OPTION_FLAG && *(bool *)option->destination)
        add_option(words, option->name, NULL);
    if (option->type == OPTION_TEXT && *(const char **)option->destination)
        add_option(words, option->name, *(const char **)option->destination);
    for (size_t i = 0; option->type == OPTION_LIST && i < list->count; i++)
        add_option(words, option->name, list->items[i]);
    if (option->type == OPTION_INTEGER && *(int64_t *)option->destination) {
        add_option(words, option->name, NULL);
        json_array_append_new(words, json_sprintf("%" PRId64, *(int64_t *)option->destination));
    }
}

json_t *invocation_record(const struct command_line *line)
{
    const char *space = strrchr(line->name, ' ');
    json_t *words = json_pack("[s]", space ? space + 1 : line->name);
    char *const *rest = line->command ? *line->command : NULL;
    char *folder = getcwd(NULL, 0);

    for (const struct option_spec *option = line->options; option->destination; option++) {
        if (option->name && !text_equal(option->name, "jobs") && !text_equal(option->name, "shard"))
            record_option(words, option);
    }
    if (!rest && line->operands)
        rest = line->operands->items;
    if (rest && *rest)
        json_array_append_new(words, json_string("--"));
    for (; rest && *rest; rest++)
        json_array_append_new(words, json_text(*rest));

    json_t *invocation = json_pack("{soso}", "folder", json_text(folder), "arguments", words);

    free(folder);
    return invocation;
}

void redact_credentials(struct report *report, char *const *settings)
{
    struct pattern *credential =
        pattern_must_compile("^[\\w-]*(?:auth|token|key|secret|pass|cookie|credential)[\\w-]*[:=] "
                             "*(?:bearer |basic )?(.+)"
                             "|://[^/:@]*:([^/@]+)@",
                             PATTERN_CASELESS);
    struct span spans[3];

    for (; settings && *settings; settings++) {
        if (pattern_search(credential, *settings, strlen(*settings), 0, spans, 3) != PATTERN_MATCH)
            continue;

        struct span span = spans[1].length ? spans[1] : spans[2];
        char *value = xstrndup(*settings + span.start, span.length);

        /* A placeholder only names a credential. */
        if (span.length >= SHORTEST_CREDENTIAL && !strchr(value, '{'))
            report_redact(report, value);
        free(value);
    }
    pattern_free(credential);
}

void invocation_attach(const json_t *invocation, struct report *report)
{
    struct strlist settings = {0};
    const char *previous = "";
    const char *key;
    json_t *finding;

    EACH_ROW (word, invocation, "arguments") {
        strlist_add(&settings, json_string_value(word));
        if (text_starts_with(previous, "--") && !strchr(previous, '='))
            strlist_addf(&settings, "%s=%s", previous, json_string_value(word));
        previous = json_string_value(word);
    }
    redact_credentials(report, settings.items);
    strlist_free(&settings);
    json_object_foreach (report->tables[TABLE_FINDINGS], key, finding)
        json_object_set_new(json_ensure_object(finding, "evidence"), "replay",
                            json_deep_copy(invocation));
}
