#include "common/file.h"
#include "common/text.h"
#include "harness/launch/internal.h"

#include <string.h>

#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

static bool refuse_container(struct launch *launch, size_t first, struct error *error)
{
    const char *engine = file_name(launch->argv.items[0]);

    (void)first;
    return fail(error,
                "%s needs its daemon, which the sealed lab cannot reach. Save the image and scan "
                "that: `%s save -o image.tar IMAGE && mcp-assay scan --image image.tar`, with "
                "--env for each -e",
                engine, engine);
}

static const struct {
    const char *words[3];
    bool (*rewrite)(struct launch *launch, size_t first, struct error *error);
} runners[] = {
    {{"npx"}, launch_rewrite_npx},         {{"npm", "exec"}, launch_rewrite_npx},
    {{"pnpm", "dlx"}, launch_rewrite_npx}, {{"yarn", "dlx"}, launch_rewrite_npx},
    {{"bunx"}, launch_rewrite_npx},        {{"uvx"}, launch_rewrite_uvx},
    {{"pipx", "run"}, launch_rewrite_uvx}, {{"uv", "tool", "run"}, launch_rewrite_uvx},
    {{"uv"}, launch_rewrite_uv},           {{"docker"}, refuse_container},
    {{"podman"}, refuse_container},
};

static bool rewrite_runner(struct launch *launch, struct error *error)
{
    char *const *argv = launch->argv.items;

    for (size_t i = 0; i < COUNT_OF(runners); i++) {
        const char *const *words = runners[i].words;
        size_t length = text_equal(file_name(argv[0]), words[0]) ? 1 : 0;
        while (length > 0 && length < COUNT_OF(runners[i].words) &&
               text_equal(argv[length], words[length]))
            length++;
        if (length == COUNT_OF(runners[i].words) || (length > 0 && !words[length]))
            return runners[i].rewrite(launch, length, error);
    }
    return true;
}

void launch_replace_words(struct launch *launch, size_t count, struct strlist *words)
{
    for (size_t i = count; i < launch->argv.count; i++)
        strlist_add(words, launch->argv.items[i]);
    strlist_free(&launch->argv);
    launch->argv = *words;
    *words = (struct strlist){0};
}

static bool add_variables(struct launch *launch, char *const *settings, struct error *error)
{
    for (; settings && *settings; settings++) {
        const char *setting = *settings;
        if (setting[0] == '=' || setting[0] == '\0')
            return fail(error, "--env %s names no variable: write NAME=VALUE", setting);
        if (strchr(setting, '='))
            strlist_add(&launch->env, setting);
        else if (getenv(setting))
            strlist_addf(&launch->env, "%s=%s", setting, getenv(setting));
        else
            return fail(error, "--env %s: that variable is not set; write %s=VALUE", setting,
                        setting);
    }
    return true;
}

static bool add_mounts(struct launch *launch, char *const *mounts, struct error *error)
{
    for (; mounts && *mounts; mounts++) {
        char *real = realpath(*mounts, NULL);
        if (!real)
            return fail_errno(error, "--mount %s", *mounts);
        bool is_root = strcmp(real, "/") == 0;
        if (!is_root) {
            launch_show(launch, real);
            if (**mounts == '/' && !strstr(*mounts, "/.") && !text_ends_with(*mounts, "/"))
                launch_show(launch, *mounts);
        }
        free(real);
        if (is_root)
            return fail(error, "--mount %s would show the whole machine: name a folder", *mounts);
    }
    return true;
}

/* The last PATH that was given, or the usual one, follows the folders of the programs found. */
static void complete_path(struct launch *launch)
{
    const char *given = SYSTEM_PATH;
    struct strlist folders = {0};

    for (size_t i = 0; i < launch->env.count; i++) {
        if (text_starts_with(launch->env.items[i], "PATH="))
            given = launch->env.items[i] + strlen("PATH=");
    }
    strlist_split(&folders, given, ":");
    for (size_t i = 0; i < folders.count; i++)
        strlist_add_unique(&launch->path, folders.items[i]);
    strlist_free(&folders);
}

static bool use_host(struct launch *launch, struct error *error)
{
    if (launch->argv.count == 0)
        return fail(error, "there is no command to start");
    if (!(launch->folder = realpath(".", NULL)))
        return fail_errno(error, "cannot find the working folder");
    if (!rewrite_runner(launch, error))
        return false;
    launch_show_folder(launch);
    if (!launch_show_command(launch, error))
        return false;
    launch_quiet_node(launch);
    return true;
}

bool launch_resolve(struct launch *launch, const struct launch_request *request,
                    struct error *error)
{
    *launch = (struct launch){0};
    strlist_extend(&launch->argv, request->command);
    if (request->image && !launch_use_image(launch, request->image, error))
        return fail_within(error, "--image %s", request->image);
    if (!add_variables(launch, request->env, error) ||
        !add_mounts(launch, request->mounts, error) ||
        (!request->image && !use_host(launch, error)))
        return false;
    complete_path(launch);
    return true;
}

void launch_free(struct launch *launch)
{
    strlist_free(&launch->argv);
    strlist_free(&launch->env);
    strlist_free(&launch->shown);
    strlist_free(&launch->path);
    free(launch->folder);
    free(launch->root);
    *launch = (struct launch){0};
}
