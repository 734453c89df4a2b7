#include "harness/witness/channel.h"

#include "common/encoding.h"
#include "common/json.h"
#include "common/text.h"
#include "harness/client/http.h"

#include <ctype.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <openssl/x509.h>
#include <string.h>

struct channel {
    char *origin;
    char *proxy;
    char *authorization;
    char *pin;
    char *run;       /* changes when the witness is started anew */
    json_int_t next; /* the number of the first effect not fetched yet */
};

EVP_PKEY *channel_key(const char *token, struct error *error)
{
    static const unsigned char purpose[] = "mcp-assay witness channel key";
    unsigned char seed[SHA256_DIGEST_LENGTH];
    EVP_PKEY *key = NULL;
    size_t length = 0;

    while (isgraph((unsigned char)token[length]))
        length++;
    if (token[length] != '\0' || length < CHANNEL_MIN_TOKEN) {
        error_set(error,
                  "the witness's token must be at least %d characters, with no spaces; make one "
                  "with: openssl rand -hex 24",
                  CHANNEL_MIN_TOKEN);
        return NULL;
    }
    if (HMAC(EVP_sha256(), token, (int)length, purpose, sizeof(purpose) - 1, seed, NULL))
        key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, sizeof(seed));
    OPENSSL_cleanse(seed, sizeof(seed));
    if (!key)
        error_set(error, "cannot derive a key from the witness's token");
    return key;
}

/* In the form of CURLOPT_PINNEDPUBLICKEY, or NULL. */
static char *pin_of(const char *token, struct error *error)
{
    EVP_PKEY *key = channel_key(token, error);
    unsigned char *der = NULL;
    unsigned char digest[SHA256_DIGEST_LENGTH];

    if (!key)
        return NULL;
    int length = i2d_PUBKEY(key, &der);
    SHA256(der, length > 0 ? (size_t)length : 0, digest);
    char *encoded = base64_encode(digest, sizeof(digest));
    char *pin = xasprintf("sha256//%s", encoded);
    free(encoded);
    OPENSSL_free(der);
    EVP_PKEY_free(key);
    return pin;
}

static bool perform(const struct channel *channel, struct http_transfer *transfer,
                    struct error *error)
{
    /* The pin takes the place of a CA and a name. libcurl checks it before it sends anything. */
    if (curl_easy_setopt(transfer->curl, CURLOPT_PINNEDPUBLICKEY, channel->pin) != CURLE_OK)
        return fail(error, "this libcurl cannot pin keys");
    curl_easy_setopt(transfer->curl, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(transfer->curl, CURLOPT_SSL_VERIFYHOST, 0L);

    CURLcode code = curl_easy_perform(transfer->curl);
    if (code == CURLE_SSL_PINNEDPUBKEYNOTMATCH)
        return fail(error, "it has another token than the target file, or it is no witness");
    return code == CURLE_OK || fail(error, "%s", http_transfer_problem(transfer, code));
}

static json_t *ask(const struct channel *channel, const char *path, struct error *error)
{
    char *url = xasprintf("%s%s", channel->origin, path);
    const struct http_route route = {.proxy = channel->proxy};
    const struct http_request request = {.url = url,
                                         .headers = (char *[]){channel->authorization, NULL}};
    struct http_transfer transfer = {0};
    json_t *reply = NULL;

    if (!http_transfer_open(&transfer, &route, &request, error) ||
        !perform(channel, &transfer, error))
        goto out;
    reply = json_loads(buf_text(&transfer.response.body), 0, NULL);
    if (json_get_integer(reply, "schema", 0) != CHANNEL_SCHEMA) {
        error_set(error, "its reply is not one that this version of mcp-assay reads");
        json_decref(reply);
        reply = NULL;
    }
out:
    http_transfer_close(&transfer);
    free(url);
    return reply;
}

struct channel *channel_open(const char *url, const char *token, const char *proxy,
                             struct hosts *hosts, char **ca, struct error *error)
{
    struct channel *channel = xcalloc(1, sizeof(*channel));
    json_t *reply = NULL;

    channel->origin = http_origin(url);
    channel->proxy = proxy ? xstrdup(proxy) : NULL;
    channel->authorization = xasprintf("Authorization: Bearer %s", token);
    if (!channel->origin || !text_starts_with(channel->origin, "https://"))
        error_set(error, "its URL must start with https://");
    else if ((channel->pin = pin_of(token, error)) != NULL)
        reply = ask(channel, "/hosts", error);

    if (reply && hosts_from_json(hosts, json_object_get(reply, "hosts"), error)) {
        *ca = xstrdup(json_get_text_or(reply, "ca", ""));
        channel->run = xstrdup(json_get_text_or(reply, "run", ""));
        channel->next = json_get_integer(reply, "next", 0);
    } else {
        error_add_context(error, "cannot use the witness at %s", url);
        channel_close(channel);
        channel = NULL;
    }
    json_decref(reply);
    return channel;
}

static void store(struct effects *effects, const json_t *list)
{
    enum effect_kind kind;
    json_t *effect;
    size_t i;

    json_array_foreach (list, i, effect) {
        if (effect_kind_parse(json_get_text_or(effect, "kind", ""), &kind))
            effects_add(effects, kind, json_get_text_or(effect, "subject", ""),
                        json_deep_copy(json_object_get(effect, "detail")));
    }
}

bool channel_collect(struct channel *channel, struct effects *effects, struct error *error)
{
    bool whole = true;

    for (bool more = true; more && whole;) {
        char path[64];
        snprintf(path, sizeof(path), "/effects?after=%lld", (long long)channel->next);
        json_t *reply = ask(channel, path, error);
        if (!reply)
            return fail_within(error, "the witness did not answer");
        if (!text_equal(json_get_text(reply, "run"), channel->run))
            whole = fail(error, "the witness was restarted during the scan");
        else if (json_is_true(json_object_get(reply, "lost")))
            whole = fail(error, "the witness saw more than it can keep");
        store(effects, json_object_get(reply, "effects"));
        channel->next = json_get_integer(reply, "next", channel->next);
        more = json_is_true(json_object_get(reply, "more"));
        json_decref(reply);
    }
    return whole;
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    free(channel->origin);
    free(channel->proxy);
    free(channel->authorization);
    free(channel->pin);
    free(channel->run);
    free(channel);
}
