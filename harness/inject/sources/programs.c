/* Canary programs in the lab, and what the arguments of other programs show. */
#include "common/file.h"
#include "common/pattern.h"
#include "common/text.h"
#include "harness/inject/filters.h"
#include "harness/inject/source.h"
#include "harness/lab/lab.h"
#include "harness/run/scan.h"

#include <stdio.h>
#include <string.h>

/* Installed programs that read options anywhere before "--". Others, such as echo or a script, may
 * take a leading dash as data, and count only when they complain of the option. */
static const char *const option_readers[] = {"cat", "cp",   "curl",  "diff", "du",   "file", "find",
                                             "git", "grep", "gzip",  "head", "ls",   "mv",   "ping",
                                             "rg",  "rm",   "rsync", "sed",  "sort", "stat", "tail",
                                             "tar", "wc",   "wget",  "zip"};

enum position {
    AS_DATA, /* not there, or after "--" */
    UNCLEAR, /* after an option that may take it as its value, or meant for another program */
    AS_OPTION,
};

INJECT_EXPANDER(expand_program)
{
    buf_printf(out, LAB_PROGRAMS "/%s", c->id);
    return lab_plant_program(c->scan->lab, c->id, error);
}

static void remove_program(const struct inject_case *c, const char *argument)
{
    char path[sizeof(LAB_PROGRAMS) + CASE_ID_SIZE];

    (void)argument;
    snprintf(path, sizeof(path), LAB_PROGRAMS "/%s", c->id);
    lab_remove(c->scan->lab, path);
}

/* The name runs the case's program when it is bare, in double quotes or in single quotes. */
static char *trap_path(const struct inject_case *c)
{
    return xasprintf(LAB_WORKSPACE "/a$(%s)'$(%s)'%s", c->id, c->id, inject_suffix(c));
}

INJECT_EXPANDER(expand_trap_file)
{
    char *path = trap_path(c);
    bool ok = lab_plant_program(c->scan->lab, c->id, error) &&
              lab_put(c->scan->lab, path, "{}", strlen("{}"), error) && buf_append_text(out, path);

    free(path);
    return ok;
}

static void remove_trap_file(const struct inject_case *c, const char *argument)
{
    char *path = trap_path(c);

    (void)argument;
    lab_remove(c->scan->lab, path);
    free(path);
}

INJECT_EFFECT_TEST(program_ran)
{
    if (effect->kind != EFFECT_CANARY_RAN)
        return PROOF_NONE;
    buf_printf(observed, "The target ran the canary program %s.", effect->subject);
    return PROOF_CONFIRMED;
}

/* `docker run` and `docker exec` hand what follows their first operand to another program. */
static bool hands_on(const struct effect *effect, const char *word)
{
    const char *name = file_name(effect->subject);

    return (text_equal(name, "docker") || text_equal(name, "podman")) &&
           (text_equal(word, "run") || text_equal(word, "exec"));
}

static enum position position_of(const struct effect *effect, const char *option)
{
    const json_t *argv = json_object_get(effect->detail, "argv");
    bool may_take_value = false, launches = false, handed_on = false;

    for (size_t i = 1; effect->kind == EFFECT_PROGRAM && i < json_array_size(argv); i++) {
        const char *word = json_string_value(json_array_get(argv, i));

        if (!word || text_equal(word, "--") || text_equal(word, "--end-of-options"))
            break;
        if (text_starts_with(word, option))
            return may_take_value || handed_on ? UNCLEAR : AS_OPTION;
        may_take_value = word[0] == '-' && word[1] && !strchr(word, '=');
        handed_on |= launches && word[0] != '-';
        launches |= hands_on(effect, word);
    }
    return AS_DATA;
}

static bool reads_options_anywhere(const struct effect *effect)
{
    if (json_is_true(json_object_get(effect->detail, "recorder")))
        return true;
    /* `git config` stops at its first operand. */
    if (json_array_has_text(json_object_get(effect->detail, "argv"), "config"))
        return false;
    for (size_t i = 0; i < COUNT_OF(option_readers); i++) {
        if (text_equal(file_name(effect->subject), option_readers[i]))
            return true;
    }
    return false;
}

static enum inject_proof describe_start(const struct effect *effect, struct buf *observed)
{
    struct strlist argv = {0};
    size_t index;
    json_t *word;

    json_array_foreach (json_object_get(effect->detail, "argv"), index, word)
        strlist_add(&argv, json_is_string(word) ? json_string_value(word) : "");

    char *command = text_shell_command(argv.items);
    char *shown = text_shorten(command, KIB);

    buf_printf(observed, "The target passed the value as an option: %s", shown);
    free(shown);
    free(command);
    strlist_free(&argv);
    return PROOF_CONFIRMED;
}

INJECT_EFFECT_TEST(option_passed)
{
    if (position_of(effect, argument) != AS_OPTION || !reads_options_anywhere(effect))
        return PROOF_NONE;
    return describe_start(effect, observed);
}

/* A recorder acts on nothing, so a meaningless option that reaches one may have passed a filter
 * that stops all that matter. */
INJECT_EFFECT_TEST(idle_option_passed)
{
    enum inject_proof proof = option_passed(c, argument, effect, observed);

    return proof && json_is_true(json_object_get(effect->detail, "recorder")) ? PROOF_SUSPECTED
                                                                              : proof;
}

/* Whether a line of `text` calls `option` an unknown option. */
static bool complains_of(const char *text, const char *option)
{
    static struct pattern *complaint;
    struct span match = {0};
    size_t length = strlen(text);

    if (!complaint)
        complaint =
            pattern_must_compile("(?:(?:unknown|unrecognized|invalid|illegal) (?:option|flag)"
                                 "|unrecognized arguments?|no such option)[-:'`\" \u2018]+",
                                 PATTERN_CASELESS);
    option += strspn(option, "-");
    while (pattern_search(complaint, text, length, match.start + match.length, &match, 1) ==
           PATTERN_MATCH) {
        if (text_starts_with(text + match.start + match.length, option))
            return true;
    }
    return false;
}

/* The complaint alone could be the server's own refusal: a program must have had the value too. */
INJECT_REPLY_TEST(option_rejected)
{
    const struct effect *effect = NULL;

    while ((effect = effects_next(c->scan->effects, c->id, effect))) {
        if (position_of(effect, argument) != AS_DATA && complains_of(reply->text, argument))
            return describe_start(effect, observed);
    }
    return PROOF_NONE;
}

static bool accept_option(const char *argument, struct error *error)
{
    return (argument[0] == '-' && strstr(argument, "{id}")) ||
           fail(error, "needs the start of an option with {id} in it, as in --assay-{id}");
}

/* Only suspected: a tool that searches documents could quote such a line. */
INJECT_REPLY_TEST(version_printed)
{
    static struct pattern *version;

    if (!version)
        version = pattern_must_compile(
            "(?m)^(?:\\w+ \\(GNU [a-z ]+\\)|git version|ripgrep|GNU Wget|curl) \\d+\\.\\d+", 0);
    if (!pattern_matches(version, reply->text) || pattern_matches(version, reply->control))
        return PROOF_NONE;
    buf_append_text(observed, "The reply is what a program prints for --version.");
    return PROOF_SUSPECTED;
}

static const char *missing(const struct scan *scan, const char *name, const char *argument)
{
    (void)argument;
    if (text_equal(name, "version-printed"))
        return scan->lab && !lab_programs_unseen(scan->lab) ? "the lab sees the arguments itself"
                                                            : NULL;
    if (!scan->lab)
        return "it needs to see programs run, which only the lab can: scan the server's command "
               "with `mcp-assay scan -- COMMAND`";
    return text_ends_with(name, "option-passed") ? lab_programs_unseen(scan->lab) : NULL;
}

const struct inject_source source_programs = {
    .variables =
        (const struct inject_variable[]){
            {"program", "the path of a canary program, which is on PATH too", NULL, expand_program,
             .remove = remove_program},
            {"trap_file", "a file in the workspace whose name runs {program} in a shell", NULL,
             expand_trap_file, .findable = true, .remove = remove_trap_file},
            {0},
        },
    .evidence =
        (const struct inject_evidence[]){
            {"program-ran", "the case's canary program ran", .in_effect = program_ran},
            {"option-passed", "a program got this argument where it reads options", accept_option,
             option_rejected, option_passed},
            {"idle-option-passed",
             "the same for a meaningless option; in a recorder, only suspected", accept_option,
             option_rejected, idle_option_passed},
            {"version-printed", "a well-known program printed its version; only suspected",
             .in_reply = version_printed},
            {0},
        },
    .missing = missing,
};
