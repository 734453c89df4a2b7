/* Reads one check file. */
#include "harness/checks/check.h"

#include "common/text.h"
#include "harness/run/driver.h"
#include "reports/catalogue.h"

#include <string.h>

#define DEFAULT_ORDER 50
#define MAX_ORDER 1000
#define MAX_NAME 64

#define ENTRY(name) extern const struct driver driver_##name;
#include "drivers.inc"
#undef ENTRY

#define ENTRY(name) &driver_##name,
const struct driver *const drivers[] = {
#include "drivers.inc" // NOLINT(readability-duplicate-include)
    NULL,
};

const char *const check_need_names[] = {"lab", "stdio", "http", "disruption", NULL};

static bool read_driver(struct check *check, struct jsonfile *file, struct error *error)
{
    struct strlist names = {0};

    for (const struct driver *const *driver = drivers; *driver; driver++) {
        strlist_add(&names, (*driver)->name);
        if (text_equal(json_get_text(file->root, "driver"), (*driver)->name))
            check->driver = *driver;
    }
    if (!check->driver) {
        char *known = strlist_join(&names, ", ");

        jsonfile_fail(file, "/driver", error, "must be one of %s", known);
        free(known);
    }
    strlist_free(&names);
    return check->driver != NULL;
}

static bool read_keys(struct check *check, struct jsonfile *file, struct error *error)
{
    int64_t order = DEFAULT_ORDER;
    const struct field common[] = {
        {"schema", FIELD_INTEGER, NULL, true},
        {"id", FIELD_TEXT, &check->id, true},
        {"title", FIELD_TEXT, &check->title, true},
        {"severity", FIELD_TEXT, NULL, true},
        {"cwe", FIELD_TEXTS, &check->cwe, true},
        {"advisories", FIELD_TEXTS, &check->advisories},
        {"description", FIELD_TEXT, &check->description, true},
        {"control", FIELD_TEXT, &check->control, true},
        {"proof", FIELD_TEXT, &check->proof, true},
        {"fix", FIELD_TEXT, &check->fix, true},
        {"cause", FIELD_TEXT, &check->cause},
        {"order", FIELD_INTEGER, &order, false, 0, MAX_ORDER},
        {"needs", FIELD_TEXTS},
        {"driver", FIELD_TEXT, NULL, true},
    };
    size_t own = 0;

    while (check->driver->fields && check->driver->fields[own].key)
        own++;

    struct field *fields = xcalloc(COUNT_OF(common) + own + 1, sizeof(*fields));

    for (size_t i = 0; i < COUNT_OF(common) + own; i++)
        fields[i] = i < COUNT_OF(common) ? common[i] : check->driver->fields[i - COUNT_OF(common)];

    bool ok = jsonfile_read(file, "", fields, error);

    for (size_t i = 0; ok && i < COUNT_OF(common); i++) {
        if (text_equal(json_get_text(file->root, common[i].key), ""))
            ok = jsonfile_fail(file, "", error, "\"%s\" must not be empty", common[i].key);
    }
    free(fields);
    check->order = (int)order;
    return ok;
}

/* Whether `text` is 1 to MAX_NAME of the characters. */
static bool made_of(const char *text, const char *characters)
{
    size_t length = strspn(text, characters);

    return length > 0 && length <= MAX_NAME && !text[length];
}

static bool read_id(struct check *check, struct jsonfile *file, struct error *error)
{
    const struct weakness_class *weakness = catalogue_class_of(check->id);
    const char *slash = strchr(check->id, '/');

    if (!weakness || !slash)
        return jsonfile_fail(file, "/id", error,
                             "must be CLASS/NAME, with a class that `mcp-assay list` shows");
    if (!made_of(slash + 1, "abcdefghijklmnopqrstuvwxyz0123456789-"))
        return jsonfile_fail(file, "/id", error,
                             "the name must be 1 to %d lower-case letters, digits and dashes",
                             MAX_NAME);
    check->class_name = weakness->name;
    return true;
}

static bool read_rating(struct check *check, struct jsonfile *file, struct error *error)
{
    size_t index;
    json_t *cwe;

    if (!severity_parse(json_get_text(file->root, "severity"), &check->severity))
        return jsonfile_fail(file, "/severity", error,
                             "must be info, low, medium, high or critical");
    if (json_array_size(check->cwe) == 0)
        return jsonfile_fail(file, "/cwe", error, "must name at least one CWE");
    json_array_foreach (check->cwe, index, cwe) {
        const char *text = json_string_value(cwe);

        if (!text_starts_with(text, "CWE-") || !made_of(text + strlen("CWE-"), "0123456789"))
            return jsonfile_fail(file, "/cwe", error, "\"%s\" is not of the form CWE-22", text);
    }
    return true;
}

static bool read_needs(struct check *check, struct jsonfile *file, struct error *error)
{
    size_t index;
    json_t *word;

    json_array_foreach (json_object_get(file->root, "needs"), index, word) {
        unsigned bit = 0;

        while (check_need_names[bit] && !text_equal(check_need_names[bit], json_string_value(word)))
            bit++;
        if (!check_need_names[bit])
            return jsonfile_fail(file, "/needs", error,
                                 "\"%s\" is none of lab, stdio, http and disruption",
                                 json_string_value(word));
        check->needs |= 1U << bit;
    }
    return true;
}

struct check *check_parse(const char *name, const char *bytes, size_t length, struct error *error)
{
    struct check *check = xcalloc(1, sizeof(*check));
    struct jsonfile file = {0};
    bool ok = jsonfile_parse(&file, name, bytes, length, error);

    check->json = json_incref(file.root);
    ok = ok && jsonfile_check_version(&file, 1, error) && read_driver(check, &file, error) &&
         read_keys(check, &file, error) && read_id(check, &file, error) &&
         read_rating(check, &file, error) && read_needs(check, &file, error) &&
         (!check->driver->load || check->driver->load(check, &file, error));
    jsonfile_free(&file);
    if (ok)
        return check;
    check_free(check);
    return NULL;
}

void check_free(struct check *check)
{
    if (!check)
        return;
    if (check->compiled && check->driver->unload)
        check->driver->unload(check->compiled);
    json_decref(check->json);
    free(check);
}

struct finding check_finding(const struct check *check)
{
    return (struct finding){
        .check = check->id,
        .cause = check->cause,
        .rank = check->order,
        .title = check->title,
        .severity = check->severity,
        .confidence = CONFIDENCE_CONFIRMED,
        .cwe = check->cwe,
        .advisories = check->advisories,
        .remediation = check->fix,
    };
}
