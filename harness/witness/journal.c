#include "harness/witness/journal.h"

#include "common/encoding.h"
#include "common/json.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/witness/channel.h"

#include <string.h>

#define EFFECTS_PATH "/effects?after="
#define PAGE_BYTES MIB

struct journal {
    struct authority *authority;
    char authorization_digest[SHA256_HEX_SIZE];
    char run[17];
    char *lines[JOURNAL_MAX_EFFECTS]; /* a ring of JSON texts */
    int64_t first, next;              /* the numbers of the oldest one, and of the one to come */
    size_t bytes;
};

static char **line_at(struct journal *journal, int64_t number)
{
    return &journal->lines[number % JOURNAL_MAX_EFFECTS];
}

static void drop_oldest(struct journal *journal)
{
    char **line = line_at(journal, journal->first++);

    journal->bytes -= strlen(*line);
    free(*line);
}

void journal_add(struct journal *journal, enum effect_kind kind, const char *subject,
                 json_t *detail)
{
    json_t *effect = json_pack("{s:s, s:o, s:o*}", "kind", effect_kind_name(kind), "subject",
                               json_text(subject), "detail", detail);
    char *line = json_compact(effect);

    while (journal->next - journal->first == JOURNAL_MAX_EFFECTS ||
           journal->bytes > JOURNAL_MAX_BYTES)
        drop_oldest(journal);
    *line_at(journal, journal->next++) = line;
    journal->bytes += strlen(line);
    json_decref(effect);
}

static json_t *page_after(struct journal *journal, int64_t after)
{
    json_t *effects = json_array();
    int64_t at = after < journal->first ? journal->first : after;

    for (size_t bytes = 0; at < journal->next && bytes < PAGE_BYTES; at++) {
        json_array_append_new(effects, json_loads(*line_at(journal, at), 0, NULL));
        bytes += strlen(*line_at(journal, at));
    }
    return json_pack("{s:o, s:I, s:b, s:b}", "effects", effects, "next", (json_int_t)at, "more",
                     at < journal->next, "lost", after < journal->first);
}

/* Digests are compared, so that the time taken says nothing about the token. */
static bool is_authorized(const struct journal *journal, struct evhttp_request *request)
{
    const char *given =
        evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization");
    char digest[SHA256_HEX_SIZE];

    if (!given)
        return false;
    sha256_hex(given, strlen(given), digest);
    return CRYPTO_memcmp(digest, journal->authorization_digest, sizeof(digest)) == 0;
}

static json_t *answer(struct journal *journal, const struct witness *witness, const char *path)
{
    int64_t after;

    if (text_equal(path, "/hosts"))
        return json_pack("{s:o, s:s, s:I}", "hosts", hosts_to_json(&witness->hosts), "ca",
                         authority_pem(witness->authority), "next", (json_int_t)journal->next);
    if (text_starts_with(path, EFFECTS_PATH) &&
        text_to_integer(path + strlen(EFFECTS_PATH), 0, INT64_MAX, &after))
        return page_after(journal, after);
    return NULL;
}

static void on_request(struct evhttp_request *request, void *context)
{
    const struct listener *listener = context;
    struct journal *journal = listener->context;

    if (!is_authorized(journal, request)) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "WWW-Authenticate", "Bearer");
        witness_send_json(request, 401, "{\"error\":\"the token is missing or wrong\"}");
        return;
    }
    json_t *reply = answer(journal, listener->witness, evhttp_request_get_uri(request));
    if (!reply) {
        witness_send_json(request, HTTP_NOTFOUND, "{\"error\":\"there is no such path\"}");
        return;
    }
    json_object_set_new(reply, "schema", json_integer(CHANNEL_SCHEMA));
    json_set_text(reply, "run", journal->run);
    char *text = json_compact(reply);
    witness_send_json(request, HTTP_OK, text);
    free(text);
    json_decref(reply);
}

struct journal *journal_open(struct witness *witness, struct listener *listener, const char *token,
                             struct error *error)
{
    struct journal *journal = xcalloc(1, sizeof(*journal));
    char *authorization = xasprintf("Bearer %s", token);
    EVP_PKEY *key = channel_key(token, error);

    sha256_hex(authorization, strlen(authorization), journal->authorization_digest);
    free(authorization);
    random_token(journal->run, sizeof(journal->run));
    journal->authority = key ? authority_new("mcp-assay witness channel", key, error) : NULL;
    listener->authority = journal->authority;
    listener->handle = on_request;
    listener->context = journal;
    if (journal->authority && witness_serve_http(witness, listener, error))
        return journal;
    journal_close(journal);
    return NULL;
}

void journal_close(struct journal *journal)
{
    if (!journal)
        return;
    while (journal->first < journal->next)
        drop_oldest(journal);
    authority_free(journal->authority);
    free(journal);
}
