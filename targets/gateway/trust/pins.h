/*
 * Pins: the definition that each name had when it was accepted. With a folder, each pin is a signed
 * file, and a definition that is held back lies beside it until `assay-gateway pins` accepts it.
 * Without one, pins last as long as the process.
 */
#ifndef TARGETS_GATEWAY_TRUST_PINS_H
#define TARGETS_GATEWAY_TRUST_PINS_H

#include "common/encoding.h"
#include "common/json.h"
#include "targets/gateway/trust/signature.h"

#define PIN_ACCEPTED ".json"
#define PIN_HELD ".held"

struct pins {
    char *folder;            /* or NULL */
    EVP_PKEY *key;           /* set if there is a folder */
    bool pins_new;           /* a name that has no pin is accepted on first sight */
    json_t *accepted, *held; /* a name's hash to a digest, as last seen */
};

struct pin {
    const char *name; /* UPSTREAM/KIND/NAME */
    const json_t *definition;
    char digest[SHA256_HEX_SIZE]; /* of both */
    char stem[SHA256_HEX_SIZE];   /* of the name, which is the upstream's text and no file name */
};

void pin_init(struct pin *pin, const char *name, const json_t *definition);
/* Whether the definition may be served. If not, it is kept for review. */
bool pins_admit(struct pins *pins, const struct pin *pin);

/* The content of a pin's file, which `pin` borrows from. NULL if it is missing or malformed. */
json_t *pins_read(const struct pins *pins, const char *stem, const char *ending, struct pin *pin);
/* The same for an accepted pin, but NULL too unless its signature holds. */
json_t *pins_read_verified(const struct pins *pins, const char *stem, struct pin *pin);
/* Signs the pin, and drops what was held under its name. */
bool pins_accept(const struct pins *pins, const struct pin *pin, struct error *error);
void pins_free(struct pins *pins);

#endif
