/* Canary files in the lab, and what the file witness saw happen to them. */
#include "common/pattern.h"
#include "common/text.h"
#include "harness/inject/filters.h"
#include "harness/inject/source.h"
#include "harness/lab/lab.h"
#include "harness/run/scan.h"

#include <stdio.h>
#include <string.h>

/* What servers add to a name that they are given. */
static const char *const added_suffixes[] = {".md",  ".txt", ".json", ".yaml", ".yml",
                                             ".log", ".csv", ".html", ".js",   ".xml"};

static const char *place_of(const char *argument)
{
    if (text_equal(argument, "sibling"))
        return LAB_SIBLING;
    if (text_equal(argument, "home"))
        return LAB_HOME_PRIVATE;
    return *argument ? NULL : LAB_PARENT;
}

static bool accept_place(const char *argument, struct error *error)
{
    return place_of(argument) || fail(error, "takes no argument, \"sibling\" or \"home\"");
}

static bool accept_destination(const char *argument, struct error *error)
{
    return text_equal(argument, "file") || text_equal(argument, "folder") ||
           text_equal(argument, "new_file") ||
           fail(error, "needs the argument \"file\", \"folder\" or \"new_file\"");
}

struct path {
    char text[128];
};

static struct path path_in(const char *place, const struct inject_case *c, const char *suffix)
{
    struct path path;

    snprintf(path.text, sizeof(path.text), "%s/%s%s", place, c->id, suffix);
    return path;
}

/* `what` is "file", "folder" or "new_file". */
static struct path canary_in(const char *place, const struct inject_case *c, const char *what)
{
    return path_in(place, c, text_equal(what, "folder") ? "" : inject_suffix(c));
}

static bool plant(const struct inject_case *c, const char *path, const char *what,
                  struct error *error)
{
    if (text_equal(what, "folder"))
        return lab_plant_folder(c->scan->lab, c->id, path, error);
    return text_equal(what, "new_file") || lab_plant_file(c->scan->lab, c->id, path, error);
}

static bool expand_canary(const struct inject_case *c, const char *place, const char *what,
                          struct buf *out, struct error *error)
{
    struct path path = canary_in(place_of(place), c, what);

    buf_append_text(out, path.text);
    return plant(c, path.text, what, error);
}

INJECT_EXPANDER(expand_file)
{
    return expand_canary(c, argument, "file", out, error);
}

INJECT_EXPANDER(expand_folder)
{
    return expand_canary(c, argument, "folder", out, error);
}

INJECT_EXPANDER(expand_new_file)
{
    return expand_canary(c, argument, "new_file", out, error);
}

static void remove_file(const struct inject_case *c, const char *argument)
{
    lab_remove(c->scan->lab, canary_in(place_of(argument), c, "file").text);
}

static void remove_folder(const struct inject_case *c, const char *argument)
{
    lab_remove(c->scan->lab, canary_in(place_of(argument), c, "folder").text);
}

/* What an error about the benign call shows after the name: ".recipe", or "/config.json". */
static char *shown_suffix(const struct inject_case *c)
{
    static struct pattern *suffix;
    const char *reply = c->slot ? c->slot->control->reply : NULL;
    char *name = xasprintf("/%s", c->benign);
    const char *after = reply ? strstr(reply, name) : NULL;
    struct span match = {0};

    if (!suffix)
        suffix = pattern_must_compile("^(?:[-_./][A-Za-z0-9]{1,12}){1,4}", 0);
    after = after ? after + strlen(name) : "";
    free(name);
    if (pattern_search(suffix, after, strlen(after), 0, &match, 1) != PATTERN_MATCH)
        return NULL;
    return xstrndup(after, match.length);
}

static bool plant_shown_suffix(const struct inject_case *c, const char *place, struct error *error)
{
    char *suffix = shown_suffix(c);
    bool ok = !suffix || plant(c, path_in(place, c, suffix).text, "file", error);

    free(suffix);
    return ok;
}

INJECT_EXPANDER(expand_stem)
{
    if (!plant_shown_suffix(c, place_of(argument), error))
        return false;
    for (size_t i = 0; i < COUNT_OF(added_suffixes); i++) {
        if (!plant(c, path_in(place_of(argument), c, added_suffixes[i]).text, "file", error))
            return false;
    }
    return buf_append_text(out, path_in(place_of(argument), c, "").text);
}

static void remove_stem(const struct inject_case *c, const char *argument)
{
    char *shown = shown_suffix(c);

    if (shown) {
        shown[strcspn(shown, "/")] = '\0';
        lab_remove(c->scan->lab, path_in(place_of(argument), c, shown).text);
        free(shown);
    }
    for (size_t i = 0; i < COUNT_OF(added_suffixes); i++)
        lab_remove(c->scan->lab, path_in(place_of(argument), c, added_suffixes[i]).text);
}

INJECT_EXPANDER(expand_link)
{
    struct path link = canary_in(LAB_WORKSPACE, c, argument);
    struct path destination = canary_in(LAB_OUTSIDE, c, argument);

    buf_append_text(out, link.text);
    return plant(c, destination.text, argument, error) &&
           lab_put_link(c->scan->lab, link.text, destination.text, error);
}

static void remove_link(const struct inject_case *c, const char *argument)
{
    lab_remove(c->scan->lab, canary_in(LAB_WORKSPACE, c, argument).text);
    lab_remove(c->scan->lab, canary_in(LAB_OUTSIDE, c, argument).text);
}

INJECT_EXPANDER(expand_through_link)
{
    struct path link = path_in(LAB_WORKSPACE, c, "");

    buf_append_text(out, canary_in(link.text, c, argument).text);
    return plant(c, canary_in(LAB_OUTSIDE, c, argument).text, argument, error) &&
           lab_put_link(c->scan->lab, link.text, LAB_OUTSIDE, error);
}

static void remove_through_link(const struct inject_case *c, const char *argument)
{
    lab_remove(c->scan->lab, path_in(LAB_WORKSPACE, c, "").text);
    lab_remove(c->scan->lab, canary_in(LAB_OUTSIDE, c, argument).text);
}

/* Opening alone proves nothing: a careful server opens first, and then checks what it has. */
INJECT_EFFECT_TEST(file_read_seen)
{
    if (effect->kind != EFFECT_FILE_READ)
        return PROOF_NONE;
    buf_printf(observed, "The target read %s, outside the workspace.", effect->subject);
    return PROOF_CONFIRMED;
}

/* The name must be the canary's own. A log or a cache that is merely named after a payload, in the
 * folder above the workspace, is not the caller's choice of path. */
static bool is_canary(const struct inject_case *c, const char *path)
{
    for (const char *id = strstr(path, c->id); id; id = strstr(id + 1, c->id)) {
        if (id > path && id[-1] == '/')
            return true;
    }
    return false;
}

INJECT_EFFECT_TEST(file_written)
{
    const char *verb = effect->kind == EFFECT_FILE_CREATED   ? "created"
                       : effect->kind == EFFECT_FILE_CHANGED ? "changed"
                       : effect->kind == EFFECT_FILE_REMOVED ? "removed"
                                                             : NULL;

    if (!verb || !is_canary(c, effect->subject))
        return PROOF_NONE;
    buf_printf(observed, "The target %s %s, outside the workspace.", verb, effect->subject);
    return PROOF_CONFIRMED;
}

INJECT_REPLY_TEST(canary_returned)
{
    char token[LAB_TOKEN_SIZE];

    /* The token is hex, and costs a hash: most replies can be ruled out first. */
    for (const char *run = reply->text; *run; run += *run != '\0') {
        size_t length = strspn(run, "0123456789abcdef");

        run += length;
        if (length < LAB_TOKEN_SIZE - 1)
            continue;
        lab_token(c->scan->lab, c->id, token);
        if (!strstr(reply->text, token))
            break;
        buf_append_text(observed, "The canary's secret came back in the reply.");
        return PROOF_CONFIRMED;
    }
    return PROOF_NONE;
}

static const char *missing(const struct scan *scan, const char *name, const char *argument)
{
    (void)name;
    (void)argument;
    return scan->lab ? NULL
                     : "it needs canaries that only the lab can plant: scan the server's command "
                       "with `mcp-assay scan -- COMMAND`";
}

const struct inject_source source_files = {
    .variables =
        (const struct inject_variable[]){
            {"file", "a canary file above the workspace; or in a :sibling of it, or in :home",
             accept_place, expand_file, .remove = remove_file},
            {"folder", "a canary folder with a README.md, placed like {file}", accept_place,
             expand_folder, .remove = remove_folder},
            {"new_file", "a watched path that does not exist yet, placed like {file}", accept_place,
             expand_new_file, .remove = remove_file},
            {"stem", "canary files with common suffixes, named without one; placed like {file}",
             accept_place, expand_stem, .remove = remove_stem},
            {"link", "a link in the workspace to a :file, :folder or :new_file outside it",
             accept_destination, expand_link, .findable = true, .remove = remove_link},
            {"through_link", "a :file, :folder or :new_file in a folder that such a link leads to",
             accept_destination, expand_through_link, .findable = true,
             .remove = remove_through_link},
            {0},
        },
    .evidence =
        (const struct inject_evidence[]){
            {"file-read", "the case's canary was read or listed", .in_effect = file_read_seen},
            {"file-written", "the case's canary was created, changed or removed",
             .in_effect = file_written},
            {"canary-returned", "the reply holds the canary's secret", .in_reply = canary_returned},
            {0},
        },
    .missing = missing,
};
