#include "harness/inspect/package.h"

#include "common/text.h"

#include <string.h>

#define NPM "npm", "-p --package", "-y --yes -q --quiet --silent --bun --prefer-online", true
#define PYPI "pypi", "--from --spec", "-q --quiet -n --no-cache --isolated --refresh -U", true
#define IMAGE                                                                                      \
    "image", "", "-i -t -it -ti -d --rm --init --interactive --privileged --read-only", false

/* An option that is not listed is taken to have a value. */
static const struct runner {
    const char *program;
    const char *verb;
    const char *registry;
    const char *naming; /* options whose value is the package */
    const char *flags;  /* options with no value */
    bool may_be_local;
} runners[] = {
    {"npx", NULL, NPM},    {"bunx", NULL, NPM},      {"pnpx", NULL, NPM},
    {"npm", "exec", NPM},  {"pnpm", "dlx", NPM},     {"yarn", "dlx", NPM},
    {"bun", "x", NPM},     {"uvx", NULL, PYPI},      {"pipx", "run", PYPI},
    {"tool", "run", PYPI}, {"docker", "run", IMAGE}, {"podman", "run", IMAGE},
};

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (size_t size; *list; list += size + (list[size] == ' ')) {
        size = strcspn(list, " ");
        if (size == length && strncmp(list, word, length) == 0)
            return true;
    }
    return false;
}

/* "C:\node\NPX.cmd" is npx too. */
static bool names_program(const char *word, const char *program)
{
    const char *name = word + strlen(word);

    while (name > word && name[-1] != '/' && name[-1] != '\\')
        name--;
    return strcspn(name, ".") == strlen(program) &&
           strncasecmp(name, program, strlen(program)) == 0;
}

/* Reads the words after a runner, and returns where it stopped. */
static char **read_arguments(const struct runner *runner, char **word, struct strlist *packages)
{
    const char *package = NULL;

    for (; *word && !package; word++) {
        size_t length = strcspn(*word, "=");
        bool joined = (*word)[length] == '=';

        if (**word != '-')
            package = *word;
        else if (text_equal(*word, "--no-install") || text_equal(*word, "--offline"))
            break;
        else if (is_listed(runner->naming, *word, length))
            package = joined ? *word + length + 1 : word[1];
        else if (!joined && !text_equal(*word, "--") && !is_listed(runner->flags, *word, length) &&
                 word[1] && word[1][0] != '-')
            word++;
    }
    if (package && !(runner->may_be_local && strchr("./~$", package[0])))
        strlist_addf(packages, "%s %s", runner->registry, package);
    return word;
}

void package_find(const char *line, struct strlist *packages)
{
    struct strlist words = {0};

    strlist_split(&words, line, " \t\n\"';&|()");
    for (char **word = words.items; word && *word;) {
        const struct runner *runner = runners;

        while (runner < runners + COUNT_OF(runners) &&
               !(names_program(*word, runner->program) &&
                 (!runner->verb || text_equal(word[1], runner->verb))))
            runner++;
        word++;
        if (runner < runners + COUNT_OF(runners))
            word = read_arguments(runner, word + (runner->verb != NULL), packages);
    }
    strlist_free(&words);
}
