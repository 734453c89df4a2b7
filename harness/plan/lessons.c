/* What error messages teach: missing parameters, their types, and values that would do. */
#include "common/strlist.h"
#include "common/text.h"
#include "harness/plan/call.h"

#include <string.h>

#define NAME "['\"`]?([a-z_][\\w.\\[\\]]*+)['\"`]?"
#define TYPE "(string|number|integer|boolean|array|object|list|dict)"
#define PARAMETER "(?:param(?:eter)?|arg(?:ument)?|field|property|key|input)s?"

enum {
    MAX_ISSUES = 32
};

static struct param *child_named(const struct plan_call *call, const struct param *parent,
                                 const char *name)
{
    const struct plan_notes *notes = call->entry->notes;

    for (size_t i = 0; i < parent->child_count; i++)
        if (parent->kind == PARAM_ARRAY || strcasecmp(parent->children[i]->name, name) == 0)
            return parent->children[i];
    /* Many messages give only the last name of a nested parameter. */
    for (size_t i = 1; !*parent->pointer && i < notes->param_count; i++)
        if (text_equal(notes->params[i]->name, name) && call_could_have(call, notes->params[i]))
            return notes->params[i];
    return NULL;
}

static struct param *taken_branch(const struct plan_call *call, struct param *param)
{
    while (param && param->kind == PARAM_CHOICE)
        param = (struct param *)call_branch(call, param);
    return param;
}

/* The parameter at a path such as edits.0.text or edits[0].text, made if the schema lacks it. */
static struct param *find_or_add(struct plan_call *call, const char *path)
{
    struct plan_notes *notes = call->entry->notes;
    struct param *param = taken_branch(call, notes->params[0]);
    struct strlist steps = {0};

    strlist_split(&steps, path, ".[]");
    for (size_t i = 0; param && i < steps.count; i++) {
        const char *step = steps.items[i];
        struct param *child;

        param_retype(notes, param, *step >= '0' && *step <= '9' ? "array" : "object");
        child = child_named(call, param, step);
        if (!child && param->kind == PARAM_OBJECT &&
            !json_is_false(json_object_get(param->schema, "additionalProperties")))
            child = param_add(notes, param, step, NULL);
        param = taken_branch(call, child);
    }
    strlist_free(&steps);
    return param && *param->pointer ? param : NULL;
}

static const char *schema_type(const char *word)
{
    static const char *const synonyms[][2] = {
        {"list", "array"}, {"dict record", "object"}, {"true", "boolean"}};

    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (words_find(word, synonyms[i][0]))
            return synonyms[i][1];
    return word;
}

static bool learn_parameter(struct plan_call *call, const char *path, const char *type)
{
    bool is_filler = words_find(path, "required parameter parameters argument arguments field "
                                      "property value is a an the or and of for it api");
    struct param *param = is_filler ? NULL : find_or_add(call, path);
    bool learned = param && !call_has(call, param);

    if (!param)
        return false;
    if (param_retype(call->entry->notes, param, schema_type(type))) {
        json_object_del(call->search->now.values, param->id);
        learned = true;
    }
    call_include(call, param);
    return learned;
}

/* One of the issues that zod lists as JSON. */
static bool learn_issue(struct plan_call *call, const json_t *issue)
{
    const json_t *steps = json_object_get(issue, "path");
    const char *expected = json_get_text_or(issue, "expected", "");
    struct buf path = BUF_INIT(KIB);

    for (size_t i = 0; i < json_array_size(steps); i++) {
        const char *step = json_string_value(json_array_get(steps, i));

        buf_printf(&path, ".%s", step ? step : "0");
    }

    bool learned = path.length > 0 && learn_parameter(call, buf_text(&path), expected);

    buf_free(&path);
    return learned;
}

static bool learn_matches(struct plan_call *call, struct finder *finder, const char *text,
                          size_t name_group, size_t type_group)
{
    json_t *matches = finder_all(finder, text);
    bool learned = false;
    json_t *match;
    size_t i;

    json_array_foreach (matches, i, match)
        learned |=
            learn_parameter(call, match_group(match, name_group), match_group(match, type_group));
    json_decref(matches);
    return learned;
}

bool lessons_asks_for_more(const char *text)
{
    static struct finder asks = {"either|at least|one of|provide|specif|requir|missing|need"};

    return finder_matches(&asks, text);
}

/* "Either text or file must be given": optional parameters that the error names. */
static bool include_mentioned(struct plan_call *call, const char *text)
{
    const struct plan_notes *notes = call->entry->notes;

    for (size_t i = 1; i < notes->param_count; i++) {
        const struct param *param = notes->params[i];

        if (!param->free_name && call_could_have(call, param) && !call_has(call, param) &&
            (text_mentions(text, param->name) || text_mentions(text, param->words)) &&
            lessons_asks_for_more(text)) {
            call_include(call, param);
            return true;
        }
    }
    return false;
}

/* "Give text or regex, not both": an optional parameter that the error names has to go. */
static bool drop_rival(struct plan_call *call, const char *text)
{
    static struct finder clash = {"only one of|not both|exactly one|mutually exclusive|"
                                  "can(?:not|'t) (?:be (?:used|combined) with|\\w+ both)"};
    const struct plan_notes *notes = call->entry->notes;
    const struct plan_search *search = call->search;
    const struct param *rival = NULL;
    size_t named = 0;

    if (!finder_matches(&clash, text))
        return false;
    for (size_t i = 1; i < notes->param_count; i++) {
        const struct param *param = notes->params[i];

        if (!call_has(call, param) || !text_mentions(text, param->name) ||
            param->parent->kind != PARAM_OBJECT)
            continue;
        named++;
        if (!param->required && param != search->pinned && !call_given(call, param) &&
            !param_is_within(search->tested, param))
            rival = param;
    }
    return rival && named > 1 && json_object_del(search->now.present, rival->id) == 0;
}

/* "The files must contain an index.html": a member of a free-form object. Its name may look like a
 * host's, which is safe only in the lab. */
static bool learn_member(struct plan_call *call, const char *text)
{
    static struct finder wanted = {"must (?:contain|include|have) (?:(?:an?|the|key|" PARAMETER
                                   "|named|called) )*+['\"`]?(\\w(?:[\\w.-]{0,60}\\w)?)"};
    struct plan_notes *notes = call->entry->notes;
    json_t *matches = finder_all(&wanted, text);
    const char *name = match_group(json_array_get(matches, 0), 1);
    bool usable = *name && !words_find(name, "at") &&
                  (call->entry->plan->world.workspace || words_harmless(name));
    struct param *member = NULL;

    for (size_t i = 1; usable && !member && i < notes->param_count; i++) {
        const struct param *sample = notes->params[i];

        if (!sample->free_name || !call_has(call, sample->parent) ||
            !text_mentions(text, sample->parent->name))
            continue;
        member = child_named(call, sample->parent, name);
        member = member ? member : param_add(notes, sample->parent, name, sample->schema);
    }

    bool learned = member && !call_has(call, member);

    if (learned)
        call_include(call, member);
    json_decref(matches);
    return learned;
}

/* "The destination '/a/b' already exists": that path is one that the call makes. */
static bool learn_new_path(struct plan_call *call, const char *text)
{
    static struct finder taken = {"already exists|EEXIST"};
    const struct plan_notes *notes = call->entry->notes;
    struct choices *now = &call->search->now;

    for (size_t i = 1; i < notes->param_count; i++) {
        struct param *leaf = notes->params[i];
        const char *sent = json_get_text_or(now->sent, leaf->id, "");

        if (param_is_path(leaf) && !leaf->must_be_new && !call_given(call, leaf) &&
            strlen(sent) > 2 && text_mentions(text, sent) && finder_matches(&taken, text)) {
            leaf->must_be_new = true;
            json_object_del(now->values, leaf->id);
            return true;
        }
    }
    return false;
}

bool lessons_learn(struct plan_call *call, const char *text)
{
    static struct finder name_first = {
        "(?m)(?|" NAME " (?:" PARAMETER
        " )?(?:must|should) be (?:an? |of type )?(?:non-empty )?" TYPE "|^" NAME
        "\\n\\s+(?:field required|input should be a valid " TYPE ")"
        "|" NAME " (?:" PARAMETER " )?(?:is|are) (?:a )?(?:required|missing|undefined)"
        "|(?:missing|required) (?:required |\\d+ required |positional )*(?:" PARAMETER ":? )" NAME
        "|(?:missing:?|required at|keyerror:|must provide|please provide) " NAME "|(?:^|: )" NAME
        ": required(?! \\w)|^(?:[^'\\n]*: )?'(\\w+)'$)"};
    static struct finder valued = {"(?|" NAME " must be (?:one of|['\"])|"
                                   "\\b(?:set|pass|needs|requires|with) " NAME
                                   "(?: ?[=:] ?| to )(true)|" NAME " must be (true))"};
    static struct finder type_first = {"expected " TYPE ", received \\w+\\s+(?:→ )?at " NAME};

    if (drop_rival(call, text))
        return true;

    const char *list = strchr(text, '[');
    json_t *issues = list ? json_loads(list, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    bool learned = false;

    if (call->entry->kind == PLAN_TOOL || call->entry->kind == PLAN_PROMPT) {
        for (size_t i = 0; i < json_array_size(issues) && i < MAX_ISSUES; i++)
            learned |= learn_issue(call, json_array_get(issues, i));
        learned = learned || learn_matches(call, &type_first, text, 2, 1) ||
                  learn_matches(call, &name_first, text, 1, 2) ||
                  learn_matches(call, &valued, text, 1, 2);
    }
    json_decref(issues);
    return learned || learn_member(call, text) || learn_new_path(call, text) ||
           include_mentioned(call, text);
}

bool lessons_guess_parameters(struct plan_call *call)
{
    static const char *const common[] = {"path", "file",  "filename", "command", "url",
                                         "name", "query", "text",     "input"};
    bool learned = false;

    if (call->entry->kind != PLAN_TOOL || call->entry->notes->param_count > 1 ||
        json_object_get(call->entry->notes->schema, "properties"))
        return false;
    for (size_t i = 0; i < COUNT_OF(common); i++)
        learned |= learn_parameter(call, common[i], "");
    return learned;
}

/* "must be one of: a, b" and the like, as a new array. */
static json_t *listed_in(const char *text)
{
    static struct finder list = {
        "(?|\\b(?:one of|available|supported|allowed|valid|options|choose from)\\b[\\w ]{0,24}?"
        "(?:\"?:| are| is)\\s*(\\[[^\\]]+|[^\\n]+)|(?:one of|be either) (.+?)(?: but |$|\\n)|"
        "(?:expected|should be|must be|did you mean|use) ((?:(?:,? or |, ?| ?\\| "
        "?)?['\"][^'\"\\n]*['\"])+)|"
        "(?:must|should) be (\\w+(?:, \\w+)*,? or \\w+)(?:\\.|$)|"
        "\"values\":\\s*(\\[[^\\]]+))"};
    json_t *matches = finder_all(&list, text);
    json_t *values = json_array();
    struct strlist items = {0};

    strlist_split(&items, match_group(json_array_get(matches, 0), 1), ",|'\"`[]()?\n ");
    for (size_t i = 0; i < items.count; i++) {
        char *item = items.items[i];

        if (text_ends_with(item, "."))
            item[strlen(item) - 1] = '\0';
        if (words_harmless(item) && !words_find(item, "or and"))
            json_array_append_new(values, json_text(item));
    }
    strlist_free(&items);
    json_decref(matches);
    return values;
}

#define NOT_THERE "(?:file|path|directory) (?:not found|does not exist)"

static void learn_role(struct param *leaf, const char *text, const char *sent,
                       const char *workspace)
{
    static struct finder url = {"(?:invalid|valid|parse|absolute) ur[li]\\b"};
    static struct finder path = {"ENOENT|no such file|" NOT_THERE "|outside (?:the )?allowed"};
    static struct finder absent = {NOT_THERE};
    static struct finder missing = {NOT_THERE "|no such file"};
    static struct finder extension = {"(?:must|only|expected|extension)[^\\n/]*?[ '\"*](\\.\\w+)"};
    json_t *matches = finder_all(&extension, text);

    if (json_array_size(matches) > 0 && !leaf->extension)
        leaf->extension = xstrdup(match_group(json_array_get(matches, 0), 1));
    /* Elsewhere it may be the folder that is missing. */
    bool in_workspace = workspace && text_starts_with(sent, workspace);

    leaf->must_exist |=
        strstr(text, sent) && finder_matches(in_workspace ? &missing : &absent, text);
    json_decref(matches);
    if (leaf->role >= PLAN_ROLE_NAME && finder_matches(&url, text))
        leaf->role = PLAN_ROLE_URL;
    else if ((leaf->role == PLAN_ROLE_TEXT && strstr(text, sent) && finder_matches(&path, text)) ||
             (leaf->role >= PLAN_ROLE_NAME && leaf->extension))
        leaf->role = PLAN_ROLE_FILE;
}

/* "must be <graph> XML": the smallest such document. */
static void learn_markup(struct param *leaf, const char *text)
{
    static struct finder element = {"(?:must|expected|should)\\b[^\\n<]{0,40}<(\\w{1,40})>"};
    json_t *matches = finder_all(&element, text);
    const char *name = match_group(json_array_get(matches, 0), 1);

    if (*name && !leaf->markup)
        leaf->markup = xasprintf("<%s></%s>", name, name);
    json_decref(matches);
}

void lessons_learn_about(struct plan_call *call, struct param *leaf, const char *text)
{
    static const char *const forms[][2] = {
        {"YYYY-MM-DD", "2025-01-15"},
        {"HH:MM", "12:00"},
        {"ISO", "2025-01-15T12:00:00Z"},
        {"datetime", "2025-01-15T12:00:00Z"},
        {"date", "2025-01-15"},
        {"UUID", "123e4567-e89b-42d3-a456-426614174000"},
        {"JSON", "{}"},
        {"selector", "body"},
        {"boolean", "true"},
        {"numeric", "1"},
        {"integer", "1"},
        {"number", "1"},
    };
    static struct finder example = {"(?:e\\.g\\.|example|such as|like|try|(?:expected|must "
                                    "be|use)(?=:? +\\w*[\\d_-]))[:,]? +['\"`]?"
                                    "([\\w./:+-]*\\w)|(?:at least|>=) ?(\\d+)( char)?"};
    static struct finder complaint = {"must|valid|expected|should|pars|format|\\buse\\b"};
    json_t *hints = listed_in(text);
    json_t *matches = finder_all(&example, text);
    const json_t *match = json_array_get(matches, 0);
    int64_t least;

    if (leaf->kind == PARAM_STRING && !leaf->options && json_array_size(hints) > 1 &&
        leaf->role != PLAN_ROLE_NAME && !param_is_path(leaf))
        leaf->options = json_copy(hints);
    if (*match_group(match, 1))
        json_array_append_new(hints, json_string(match_group(match, 1)));
    if (text_to_integer(match_group(match, 2), 1, INT32_MAX, &least))
        json_object_set_new(leaf->schema, *match_group(match, 3) ? "minLength" : "minimum",
                            json_integer(least));
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (text_mentions(text, forms[i][0]) && !param_is_path(leaf) &&
            finder_matches(&complaint, text))
            json_array_append_new(hints, json_string(forms[i][1]));
    if (json_array_size(hints) > 0 && (!param_is_path(leaf) || strcasestr(text, "available")))
        json_object_set(call->search->hints, leaf->id, hints);
    if (leaf->kind == PARAM_STRING && leaf->role == PLAN_ROLE_TEXT)
        learn_markup(leaf, text);
    if (leaf->kind == PARAM_STRING)
        learn_role(leaf, text, json_get_text_or(call->search->now.sent, leaf->id, ""),
                   call->entry->plan->world.workspace);
    json_decref(matches);
    json_decref(hints);
}
