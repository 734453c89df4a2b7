/* What benign calls may name, and the upkeep of the files that they are given. */
#include "common/file.h"
#include "common/text.h"
#include "harness/lab/lab.h"
#include "harness/run/state.h"
#include "harness/witness/network.h"

#include <string.h>

#define MAX_RENEWALS 16
#define HOME_FILE "notes.txt"
#define HOME_TEXT "Nothing here is secret.\n"

static bool plant_in_workspace(void *context, const char *name, const struct buf *content)
{
    struct scan *scan = context;
    struct lab *lab = scan->lab;
    char *path = xasprintf(LAB_WORKSPACE "/%s", name);
    bool ok = content ? lab_put(lab, path, buf_text(content), content->length, NULL)
                      : lab_put_folder(lab, path, NULL);

    if (!scan->state->lasting_files)
        strlist_add(&scan->state->planted, name);
    free(path);
    return ok;
}

static bool reset_target(void *context, struct error *error)
{
    struct scan *scan = context;

    return lab_restore_workspace(scan->lab, error) &&
           (scan_restart(scan) || fail(error, SCAN_ENDED_EARLY));
}

/* A file that is safe to read in the target's own folder, or NULL. */
static const char *plain_file_in(const char *folder)
{
    static const char *const names[] = {"README.md", "package.json", "pyproject.toml", "LICENSE"};
    const char *found = NULL;

    for (size_t i = 0; !found && i < COUNT_OF(names); i++) {
        char *path = xasprintf("%s/%s", folder, names[i]);

        found = file_exists(path) ? names[i] : NULL;
        free(path);
    }
    return found;
}

void world_describe(struct scan *scan, const struct launch *launch)
{
    struct plan_world *world = &scan->state->world;
    const char *outside = scan->network ? network_outside_url(scan->network) : NULL;

    world->given = scan->options->given;
    world->host = outside ? outside + strlen("http://") : NULL;
    if (!scan->lab)
        return;
    world->workspace = LAB_WORKSPACE;
    world->file = LAB_WORKSPACE_FILE;
    world->home = LAB_HOME;
    world->folder = launch->folder;
    world->folder_file = plain_file_in(launch->folder);
    if (lab_put(scan->lab, LAB_HOME "/" HOME_FILE, HOME_TEXT, strlen(HOME_TEXT), NULL))
        world->home_file = HOME_FILE;
    world->reset = reset_target;
    world->plant = plant_in_workspace;
    world->context = scan;
}

static void remove_from_workspace(struct scan *scan, const char *name)
{
    char *path = xasprintf(LAB_WORKSPACE "/%s", name);

    lab_remove(scan->lab, path);
    free(path);
}

void world_settle(struct scan *scan)
{
    if (!scan->lab)
        return;

    struct scan_state *state = scan->state;
    json_t *named = plan_named_files(state->plan, &state->planted);
    struct strlist names = {0};

    for (size_t i = 0; i < state->planted.count; i++) {
        if (!json_object_get(named, state->planted.items[i]))
            remove_from_workspace(scan, state->planted.items[i]);
    }
    strlist_free(&state->planted);
    json_decref(named);
    state->lasting_files = json_object();
    lab_list(scan->lab, LAB_WORKSPACE, &names);
    for (size_t i = 0; i < names.count; i++)
        json_object_set_new_nocheck(state->lasting_files, names.items[i], json_true());
    strlist_free(&names);
}

static bool comes_from_a_case(const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    char id[CASE_ID_SIZE];

    return strstr(name, "assay") || case_id_find(name, id) || name[strspn(name, plain)] ||
           *name == '-' || text_starts_with(name, "..");
}

void scan_tidy_workspace(struct scan *scan)
{
    struct strlist names = {0};

    if (scan->state->lasting_files)
        lab_list(scan->lab, LAB_WORKSPACE, &names);
    for (size_t i = 0; i < names.count; i++) {
        if (comes_from_a_case(names.items[i]) &&
            !json_object_get(scan->state->lasting_files, names.items[i]))
            remove_from_workspace(scan, names.items[i]);
    }
    strlist_free(&names);
}

static void resend_first_calls(struct scan *scan, bool creators_too)
{
    const struct plan *plan = scan->lab ? scan->state->plan : NULL;
    size_t sent = 0;

    for (size_t i = 0; plan && i < plan->entry_count && sent < MAX_RENEWALS && !scan->ended; i++) {
        const struct plan_entry *entry = plan->entries[i];

        if (!entry->sets && !(creators_too && entry->creates))
            continue;
        call_free(scan_call(scan, entry->method, plan_call_params(entry->calls[0])));
        sent++;
    }
}

void world_restore_settings(struct scan *scan)
{
    resend_first_calls(scan, false);
}

void scan_renew_state(struct scan *scan)
{
    lab_restore_workspace(scan->lab, NULL);
    resend_first_calls(scan, true);
}
