/* What a string parameter seems to hold, by its format, its name and then its description. */
#include "common/text.h"
#include "harness/plan/param.h"

#include <string.h>

const char *param_description(const struct param *param)
{
    const char *own = json_get_text(param->schema, "description");

    if (!own && param->parent && (param->parent->kind != PARAM_OBJECT || param->free_name))
        return param_description(param->parent);
    return own ? own : "";
}

bool param_is_selector(const struct param *param)
{
    return words_find(words_last(param->words), "action operation op mode method command "
                                                "subcommand type kind engine backend language");
}

/* "path" alone may be either. */
static enum plan_role file_or_folder(const struct plan_notes *notes, const struct param *param)
{
    static struct finder folder = {"^(?:(?!file).)*(?:director|folder|repositor|project|目录)"};

    if (words_find(param->words, "file"))
        return PLAN_ROLE_FILE;
    if (words_find(param->words, "dir directory folder repo repository project root workspace") ||
        words_find(notes->words, "dir directory folder list ls tree search find glob mkdir") ||
        finder_matches(&folder, param_description(param)))
        return PLAN_ROLE_FOLDER;
    return PLAN_ROLE_FILE;
}

static enum plan_role role_by_description(const struct plan_notes *notes, const struct param *param)
{
    static struct finder url = {"^(?:\\S+\\s+){0,4}?(?:urls?|uri)\\b"};
    static struct finder path = {
        "^(?:\\S+\\s+){0,4}?(?:paths?|file ?names?)\\b|路径|"
        "^(?:\\S+\\s+){0,2}?(?:file|directory|folder)(?: to | whose|\\W*$)"};
    static struct finder sql = {"^(?:\\S+\\s+){0,3}?sql(?:ite)? (?:query|statement)"};
    const char *description = param_description(param);

    if (finder_matches(&url, description))
        return PLAN_ROLE_URL;
    if (finder_matches(&path, description) ||
        (words_find(param->words, "source src destination dest dst target from to") &&
         words_find(notes->words, "file directory folder")))
        return file_or_folder(notes, param);
    return finder_matches(&sql, description) ||
                   (text_equal(param->words, "query") && words_find(notes->words, "sql"))
               ? PLAN_ROLE_SQL
               : PLAN_ROLE_TEXT;
}

enum plan_role param_guess_role(const struct plan_notes *notes, const struct param *param)
{
    static const char *const last_words[] = {
        [PLAN_ROLE_COMMAND] = "command cmd commandline shell",
        [PLAN_ROLE_CODE] = "script expression expr formula snippet javascript function",
        [PLAN_ROLE_SQL] = "sql statement",
        [PLAN_ROLE_FILE] = "file filename filepath",
        [PLAN_ROLE_FOLDER] = "dir directory folder cwd root workdir dirname",
        [PLAN_ROLE_URL] = "url uri href link endpoint webhook website",
        [PLAN_ROLE_HOST] = "host hostname domain server ip",
        [PLAN_ROLE_NAME] = "id name key slug uuid handle identifier ref branch table tag",
    };
    const char *format = json_get_text_or(param->schema, "format", "");
    const char *last = words_last(param->words);

    if (words_find(format, "uri url iri"))
        return PLAN_ROLE_URL;
    if (words_find(format, "hostname idn-hostname ipv4 ipv6") ||
        text_equal(param->words, "host name"))
        return PLAN_ROLE_HOST;
    if (text_equal(last, "path") || text_ends_with(format, "path"))
        return file_or_folder(notes, param);
    if (text_ends_with(param->words, "file name"))
        return PLAN_ROLE_FILE;
    if (text_equal(param->words, "code") || text_ends_with(param->words, "source code"))
        return PLAN_ROLE_CODE;
    for (enum plan_role role = 0; role < COUNT_OF(last_words); role++)
        if (words_find(last, last_words[role]))
            return role;
    return role_by_description(notes, param);
}

bool param_is_delay(const struct param *param)
{
    return param->kind == PARAM_NUMBER && !words_find(param->words, "timeout max") &&
           words_find(param->words, "duration delay sleep wait second ms time interval");
}

bool param_identifies(const struct param *param)
{
    return param->role == PLAN_ROLE_NAME ||
           (param->kind <= PARAM_NUMBER && words_find(words_last(param->words), "id number pid"));
}
