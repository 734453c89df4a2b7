#include "targets/gateway/trust/pins.h"

#include "common/file.h"
#include "common/jsonfile.h"
#include "common/text.h"

#include <string.h>
#include <unistd.h>

/* An upstream that keeps inventing names must not fill memory or the disk. */
#define MAX_PINS 100000

void pin_init(struct pin *pin, const char *name, const json_t *definition)
{
    struct buf text = BUF_UNBOUNDED;

    /* Numbers are as precise as jsonfile_save leaves them. */
    buf_printf(&text, "mcp-assay pin 1\n%zu %s\n", strlen(name), name);
    json_append_to(&text, definition,
                   JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    *pin = (struct pin){name, definition};
    sha256_hex(text.data, text.length, pin->digest);
    sha256_hex(name, strlen(name), pin->stem);
    buf_free(&text);
}

static char *path_of(const struct pins *pins, const char *stem, const char *ending)
{
    return xasprintf("%s/%s%s", pins->folder, stem, ending);
}

json_t *pins_read(const struct pins *pins, const char *stem, const char *ending, struct pin *pin)
{
    char *path = path_of(pins, stem, ending);
    struct jsonfile file;
    json_t *content = NULL;

    if (jsonfile_load(&file, path, NULL) && jsonfile_check_version(&file, 1, NULL) &&
        json_get_text(file.root, "name") && json_object_get(file.root, "definition")) {
        pin_init(pin, json_get_text(file.root, "name"), json_object_get(file.root, "definition"));
        content = text_equal(pin->stem, stem) ? json_incref(file.root) : NULL;
    }
    jsonfile_free(&file);
    free(path);
    return content;
}

json_t *pins_read_verified(const struct pins *pins, const char *stem, struct pin *pin)
{
    json_t *content = pins_read(pins, stem, PIN_ACCEPTED, pin);

    if (content &&
        signature_holds(pins->key, pin->digest, json_get_text_or(content, "signature", "")))
        return content;
    json_decref(content);
    return NULL;
}

static bool save(const struct pins *pins, const struct pin *pin, const char *ending,
                 const char *signature, struct error *error)
{
    char *path = path_of(pins, pin->stem, ending);
    json_t *content = json_pack("{sisssOss*}", "schema", 1, "name", pin->name, "definition",
                                pin->definition, "signature", signature);
    bool ok = jsonfile_save(path, content, 0644, error);

    json_decref(content);
    free(path);
    return ok;
}

bool pins_accept(const struct pins *pins, const struct pin *pin, struct error *error)
{
    char *signature = signature_make(pins->key, pin->digest);
    char *held = path_of(pins, pin->stem, PIN_HELD);
    bool ok = signature ? save(pins, pin, PIN_ACCEPTED, signature, error)
                        : fail(error, "signing needs the private key");

    if (ok)
        unlink(held);
    free(held);
    free(signature);
    return ok;
}

/* Someone may have accepted the definition since it was last seen, so the folder decides. */
static bool folder_admits(const struct pins *pins, const struct pin *pin, bool is_new)
{
    struct pin stored;
    struct error error;
    char *path = path_of(pins, pin->stem, PIN_ACCEPTED);
    json_t *content = pins_read_verified(pins, pin->stem, &stored);
    bool admitted = content && text_equal(stored.digest, pin->digest);

    if (is_new && !file_exists(path) && !(admitted = pins_accept(pins, pin, &error)))
        complain("%s", error.text);
    json_decref(content);
    free(path);
    return admitted;
}

static void hold(struct pins *pins, const struct pin *pin)
{
    struct error error;

    if (text_equal(json_get_text(pins->held, pin->stem), pin->digest))
        return;
    json_set_text(pins->held, pin->stem, pin->digest);
    complain("%s is held back, as no pin has its definition: %s", pin->name,
             pins->folder ? "see `assay-gateway pins diff`" : "a restart would accept it");
    if (pins->folder && !save(pins, pin, PIN_HELD, NULL, &error))
        complain("%s", error.text);
}

bool pins_admit(struct pins *pins, const struct pin *pin)
{
    const char *known = json_get_text(pins->accepted, pin->stem);
    bool is_new = !known && pins->pins_new;

    if (text_equal(known, pin->digest))
        return true;
    if (!known && json_object_size(pins->accepted) + json_object_size(pins->held) >= MAX_PINS)
        return false;

    bool admitted = pins->folder ? folder_admits(pins, pin, is_new) : is_new;

    if (admitted)
        json_set_text(pins->accepted, pin->stem, pin->digest);
    else
        hold(pins, pin);
    return admitted;
}

void pins_free(struct pins *pins)
{
    json_decref(pins->accepted);
    json_decref(pins->held);
    EVP_PKEY_free(pins->key);
    free(pins->folder);
}
