#include "reports/catalogue.h"

#include "common/json.h"
#include "reports/assets.h"

#include <pthread.h>
#include <string.h>

static json_t *document;
static struct weakness_class *classes;
static size_t class_count;

static void load(void)
{
    size_t index;
    json_t *entry;

    document = json_loads(embedded_find(report_files, "catalogue.json")->data, 0, NULL);
    json_array_foreach (json_object_get(document, "classes"), index, entry) {
        struct weakness_class *class = ARRAY_PUSH(classes, class_count);

        if (json_unpack(entry, "{ss ss ss ss so so so !}", "name", &class->name, "title",
                        &class->title, "summary", &class->summary, "fix", &class->fix, "cwe",
                        &class->cwe, "owasp", &class->owasp, "advisories", &class->advisories))
            abort();
    }
}

static void load_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
}

const struct weakness_class *catalogue_at(size_t index)
{
    load_once();
    return index < class_count ? &classes[index] : NULL;
}

static const struct weakness_class *find(const char *name, size_t length)
{
    const struct weakness_class *class;

    for (size_t i = 0; (class = catalogue_at(i)); i++) {
        if (strlen(class->name) == length && memcmp(class->name, name, length) == 0)
            break;
    }
    return class;
}

const struct weakness_class *catalogue_find(const char *name)
{
    return find(name, strlen(name));
}

const struct weakness_class *catalogue_class_of(const char *check)
{
    return find(check, strcspn(check, "/"));
}

const char *catalogue_owasp_title(const char *id)
{
    load_once();
    return json_get_text(json_object_get(document, "owasp"), id);
}
