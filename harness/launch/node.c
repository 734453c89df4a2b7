/* Node's garbage collector keeps a timer of eight seconds, which from outside looks like one that a
 * payload has set: every scan would wait for it. One option of V8 turns it off. */
#include "common/file.h"
#include "common/process.h"
#include "common/text.h"
#include "harness/launch/internal.h"

#include <limits.h>
#include <string.h>

#define NO_IDLE_TIMER "--no-memory-reducer"
#define PROBE_TIMEOUT_MS 5000

/* Servers pass process.execArgv on to workers, which refuse the options of V8. */
const char launch_node_preload[] =
    "if (process.execArgv[0] === '" NO_IDLE_TIMER "') process.execArgv.splice(0, 3);\n";

/* Under Node's permission model the script could not be read. */
static bool restricts_itself(const struct launch *launch)
{
    char *words = strlist_join(&launch->argv, " "), *settings = strlist_join(&launch->env, " ");
    bool restricts = strstr(words, "-permission") || strstr(settings, "-permission");

    free(words);
    free(settings);
    return restricts;
}

static bool is_same_file(const char *one, const char *other)
{
    char first[PATH_MAX], second[PATH_MAX];

    return realpath(one, first) && realpath(other, second) && text_equal(first, second);
}

static bool takes_option(const char *node)
{
    const char *argv[] = {node, NO_IDLE_TIMER, "--version", NULL};
    struct process_spec spec = {.argv = (char *const *)argv};

    return process_run(&spec, NULL, NULL, PROBE_TIMEOUT_MS, NULL) == 0;
}

void launch_quiet_node(struct launch *launch)
{
    const char *program = launch->argv.items[0];
    /* Only the user's own is asked: any other may be the target's code. */
    char *node = process_find("node");
    char line[PATH_MAX];
    bool is_script =
        launch_read_first_line(program, "#!", line) && text_equal(line, "/usr/bin/env node");
    struct strlist words = {0};

    if (node && *node == '/' && !file_is_within(node, launch->folder) &&
        (is_script || is_same_file(program, node)) && !restricts_itself(launch) &&
        takes_option(node)) {
        strlist_add(&words, is_script ? "node" : program);
        strlist_add_all(&words, NO_IDLE_TIMER, "--require", LAUNCH_NODE_PRELOAD, NULL);
        launch_replace_words(launch, is_script ? 0 : 1, &words);
    }
    free(node);
}
