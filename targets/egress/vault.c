#include "targets/egress/vault.h"

#include "common/clock.h"
#include "common/process.h"
#include "common/text.h"
#include "targets/egress/allowlist.h"

#include <ctype.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    COMMAND_MS = 30000,
    MAX_CREDENTIAL = 8192
};

struct minted {
    const struct credential_source *source;
    char *secret;
    int64_t expires;
};

struct vault {
    pthread_mutex_t lock;
    struct minted *minted; /* expired ones stay: they are still to be masked and revoked */
    size_t count;
    bool revoked;
};

const struct credential_source *credential_source_for(const struct egress_config *config,
                                                      const struct destination *destination)
{
    for (size_t i = 0; destination->tls && i < config->credential_count; i++) {
        if (host_pattern_matches(config->credentials[i].host, destination))
            return &config->credentials[i];
    }
    return NULL;
}

struct vault *vault_new(void)
{
    struct vault *vault = xcalloc(1, sizeof(*vault));

    pthread_mutex_init(&vault->lock, NULL);
    return vault;
}

/* Complains if it fails. `secret` and `output` may be NULL. */
static bool run(const struct credential_source *source, const struct strlist *command,
                const char *secret, struct buf *output)
{
    struct strlist environment = {0};
    struct error error;

    strlist_addf(&environment, "ASSAY_CREDENTIAL_HOST=%s", source->host);
    if (secret)
        strlist_addf(&environment, "ASSAY_CREDENTIAL=%s", secret);
    for (char **variable = environ; *variable; variable++) {
        if (!text_starts_with(*variable, "ASSAY_CREDENTIAL"))
            strlist_add(&environment, *variable);
    }
    const struct process_spec spec = {.argv = command->items, .environment = environment.items};
    int status = process_run(&spec, output, NULL, COMMAND_MS, &error);
    if (status > 0)
        error_set(&error, "%s ended with status %d", command->items[0], status);
    if (status != 0)
        complain("cannot %s the credential for %s: %s", secret ? "revoke" : "mint", source->host,
                 error.text);
    strlist_free(&environment);
    return status == 0;
}

static const char *mint(struct vault *vault, const struct credential_source *source)
{
    struct buf output = BUF_INIT(MAX_CREDENTIAL);
    int64_t expires = clock_ms() + source->lifetime_seconds * 1000;
    char *secret = NULL;
    size_t length = 0;

    if (!run(source, &source->mint, NULL, &output))
        goto out;
    const char *text = buf_text(&output);
    while (isprint((unsigned char)text[length]))
        length++;
    if (length == 0 || output.length == MAX_CREDENTIAL ||
        length + strspn(text + length, "\r\n") != output.length) {
        complain("cannot mint the credential for %s: %s must print one line of under %d bytes",
                 source->host, source->mint.items[0], MAX_CREDENTIAL);
        goto out;
    }
    secret = xstrndup(text, length);
    *ARRAY_PUSH(vault->minted, vault->count) = (struct minted){source, secret, expires};
out:
    buf_free(&output);
    return secret;
}

const char *vault_get(struct vault *vault, const struct credential_source *source,
                      struct error *error)
{
    const char *secret = NULL;

    pthread_mutex_lock(&vault->lock);
    for (size_t i = 0; !vault->revoked && i < vault->count; i++) {
        if (vault->minted[i].source == source && clock_ms() < vault->minted[i].expires)
            secret = vault->minted[i].secret;
    }
    if (!secret && !vault->revoked)
        secret = mint(vault, source);
    pthread_mutex_unlock(&vault->lock);
    if (!secret)
        error_set(error, "no credential could be had for %s", source->host);
    return secret;
}

void vault_mask(struct vault *vault, char *bytes, size_t length)
{
    pthread_mutex_lock(&vault->lock);
    for (size_t i = 0; length > 0 && i < vault->count; i++) {
        const char *secret = vault->minted[i].secret;
        size_t size = strlen(secret);
        for (char *at = bytes; (at = memmem(at, length - (size_t)(at - bytes), secret, size));
             at += size)
            memset(at, '*', size);
    }
    pthread_mutex_unlock(&vault->lock);
}

void vault_revoke(struct vault *vault)
{
    pthread_mutex_lock(&vault->lock);
    vault->revoked = true;
    for (size_t i = 0; i < vault->count; i++) {
        const struct minted *minted = &vault->minted[i];
        if (minted->source->revoke.count > 0)
            run(minted->source, &minted->source->revoke, minted->secret, NULL);
    }
    pthread_mutex_unlock(&vault->lock);
}
