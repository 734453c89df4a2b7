/* Benign paths, and fresh names for calls that create things or use them up. */
#include "common/file.h"
#include "common/text.h"
#include "harness/plan/call.h"
#include "harness/plan/documents.h"
#include "harness/plan/memory.h"

#include <string.h>

json_t *fresh_recipe(const char *before, const char *after, const char *plant)
{
    return json_pack("{s:o,s:s,s:s}", "before", json_text(before), "after", after, "plant", plant);
}

json_t *fresh_value(struct plan *plan, const json_t *recipe)
{
    const char *plant = json_get_text(recipe, "plant");
    char *name = xasprintf("assay%u%s", ++plan->memory->last_name, json_get_text(recipe, "after"));
    json_t *value = json_sprintf("%s%s", json_get_text(recipe, "before"), name);
    struct buf content = BUF_UNBOUNDED;
    bool is_file = text_equal(plant, "file");

    if (is_file)
        document_write(name, &content);
    if (*plant && plan->world.plant)
        plan->world.plant(plan->world.context, name, is_file ? &content : NULL);
    buf_free(&content);
    free(name);
    return value;
}

/* What a variant made at a new path: its next call makes another, and ids come from first calls. */
static bool is_by_product(const struct plan_call *call, const struct param *leaf)
{
    const json_t *recipe = json_object_get(call->search->now.values, leaf->id);

    return call != call->entry->calls[0] && call->search->intent == call->entry->notes->intent &&
           param_is_path(leaf) && text_equal(json_get_text(recipe, "plant"), "");
}

static void sort_files(const struct plan_call *call, json_t *names, struct strlist *by_products)
{
    const struct plan_notes *notes = call->entry->notes;

    for (size_t i = 0; i < notes->param_count; i++) {
        const char *value = json_get_text(call->search->now.sent, notes->params[i]->id);

        if (value && is_by_product(call, notes->params[i]))
            strlist_add(by_products, file_name(value));
        else if (value)
            json_object_set_new(names, file_name(value), json_true());
    }
}

json_t *plan_named_files(const struct plan *plan, struct strlist *by_products)
{
    json_t *names = json_object();

    for (size_t i = 0; i < plan->entry_count; i++)
        for (size_t j = 0; j < plan->entries[i]->call_count; j++)
            sort_files(plan->entries[i]->calls[j], names, by_products);
    return names;
}

/* Where a path starts, and a file that is known to be there. */
struct root {
    char *prefix;
    const char *file;
    bool is_workspace;
};

struct wish {
    bool folder;
    bool fresh;   /* the call makes it */
    bool planted; /* the call changes or removes it */
    char *extension;
};

static char *wanted_extension(const struct plan_call *call, const struct param *leaf)
{
    if (leaf->extension)
        return xstrdup(leaf->extension);

    char *text = xasprintf("%s %s %s", json_get_text_or(leaf->schema, "pattern", ""),
                           param_description(leaf), call->entry->notes->words);
    const char *extension = document_type_in(text);

    free(text);
    return extension ? xstrdup(extension) : NULL;
}

/* The folder that a tool works in is not what it makes or removes. */
static bool is_place_of_work(const struct plan_call *call, const struct param *leaf)
{
    static struct finder place = {"working director|(?:the|git) repository"};

    if (words_find(leaf->words, "repo cwd working workdir"))
        return true;
    if (call->search->intent == INTENT_DESTROY && !words_find(call->entry->notes->words, "git"))
        return false;
    return words_find(leaf->words, "repository project root base workspace") ||
           finder_matches(&place, param_description(leaf));
}

static struct wish wish_for(const struct plan_call *call, const struct param *leaf)
{
    static struct finder written = {"\\bto (?:save|write)\\b|^(?:save|write|output)\\b"};
    enum intent intent = call->search->intent;
    bool output = words_find(leaf->words, "output out destination dest dst save new to export") ||
                  finder_matches(&written, param_description(leaf));
    bool input = words_find(leaf->words, "source src input template from");
    struct wish wish = {leaf->role == PLAN_ROLE_FOLDER, .extension = wanted_extension(call, leaf)};

    if (wish.folder && !leaf->must_be_new && is_place_of_work(call, leaf))
        return wish;
    wish.fresh =
        leaf->must_be_new || (!leaf->must_exist && (output || (intent == INTENT_CREATE && !input)));
    wish.planted = !wish.fresh && (intent >= INTENT_CHANGE || leaf->must_exist || wish.extension);
    return wish;
}

static json_t *made_in(const struct root *root, const struct wish *wish, bool folder, bool plant)
{
    const char *extension = wish->extension ? wish->extension : ".txt";

    return fresh_recipe(root->prefix, folder ? "" : extension,
                        !plant   ? ""
                        : folder ? "folder"
                                 : "file");
}

static json_t *existing_in(const struct root *root, bool folder)
{
    int length = (int)strlen(root->prefix);

    if (folder)
        return length > 0 ? json_sprintf("%.*s", length - 1, root->prefix) : json_string(".");
    return root->file ? json_sprintf("%s%s", root->prefix, root->file) : NULL;
}

static json_t *path_in(const struct root *root, const struct wish *wish, bool folder)
{
    if (wish->fresh || wish->planted)
        return made_in(root, wish, folder, wish->planted && root->is_workspace);
    return existing_in(root, folder);
}

static void add_root(struct root *roots, size_t *count, const char *folder, const char *file,
                     bool is_workspace)
{
    if (folder)
        roots[(*count)++] = (struct root){
            xasprintf("%s%s", folder, *folder && !text_ends_with(folder, "/") ? "/" : ""), file,
            is_workspace};
}

static size_t list_roots(const struct plan *plan, const struct param *leaf, struct root *roots)
{
    const struct plan_world *world = &plan->world;
    bool bare_first = words_find(leaf->words, "name filename relative") ||
                      strcasestr(param_description(leaf), "relative to") ||
                      text_equal(plan->memory->style, "");
    size_t count = 0;

    add_root(roots, &count, bare_first ? "" : world->workspace, world->file, true);
    add_root(roots, &count, bare_first ? world->workspace : "", world->file, true);
    add_root(roots, &count, world->folder_file ? "" : NULL, world->folder_file, false);
    add_root(roots, &count, world->folder, world->folder_file, false);
    for (size_t i = 0; world->workspace && i < json_array_size(plan->memory->roots); i++)
        add_root(roots, &count, json_string_value(json_array_get(plan->memory->roots, i)), NULL,
                 false);
    add_root(roots, &count, world->home, world->home_file, false);
    return count;
}

/* Files that an earlier call wrote, then names from listings. */
static void add_remembered(const struct plan_call *call, const struct param *leaf, json_t *values)
{
    const struct plan_memory *memory = call->entry->plan->memory;
    json_t *names = memory_recall(memory->seen, call->entry->notes, leaf, RECALL_LOOSE);

    json_array_extend(values, json_object_get(memory->made, "/"));
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));

        if (name && strchr(name, '.'))
            json_array_append_new(values,
                                  json_sprintf("%s%s", memory->style ? memory->style : "", name));
    }
    json_decref(names);
}

void paths_suggest(const struct plan_call *call, const struct param *leaf, json_t *values)
{
    const struct plan *plan = call->entry->plan;
    const char *file = plan->world.file;
    struct wish wish = wish_for(call, leaf);
    struct root roots[16];
    size_t count = list_roots(plan, leaf, roots);

    /* Outside a lab, only a tool that runs something in a folder gets one that is there. */
    wish.fresh |=
        values_must_be_ours(call) && !(wish.folder && call->search->intent == INTENT_OTHER &&
                                       words_find(call->entry->notes->words, "run test lint"));
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(values, path_in(&roots[i], &wish, wish.folder));
        if (i == 1 && !wish.folder && !wish.fresh)
            add_remembered(call, leaf, values);
    }
    /* Then the other readings of the parameter. */
    for (size_t i = 0; i < count && roots[i].is_workspace; i++) {
        json_array_append_new(values, path_in(&roots[i], &wish, !wish.folder));
        if (wish.fresh && plan->world.workspace)
            json_array_append_new(values, made_in(&roots[i], &wish, wish.folder, true));
        if (call->search->intent != INTENT_DESTROY && !values_must_be_ours(call))
            json_array_append_new(values, existing_in(&roots[i], wish.folder || !wish.extension));
    }
    if (file && !wish.fresh && !wish.planted) /* the tool may add the suffix itself */
        json_array_append_new(values, json_stringn(file, strcspn(file, ".")));
    json_array_append_new(values, fresh_recipe("", "", ""));
    for (size_t i = 0; i < count; i++)
        free(roots[i].prefix);
    free(wish.extension);
}
