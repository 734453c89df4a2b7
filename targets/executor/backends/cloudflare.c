/* Cloudflare Sandbox, through the bridge Worker that the user deploys. It has no call for a network
 * policy and none for a time limit. A command's output comes as server-sent events. */
#include "common/text.h"
#include "targets/executor/remote/remote.h"

#define FILE_PATH "/file/workspace/" BOX_ARCHIVE

static bool configure(struct remote *remote, struct error *error)
{
    return text_equal(remote->directory, "/workspace") ||
           fail(error, "the bridge keeps files in /workspace and in no other directory");
}

static unsigned gaps(const struct remote *remote, const struct strlist *hosts)
{
    (void)remote, (void)hosts;
    return GAP_OPEN_EGRESS;
}

/* This only mints an id, so an answer that is lost leaves nothing behind. */
static bool create(struct box *box, struct error *error)
{
    json_t *reply = box_api(box, "POST", NULL, error, "/v1/sandbox");
    bool ok = box_record(box, box_token(box, reply, "/id", error), error);

    if (ok) {
        box->guest_url = xasprintf("%s/v1/sandbox/%s", box->remote->url, box->handle);
        strlist_extend(&box->guest_headers, box->remote->headers.items);
    }
    json_decref(reply);
    return ok;
}

static bool destroy(struct box *box, struct error *error)
{
    return !box->handle ||
           box_succeeded(box_api(box, "DELETE", NULL, error, "/v1/sandbox/%s", box->handle));
}

static bool upload(struct box *box, const struct buf *archive, struct error *error)
{
    return box_request(
        box, &(struct guest_request){"PUT", FILE_PATH, NULL, archive, "application/octet-stream"},
        error);
}

static bool download(struct box *box, struct buf *archive, struct error *error)
{
    return box_request(box, &(struct guest_request){"GET", FILE_PATH, .reply = archive}, error);
}

static bool execute(struct box *box, const struct box_command *command, struct error *error)
{
    json_t *body = json_pack("{sOsI}", "argv", command->argv, "timeout_ms",
                             (json_int_t)command->time_ms + COMMAND_GRACE_MS);

    return box_request(box,
                       &(struct guest_request){"POST", "/exec", body, .reply = command->stream,
                                               .command_ms = command->time_ms},
                       error);
}

static const struct provider provider_cloudflare = {
    .title = "Cloudflare",
    .directory = "/workspace",
    .key_variable = "SANDBOX_API_KEY",
    .key_header = "Authorization: Bearer ",
    .configure = configure,
    .gaps = gaps,
    .create = create,
    .destroy = destroy,
    .upload = upload,
    .download = download,
    .execute = execute,
    .read = stream_read_events,
};

REMOTE_BACKEND(cloudflare, direct);
