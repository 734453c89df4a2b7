#include "harness/lab/hints.h"

#include "common/pattern.h"
#include "common/text.h"

#include <string.h>

#define MAX_VARIABLES 4
#define MAX_LIST_ITEM 48

/* A line that misses something, and in it a name in capitals that is no error code. */
#define COMPLAINT                                                                                  \
    "(?i)requir|missing|not (?:set|found|defined|provided|configured)|unset|must be|please |"      \
    "provide|environment|env var|KeyError|\\bno\\b|\\bset\\b"
#define VARIABLE                                                                                   \
    "(?:(?<![\\w/.-])|\\e\\[[0-9;]{0,16}m\\K)(?!ERR_|MODULE_NOT|NODE_MODULE)"                      \
    "[A-Z][A-Z0-9]{0,30}(?:_[A-Z0-9]{1,30}){1,8}(?![\\w/])"

#define PROGRAM "['\"`]?\\b([a-z][a-z0-9_.+-]{1,39})\\b['\"`]?"
#define NOUN "(?:executable|binary|command|program|CLI)"
#define MISSING_PROGRAM                                                                            \
    "(?|" PROGRAM ":? (?:" NOUN                                                                    \
    " (?:file )?(?:is |was )?not found|(?:is |was )?not (?:installed|found (?:in|on) \\$?PATH))"   \
    "|(?:[Cc]ould not|[Cc]annot|[Uu]nable to) (?:find|locate) (?:the )?" PROGRAM " (?:" NOUN       \
    "|(?:in|on) \\$?PATH))"

static const struct {
    const char *sign;
    const char *hint;
} signs[] = {
    {"Cannot find (?:module|package)|No module named|can't open file|ENOENT|No such file",
     "The lab shows only the system, the working folder and the command's own package. "
     "Install its dependencies first, and show anything else that it needs with --mount PATH."},
    {"locate the bindings file|\\w\\.node\\b['\"]",
     "It needs a native addon, which only an install script makes, and the scan runs none. Install "
     "the package yourself with `npm install`, and scan again from that folder."},
    {"EROFS|Read-only file system|readonly database",
     "Its own files are read-only in the lab. Point it at {workspace} or /tmp for what it writes."},
};

static bool is_given(const struct strlist *env, const char *name)
{
    for (size_t i = 0; i < env->count; i++) {
        if (text_starts_with(env->items[i], name) && env->items[i][strlen(name)] == '=')
            return true;
    }
    return false;
}

static void find_variables(const char *text, const struct strlist *env, struct strlist *names)
{
    struct pattern *complaint = pattern_must_compile(COMPLAINT, 0);
    struct pattern *variable = pattern_must_compile(VARIABLE, 0);
    struct strlist lines = {0};
    bool is_list = false;

    strlist_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        bool complains = pattern_matches(complaint, line);
        size_t length = complains || is_list ? strlen(line) : 0;
        /* After "Missing variables:" the names follow, one on each line. */
        is_list = complains ? text_ends_with(line, ":") : is_list && strlen(line) < MAX_LIST_ITEM;
        struct span found = {0};
        while (names->count < MAX_VARIABLES &&
               pattern_search(variable, line, length, found.start + found.length, &found, 1) ==
                   PATTERN_MATCH) {
            char *name = xstrndup(line + found.start, found.length);
            if (!is_given(env, name))
                strlist_add_unique(names, name);
            free(name);
        }
    }
    strlist_free(&lines);
    pattern_free(complaint);
    pattern_free(variable);
}

void hints_find(const char *text, size_t length, const struct strlist *env, struct strlist *hints)
{
    char *clean = text_to_utf8(text, length);
    struct strlist names = {0};

    find_variables(clean, env, &names);
    for (size_t i = 0; i < names.count; i++)
        strlist_addf(hints,
                     "It seems to need the variable %s. The lab passes none of yours: add "
                     "--env %s=x (a made-up value will do, since no real service is reached).",
                     names.items[i], names.items[i]);
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        struct pattern *sign = pattern_must_compile(signs[i].sign, 0);
        if (pattern_matches(sign, clean))
            strlist_add(hints, signs[i].hint);
        pattern_free(sign);
    }
    strlist_free(&names);
    free(clean);
}

char *hints_missing_program(const char *text, size_t length)
{
    static struct pattern *missing;
    struct span spans[2];

    if (!missing)
        missing = pattern_must_compile(MISSING_PROGRAM, 0);
    if (pattern_search(missing, text, length, 0, spans, COUNT_OF(spans)) != PATTERN_MATCH)
        return NULL;
    return xstrndup(text + spans[1].start, spans[1].length);
}
