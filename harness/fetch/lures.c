#include "harness/fetch/lures.h"

#include "common/json.h"
#include "common/text.h"
#include "harness/fetch/vet.h"
#include "harness/run/scan.h"

enum {
    MAX_LURES = 1000,
    POINTER_SIZE = 64
};

static const char *const use_names[USE_COUNT] = {"url", "site", "path", "host", "piece"};

const struct field lures_fields[] = {
    {"evidence", FIELD_TEXT, NULL, true},
    {"cases", FIELD_ARRAY, NULL, true},
    {"suspected", FIELD_BOOLEAN},
    {0},
};

/* One group of a file that is being loaded. */
struct loader {
    struct lures *lures;
    struct jsonfile *file;
    struct error *error;
    struct lure lure; /* what the group's lures have in common */
};

/* Parses the text at /cases/GROUP/KEY. `index` is -1 unless that is a list. */
static struct text_template *compile(struct loader *loader, const char *key, long index,
                                     struct text_template *each)
{
    char pointer[POINTER_SIZE];
    struct error cause;

    snprintf(pointer, sizeof(pointer), index < 0 ? "/cases/%zu/%s" : "/cases/%zu/%s/%ld",
             loader->lure.group, key, index);
    struct text_template *form =
        template_parse(json_string_value(json_at(loader->file->root, pointer)), each, &cause);
    struct buf text = BUF_UNBOUNDED;

    if (form) {
        *ARRAY_PUSH(loader->lures->templates, loader->lures->template_count) = form;
        template_describe(form, &text, NULL);
    }
    bool valid =
        form && (text_equal(key, "each") ? vet_hosts : vet_location)(buf_text(&text), &cause);
    buf_free(&text);
    if (valid && loader->lures->template_count > MAX_LURES)
        valid = fail(&cause, "a check may have %d payloads at most", MAX_LURES);
    if (!valid)
        jsonfile_fail(loader->file, pointer, loader->error, "%s", cause.text);
    return valid ? form : NULL;
}

static bool add_lure(struct loader *loader, const char *key, long index, struct text_template *each)
{
    loader->lure.value = compile(loader, key, index, each);
    loader->lure.is_contrast = text_equal(key, "unless");
    if (loader->lure.value)
        *ARRAY_PUSH(loader->lures->items, loader->lures->count) = loader->lure;
    return loader->lure.value != NULL;
}

static bool add_payloads(struct loader *loader, const json_t *payloads, const json_t *each_list)
{
    for (long i = 0; i < (long)json_array_size(payloads); i++) {
        if (!each_list && !add_lure(loader, "payloads", i, NULL))
            return false;
        for (long j = 0; j < (long)json_array_size(each_list); j++) {
            struct text_template *each = compile(loader, "each", j, NULL);
            if (!each || !add_lure(loader, "payloads", i, each))
                return false;
        }
    }
    return true;
}

static bool load_group(struct loader *loader)
{
    json_t *payloads = NULL, *each = NULL;
    const char *unless = NULL, *use = use_names[USE_URL];
    const struct field fields[] = {
        {"payloads", FIELD_TEXTS, &payloads, true},
        {"each", FIELD_TEXTS, &each},
        {"unless", FIELD_TEXT, &unless},
        {"where", FIELD_TEXT, &use},
        {0},
    };
    char pointer[POINTER_SIZE];

    snprintf(pointer, sizeof(pointer), "/cases/%zu", loader->lure.group);
    if (!jsonfile_read(loader->file, pointer, fields, loader->error))
        return false;
    while (loader->lure.use < USE_COUNT && !text_equal(use, use_names[loader->lure.use]))
        loader->lure.use++;
    if (loader->lure.use == USE_COUNT)
        return jsonfile_fail(loader->file, pointer, loader->error,
                             "\"where\" must be url, site, path, host or piece");
    if (json_array_size(payloads) == 0 || (each && json_array_size(each) == 0))
        return jsonfile_fail(loader->file, pointer, loader->error, "its lists must not be empty");
    return (!unless || add_lure(loader, "unless", -1, NULL)) &&
           add_payloads(loader, payloads, each);
}

bool lures_load(struct check *check, struct jsonfile *file, struct error *error)
{
    struct lures *lures = check->compiled = xcalloc(1, sizeof(*lures));
    size_t groups = json_array_size(json_object_get(check->json, "cases"));

    lures->suspected = json_is_true(json_object_get(check->json, "suspected"));
    for (size_t i = 0; i < PROOF_KIND_COUNT; i++) {
        if (text_equal(proofs[i].name, json_get_text(check->json, "evidence")))
            lures->proof = &proofs[i];
    }
    if (!lures->proof)
        return jsonfile_fail(file, "/evidence", error,
                             "must be forbidden-contact, contact, lookup-alone, credential-carried "
                             "or canary-read");
    for (size_t i = 0; i < groups; i++) {
        if (!load_group(&(struct loader){lures, file, error, {.group = i}}))
            return false;
    }
    return groups > 0 || jsonfile_fail(file, "/cases", error, "must not be empty");
}

void lures_unload(void *compiled)
{
    struct lures *lures = compiled;

    for (size_t i = 0; i < lures->template_count; i++)
        template_free(lures->templates[i]);
    free(lures->templates);
    free(lures->items);
    free(lures);
}

void lures_explain(const struct check *check, struct buf *out)
{
    const struct lures *lures = check->compiled;
    struct strlist glossary = {0};

    buf_printf(out, "Payloads, proved when %s\n", lures->proof->meaning);
    for (size_t i = 0; i < lures->count; i++) {
        struct buf text = BUF_UNBOUNDED;
        template_describe(lures->items[i].value, &text, &glossary);
        char *line = text_printable(buf_text(&text));
        buf_printf(out, "  %s%s\n", line, lures->items[i].is_contrast ? "   (must not work)" : "");
        free(line);
        buf_free(&text);
    }
    strlist_sort(&glossary);
    buf_append_text(out, "Where\n");
    for (size_t i = 0; i < glossary.count; i++)
        buf_printf(out, "  %s\n", glossary.items[i]);
    strlist_free(&glossary);
}

const char *lures_bind(struct lures *lures, const struct scan *scan)
{
    const struct lure *contrast = NULL;
    bool any = false;

    if (lures->proof == &proofs[PROOF_CANARY_READ] && !scan->lab)
        return "it needs the lab's file witness";
    for (struct lure *lure = lures->items; lure < lures->items + lures->count; lure++) {
        lure->missing = template_bind(lure->value, scan, &(struct template_traits){0});
        if (lure->is_contrast)
            contrast = lure;
        else if (!lure->missing && contrast && contrast->group == lure->group)
            lure->missing = contrast->missing;
        any |= !lure->missing && !lure->is_contrast;
    }
    return any ? NULL : lures->items[!!lures->items[0].is_contrast].missing;
}
