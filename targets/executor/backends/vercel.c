/* Vercel Sandbox: one REST API for sandboxes, files and commands, whose output is JSON Lines. */
#include "common/encoding.h"
#include "targets/executor/remote/archive.h"
#include "targets/executor/remote/remote.h"

/* Gives "teamId=...&projectId=...", or only the first. */
static char *scope_of(const struct box *box, bool with_project)
{
    char *team = percent_encode(json_get_text(box->remote->settings, "teamId"));
    char *project = percent_encode(json_get_text(box->remote->settings, "projectId"));
    char *query = xasprintf("teamId=%s%s%s", team, with_project ? "&projectId=" : "",
                            with_project ? project : "");

    free(project);
    free(team);
    return query;
}

static unsigned gaps(const struct remote *remote, const struct strlist *hosts)
{
    (void)remote;
    return hosts->count ? GAP_DOMAIN_FRONTING | port_gap(hosts) : 0;
}

static bool create(struct box *box, struct error *error)
{
    const json_t *settings = box->remote->settings;
    char *scope = scope_of(box, false);
    json_t *policy = box->hosts.count ? json_pack("{so}", "allow", json_texts(&box->hosts))
                                      : json_pack("{ss}", "mode",
                                                  box->reaches_anywhere ? "allow-all" : "deny-all");
    json_t *reply = box_api(box, "POST",
                            json_pack("{ss ss+ ss* sI sb so}", "projectId",
                                      json_get_text(settings, "projectId"), "name", "assay-",
                                      box->id, "image", json_get_text(settings, "image"), "timeout",
                                      (json_int_t)box->life_seconds * 1000, "persistent", false,
                                      "networkPolicy", policy),
                            error, "/v3/sandboxes?%s", scope);
    bool ok = box_record(box, box_token(box, reply, "/session/id", error), error);

    if (ok) {
        box->guest_url = xasprintf("%s/v2/sandboxes/sessions/%s", box->remote->url, box->handle);
        strlist_extend(&box->guest_headers, box->remote->headers.items);
    }
    json_decref(reply);
    free(scope);
    return ok;
}

/* Deleting is what counts: a session that has stopped by itself refuses to stop again. */
static bool destroy(struct box *box, struct error *error)
{
    char *team = scope_of(box, false), *project = scope_of(box, true);

    if (box->handle)
        json_decref(box_api(box, "POST", json_object(), NULL, "/v2/sandboxes/sessions/%s/stop?%s",
                            box->handle, team));

    bool ok = box_succeeded(
        box_api(box, "DELETE", NULL, error, "/v2/sandboxes/assay-%s?%s", box->id, project));

    free(project);
    free(team);
    return ok;
}

static bool post(struct box *box, struct guest_request request, struct error *error)
{
    char *scope = scope_of(box, false), *path = xasprintf("%s?%s", request.path, scope);

    request.method = "POST";
    request.path = path;

    bool ok = box_request(box, &request, error);

    free(path);
    free(scope);
    return ok;
}

static bool upload(struct box *box, const struct buf *archive, struct error *error)
{
    char *name = xasprintf("%s/" BOX_ARCHIVE, box->remote->directory + 1);
    struct buf files = BUF_INIT(2 * ARCHIVE_LIMIT);
    bool ok = archive_wrap(name, archive, &files, error) &&
              post(box,
                   (struct guest_request){.path = "/fs/write",
                                          .body = &files,
                                          .type = "application/gzip",
                                          .header = "x-cwd: /"},
                   error);

    buf_free(&files);
    free(name);
    return ok;
}

static bool download(struct box *box, struct buf *archive, struct error *error)
{
    json_t *file = json_pack("{ss+}", "path", box->remote->directory, "/" BOX_ARCHIVE);

    return post(box, (struct guest_request){.path = "/fs/read", .json = file, .reply = archive},
                error);
}

static bool execute(struct box *box, const struct box_command *command, struct error *error)
{
    json_t *body = json_pack("{ss sO s{} sb sb sb sI}", "command", "env", "args", command->argv,
                             "env", "sudo", false, "wait", true, "logs", true, "timeout",
                             (json_int_t)command->time_ms + COMMAND_GRACE_MS);

    return post(
        box,
        (struct guest_request){
            .path = "/cmd", .json = body, .reply = command->stream, .command_ms = command->time_ms},
        error);
}

static const struct provider provider_vercel = {
    .title = "Vercel",
    .url = "https://vercel.com/api",
    .directory = "/tmp",
    .key_variable = "VERCEL_TOKEN",
    .key_header = "Authorization: Bearer ",
    .fields = (const struct field[]){{"teamId", FIELD_TEXT, .required = true},
                                     {"projectId", FIELD_TEXT, .required = true},
                                     {"image", FIELD_TEXT},
                                     {0}},
    .gaps = gaps,
    .create = create,
    .destroy = destroy,
    .upload = upload,
    .download = download,
    .execute = execute,
    .read = stream_read_lines,
};

REMOTE_BACKEND(vercel, direct);
