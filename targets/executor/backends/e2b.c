/* E2B: a REST API for sandboxes, and in each a daemon that speaks Connect with JSON. */
#include "common/encoding.h"
#include "common/text.h"
#include "targets/executor/remote/remote.h"

#include <arpa/inet.h>
#include <string.h>

#define DAEMON_URL "https://sandbox.e2b.app"
#define LABEL "mcp-assay"

static bool configure(struct remote *remote, struct error *error)
{
    return url_is_private(json_get_text_or(remote->settings, "sandboxUrl", DAEMON_URL)) ||
           fail(error, "sandboxUrl must be https, or http on loopback");
}

static unsigned gaps(const struct remote *remote, const struct strlist *hosts)
{
    (void)remote;
    return hosts->count ? GAP_DNS | port_gap(hosts) : 0;
}

static bool create(struct box *box, struct error *error)
{
    const json_t *settings = box->remote->settings;
    json_t *network = json_pack("{sb}", "allowPublicTraffic", false);

    if (!box->reaches_anywhere)
        json_object_set_new(network, "denyOut", json_pack("[s]", "0.0.0.0/0"));
    if (box->hosts.count)
        json_object_set_new(network, "allowOut", json_texts(&box->hosts));

    json_t *reply =
        box_api(box, "POST",
                json_pack("{ss sI s{ss} sb so}", "templateID",
                          json_get_text_or(settings, "template", "base"), "timeout",
                          (json_int_t)box->life_seconds, "metadata", LABEL, box->id,
                          "allow_internet_access", box->reaches_anywhere || box->hosts.count,
                          "network", network),
                error, "/v2/sandboxes");
    const char *token = box_record(box, box_token(box, reply, "/sandboxID", error), error)
                            ? box_token(box, reply, "/envdAccessToken", error)
                            : NULL;

    if (token) {
        box->guest_url = xstrdup(json_get_text_or(settings, "sandboxUrl", DAEMON_URL));
        strlist_addf(&box->guest_headers, "E2b-Sandbox-Id: %s", box->handle);
        strlist_add(&box->guest_headers, "E2b-Sandbox-Port: 49983");
        strlist_addf(&box->guest_headers, "X-Access-Token: %s", token);
    }
    json_decref(reply);
    return token != NULL;
}

/* If the answer to the create was lost, the sandbox is found by its label. */
static bool destroy(struct box *box, struct error *error)
{
    if (box->handle)
        return box_succeeded(box_api(box, "DELETE", NULL, error, "/sandboxes/%s", box->handle));

    json_t *found =
        box_api(box, "GET", NULL, error, "/v2/sandboxes?metadata=" LABEL "%%3D%s", box->id);
    const char *id = text_equal(json_string_value(json_at(found, "/0/metadata/" LABEL)), box->id)
                         ? box_token(box, found, "/0/sandboxID", error)
                         : NULL;
    bool ok = !id || box_succeeded(box_api(box, "DELETE", NULL, error, "/sandboxes/%s", id));

    return box_succeeded(found) && ok;
}

static bool move_archive(struct box *box, struct guest_request request, struct error *error)
{
    char *folder = percent_encode(box->remote->directory);
    char *path = xasprintf("/files?path=%s%%2F" BOX_ARCHIVE, folder);

    request.path = path;

    bool ok = box_request(box, &request, error);

    free(path);
    free(folder);
    return ok;
}

static bool upload(struct box *box, const struct buf *archive, struct error *error)
{
    return move_archive(box, (struct guest_request){"POST", .body = archive}, error);
}

static bool download(struct box *box, struct buf *archive, struct error *error)
{
    return move_archive(box, (struct guest_request){"GET", .reply = archive}, error);
}

static bool execute(struct box *box, const struct box_command *command, struct error *error)
{
    json_t *start =
        json_pack("{s{sssO}sb}", "process", "cmd", "env", "args", command->argv, "stdin", false);
    char *text = json_compact(start);
    uint32_t length = htonl((uint32_t)strlen(text));
    struct buf body = BUF_UNBOUNDED;

    buf_append_char(&body, 0);
    buf_append(&body, &length, sizeof(length));
    buf_append_text(&body, text);

    bool ok = box_request(box,
                          &(struct guest_request){"POST", "/process.Process/Start", NULL, &body,
                                                  "application/connect+json",
                                                  "Connect-Protocol-Version: 1", command->stream,
                                                  command->time_ms},
                          error);

    buf_free(&body);
    free(text);
    json_decref(start);
    return ok;
}

static const struct provider provider_e2b = {
    .title = "E2B",
    .url = "https://api.e2b.app",
    .directory = "/home/user",
    .key_variable = "E2B_API_KEY",
    .key_header = "X-API-KEY: ",
    .fields = (const struct field[]){{"template", FIELD_TEXT}, {"sandboxUrl", FIELD_TEXT}, {0}},
    .configure = configure,
    .gaps = gaps,
    .create = create,
    .destroy = destroy,
    .upload = upload,
    .download = download,
    .execute = execute,
    .read = stream_read_connect,
};

REMOTE_BACKEND(e2b, direct);
