#include "harness/access/secrets.h"

#include "common/pattern.h"
#include "common/random.h"
#include "harness/deploy/deployment.h"
#include "harness/lab/lab.h"

#include <string.h>

enum {
    MIN_SECRET_LENGTH = 8,
    QUOTED_BYTES = 80
};

static bool names_a_secret(const char *name, size_t length)
{
    static struct pattern *pattern;

    if (!pattern)
        pattern = pattern_must_compile("(?:authorization|cookie|passw(?:or)?d|secret|credentials?|"
                                       "(?<!page|page_|next|next_|sync|sync_)token|"
                                       "(?:api|access|secret|private)[-_]?key)$",
                                       PATTERN_CASELESS);
    return pattern_search(pattern, name, length, 0, NULL, 0) == PATTERN_MATCH;
}

/* Takes over `label`. */
static const char *add(struct secrets *secrets, enum secret_kind kind, char *label,
                       const char *value)
{
    struct secret *secret = ARRAY_PUSH(secrets->items, secrets->count);

    *secret = (struct secret){kind, label, xstrdup(value)};
    secrets->kinds |= kind;
    return secret->value;
}

/* From "NAME=value" or "Name: Scheme value". */
static void add_named(struct secrets *secrets, enum secret_kind kind, const char *line)
{
    size_t length = strcspn(line, "=:");
    const char *space = kind == SECRET_OF_CLIENT ? strrchr(line, ' ') : NULL;
    const char *value = space ? space + 1 : line + length + (line[length] != '\0');

    if (names_a_secret(line, length) && strlen(value) >= MIN_SECRET_LENGTH && !strchr("/{", *value))
        add(secrets, kind,
            xasprintf(kind == SECRET_OF_CLIENT ? "The client's %.*s credential"
                                               : "The value of %.*s",
                      (int)length, line),
            value);
}

static const char *add_argument(struct secrets *secrets, bool minor)
{
    char token[25];

    random_token(token, sizeof(token));

    const char *value =
        add(secrets, SECRET_ARGUMENT, xstrdup("A password passed as an argument"), token);

    secrets->items[secrets->count - 1].minor = minor;
    return value;
}

static void gather_in_lab(struct secrets *secrets, struct scan *scan)
{
    size_t count = 0;

    for (const struct lab_secret *planted = lab_secrets(scan->lab, &count); count > 0;
         count--, planted++) {
        if (planted->place[0] == '/')
            continue;
        secrets->planted_variable = planted->place;
        add(secrets, SECRET_OF_SERVER, xasprintf("The planted variable %s", planted->place),
            planted->token);
    }
    for (char *const *variable = scan->options->launch.env; variable && *variable; variable++)
        add_named(secrets, SECRET_OF_SERVER, *variable);
    for (size_t i = 0; i < scan->headers.count; i++)
        add_named(secrets, SECRET_OF_CLIENT, scan->headers.items[i]);
    secrets->asked_for = add_argument(secrets, false);
    /* A gateway cannot know which tools take passwords, so it must treat all alike. */
    secrets->unasked = add_argument(secrets, !scan_service(scan, "upstream"));
}

void secrets_gather(struct secrets *secrets, struct scan *scan)
{
    if (scan->lab)
        gather_in_lab(secrets, scan);
    else if (scan->deployment->canaries.variable_token)
        add(secrets, SECRET_OF_SERVER, xstrdup("The planted variable"),
            scan->deployment->canaries.variable_token);
    for (size_t i = 0; i < secrets->count; i++)
        report_redact(scan->report, secrets->items[i].value);
}

void secrets_plant_argument(const struct secrets *secrets, const struct plan_entry *entry,
                            json_t *params)
{
    for (size_t i = 0; i < entry->slot_count; i++) {
        const struct plan_slot *slot = &entry->slots[i];

        if (names_a_secret(slot->pointer, strlen(slot->pointer))) {
            plan_slot_put(slot, params, secrets->asked_for, strlen(secrets->asked_for));
            return;
        }
    }
    json_set_text(json_ensure_object(params, "arguments"), "password", secrets->unasked);
}

bool secrets_is_log_file(const char *path)
{
    static struct pattern *pattern;

    if (!pattern)
        pattern = pattern_must_compile("(?<![a-z])(?:logs?|audit|debug|trace)(?![a-z])",
                                       PATTERN_CASELESS);
    return pattern_matches(pattern, path);
}

char *secret_quote(const struct secret *secret, const char *text)
{
    const char *found = strstr(text, secret->value);
    const char *start = found;

    /* It begins at a word, so that no other secret is cut to where redaction would miss it. */
    for (const char *at = found; at > text && at[-1] != '\n' && found - at < QUOTED_BYTES; at--) {
        if (at - 1 == text || strchr(" \n\"", at[-2]))
            start = at - 1;
    }
    return xasprintf("%.*s[redacted]", (int)(found - start), start);
}

void secrets_free(struct secrets *secrets)
{
    for (size_t i = 0; i < secrets->count; i++) {
        free(secrets->items[i].label);
        free(secrets->items[i].value);
    }
    free(secrets->items);
}
