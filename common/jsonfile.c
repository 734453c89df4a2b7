#include "common/jsonfile.h"

#include "common/file.h"
#include "common/text.h"

#include <string.h>

#define SPACE " \t\n"

static char *after_string(char *quote)
{
    char *at = quote + 1;

    while (*at && *at != '"')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at ? at + 1 : at;
}

static char *after_comment(char *at)
{
    if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
        return NULL;

    bool to_line_end = at[1] == '/';

    for (at += 2; *at; at++) {
        if (to_line_end ? at[0] == '\n' : at[0] == '*' && at[1] == '/')
            return to_line_end ? at : at + 2;
    }
    return to_line_end ? at : NULL;
}

/* Overwrites comments and trailing commas with spaces, so that jansson's positions still hold. */
static void blank_extensions(char *at)
{
    char *comma = NULL;
    char previous = '\0';

    while (*at) {
        char *comment_end = after_comment(at);

        if (comment_end) {
            for (; at < comment_end; at++)
                *at = *at == '\n' ? '\n' : ' ';
        } else if (at[0] == '/') {
            return; /* jansson reports it */
        } else if (strchr(SPACE, *at)) {
            at++;
        } else {
            if (comma && (*at == '}' || *at == ']'))
                *comma = ' ';
            comma = *at == ',' && previous != '[' && previous != '{' ? at : NULL;
            previous = *at;
            at = *at == '"' ? after_string(at) : at + 1;
        }
    }
}

/* jansson quotes the token where it stopped, which may be a secret. */
static void drop_quoted_token(json_error_t *problem)
{
    char *near = strstr(problem->text, " near '");

    if (near && json_error_code(problem) != json_error_duplicate_key)
        *near = '\0';
}

bool jsonfile_parse(struct jsonfile *file, const char *name, const char *bytes, size_t length,
                    struct error *error)
{
    struct buf text = BUF_INIT(JSONFILE_LIMIT);
    json_error_t problem;

    *file = (struct jsonfile){0};
    if (!text_decode(bytes, length, &text, error)) {
        buf_free(&text);
        return fail_within(error, "%s", name);
    }
    file->name = xstrdup(name);
    file->text = buf_take(&text);
    blank_extensions(file->text);
    file->root = json_loads(file->text, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &problem);
    if (file->root)
        return true;

    drop_quoted_token(&problem);
    if (file->text[strspn(file->text, SPACE)])
        error_set(error, "%s:%d:%d: %s", name, problem.line, problem.column, problem.text);
    else
        error_set(error, "%s: the file is empty", name);
    jsonfile_free(file);
    return false;
}

bool jsonfile_load(struct jsonfile *file, const char *path, struct error *error)
{
    struct buf bytes = BUF_INIT(JSONFILE_LIMIT);

    *file = (struct jsonfile){0};

    bool ok = file_read(path, &bytes, error) &&
              jsonfile_parse(file, path, buf_text(&bytes), bytes.length, error);

    buf_free(&bytes);
    return ok;
}

void jsonfile_free(struct jsonfile *file)
{
    json_decref(file->root);
    json_decref(file->lines);
    free(file->text);
    free(file->name);
    *file = (struct jsonfile){0};
}

/* jansson keeps no positions, so lines come from a walk over text that it has accepted. */
struct walk {
    char *at;
    int line;
    struct buf pointer;
    json_t *lines;
};

static void skip_between_values(struct walk *walk)
{
    for (; *walk->at && strchr(SPACE ",:", *walk->at); walk->at++)
        walk->line += *walk->at == '\n';
}

static void enter_key(struct walk *walk)
{
    char *end = after_string(walk->at);
    json_t *key = json_loadb(walk->at, (size_t)(end - walk->at), JSON_DECODE_ANY, NULL);

    json_pointer_append(&walk->pointer, key ? json_string_value(key) : "");
    json_decref(key);
    walk->at = end;
}

static void walk_value(struct walk *walk)
{
    size_t own_length = walk->pointer.length;

    if (!walk->pointer.overflowed)
        json_object_set_new(walk->lines, buf_text(&walk->pointer), json_integer(walk->line));
    skip_between_values(walk);

    char opener = *walk->at;

    if (opener != '{' && opener != '[') {
        walk->at = opener == '"' ? after_string(walk->at) : walk->at + strcspn(walk->at, ",]}\n");
        return;
    }
    walk->at++;
    for (size_t index = 0; skip_between_values(walk), !strchr("]}", *walk->at); index++) {
        bool was_overflowed = walk->pointer.overflowed;

        if (opener == '{')
            enter_key(walk);
        else
            buf_printf(&walk->pointer, "/%zu", index);
        walk_value(walk);
        buf_truncate(&walk->pointer, own_length);
        walk->pointer.overflowed = was_overflowed;
    }
    walk->at++;
}

int jsonfile_line(struct jsonfile *file, const char *pointer)
{
    if (!file->lines) {
        struct walk walk = {file->text, 1, BUF_INIT(512), json_object()};

        skip_between_values(&walk);
        walk_value(&walk);
        buf_free(&walk.pointer);
        file->lines = walk.lines;
    }

    char *place = xstrdup(pointer);

    for (char *slash; !json_object_get(file->lines, place) && (slash = strrchr(place, '/'));)
        *slash = '\0';

    int line = (int)json_get_integer(file->lines, place, 1);

    free(place);
    return line;
}

bool jsonfile_fail(struct jsonfile *file, const char *pointer, struct error *error,
                   const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *cause = xvasprintf(format, arguments);
    va_end(arguments);

    error_set(error, "%s:%d: %s%s%s", file->name, jsonfile_line(file, pointer), pointer,
              *pointer ? ": " : "", cause);
    free(cause);
    return false;
}

bool jsonfile_check_version(struct jsonfile *file, int newest, struct error *error)
{
    json_int_t version = json_get_integer(file->root, "schema", 0);

    if (version < 1 && json_object_get(file->root, "schema"))
        return jsonfile_fail(file, "/schema", error, "must be a whole number, such as %d", newest);
    if (version < 1)
        return jsonfile_fail(
            file, "/schema", error,
            "the format's version is missing or no whole number; write \"schema\": %d", newest);
    if (version > newest)
        return jsonfile_fail(file, "/schema", error,
                             "version %lld needs a newer release; this one reads up to %d",
                             (long long)version, newest);
    return true;
}

bool jsonfile_save(const char *path, const json_t *root, unsigned mode, struct error *error)
{
    struct buf text = BUF_INIT(JSONFILE_LIMIT);
    bool ok = json_append_to(&text, root, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) &&
                      buf_append_char(&text, '\n')
                  ? file_replace(path, text.data, text.length, mode, error)
                  : fail(error, "cannot write %s: it would pass %zu bytes", path, text.limit);

    buf_free(&text);
    return ok;
}
