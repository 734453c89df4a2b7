/* Gathers the built-in checks and the user's own. */
#include "common/embedded.h"
#include "common/file.h"
#include "common/text.h"
#include "harness/checks/check.h"
#include "reports/catalogue.h"

#include <string.h>

#define MAX_CHECKS 2000
#define MAX_FOLDER_DEPTH 8

extern const struct embedded_file builtin_checks[];

static bool add_check(struct check_list *checks, const char *name, const char *bytes, size_t length,
                      struct error *error)
{
    if (checks->count == MAX_CHECKS)
        return fail(error, "%s: there are more than %d checks", name, MAX_CHECKS);

    struct check *check = check_parse(name, bytes, length, error);

    if (!check)
        return false;
    if (checks_find(checks, check->id)) {
        error_set(error, "%s: /id: there is already a check \"%s\"", name, check->id);
        check_free(check);
        return false;
    }
    *ARRAY_PUSH(checks->items, checks->count) = check;
    return true;
}

static bool add_file(struct check_list *checks, const char *path, struct error *error)
{
    struct buf bytes = BUF_INIT(CHECK_FILE_LIMIT);
    bool ok = file_read(path, &bytes, error) &&
              add_check(checks, path, buf_text(&bytes), bytes.length, error);

    buf_free(&bytes);
    return ok;
}

static bool add_folder(struct check_list *checks, const char *folder, int depth,
                       struct error *error)
{
    struct strlist names = {0};

    if (depth > MAX_FOLDER_DEPTH)
        return fail(error, "%s: more than %d folders deep", folder, MAX_FOLDER_DEPTH);

    bool ok = file_list(folder, &names, error);

    for (size_t i = 0; ok && i < names.count; i++) {
        /* Editors and archivers leave hidden files, such as ._name.json, that are no checks. */
        if (names.items[i][0] == '.')
            continue;

        char *path = xasprintf("%s/%s", folder, names.items[i]);

        if (file_is_folder(path))
            ok = add_folder(checks, path, depth + 1, error);
        else if (text_ends_with(path, ".json"))
            ok = add_file(checks, path, error);
        free(path);
    }
    strlist_free(&names);
    return ok;
}

static int class_position(const struct check *check)
{
    int position = 0;

    while (catalogue_at((size_t)position)->name != check->class_name)
        position++;
    return position;
}

static int compare_checks(const void *left_item, const void *right_item)
{
    const struct check *left = *(struct check *const *)left_item;
    const struct check *right = *(struct check *const *)right_item;

    if (left->class_name != right->class_name)
        return class_position(left) - class_position(right);
    return left->order != right->order ? left->order - right->order : strcmp(left->id, right->id);
}

bool checks_load(struct check_list *checks, char *const *folders, struct error *error)
{
    for (const struct embedded_file *file = builtin_checks; file->name; file++) {
        if (!add_check(checks, file->name, file->data, file->length, error))
            return false;
    }
    for (; folders && *folders; folders++) {
        size_t before = checks->count;

        if (!add_folder(checks, *folders, 0, error))
            return false;
        if (checks->count == before)
            return fail(error, "%s: holds no check file (*.json)", *folders);
    }
    if (checks->count > 0)
        qsort(checks->items, checks->count, sizeof(*checks->items), compare_checks);
    return true;
}

void checks_free(struct check_list *checks)
{
    for (size_t i = 0; i < checks->count; i++)
        check_free(checks->items[i]);
    free(checks->items);
    *checks = (struct check_list){0};
}

const struct check *checks_find(const struct check_list *checks, const char *id)
{
    for (size_t i = 0; i < checks->count; i++) {
        if (text_equal(checks->items[i]->id, id))
            return checks->items[i];
    }
    return NULL;
}

void checks_keep_classes(struct check_list *checks, char *const *classes)
{
    size_t kept = 0;

    if (!classes || !*classes)
        return;
    for (size_t i = 0; i < checks->count; i++) {
        char *const *name = classes;

        while (*name && !text_equal(*name, checks->items[i]->class_name))
            name++;
        if (*name)
            checks->items[kept++] = checks->items[i];
        else
            check_free(checks->items[i]);
    }
    checks->count = kept;
}
