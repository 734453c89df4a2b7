/*
 * A file for each sandbox that may exist, locked by the process that made it. One that can be
 * locked at a later start is an orphan's. Not every provider can label or list its sandboxes.
 */
#include "common/encoding.h"
#include "common/file.h"
#include "targets/executor/remote/remote.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

void box_init(struct box *box, const struct remote *remote, const char *id)
{
    *box = (struct box){.remote = remote,
                        .process = PROCESS_INIT,
                        .stream = -1,
                        .curl = curl_easy_init(),
                        .ledger_entry = -1};
    snprintf(box->id, sizeof(box->id), "%s", id);
    if (!box->curl)
        abort();
}

static char *entry_path(const struct box *box)
{
    return xasprintf("%s/%s", box->remote->ledger, box->id);
}

/* The entry gets its name only once it is locked, so that no other start takes it for an orphan. */
bool box_enter(struct box *box, struct error *error)
{
    char *path = entry_path(box), *draft = xasprintf("%s/.%s", box->remote->ledger, box->id);

    box->ledger_entry = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    bool ok = (box->ledger_entry >= 0 && flock(box->ledger_entry, LOCK_EX) == 0 &&
               rename(draft, path) == 0) ||
              fail_errno(error, "cannot write %s", path);

    free(draft);
    free(path);
    return ok;
}

bool box_record(struct box *box, const char *handle, struct error *error)
{
    if (!handle)
        return false;
    box->handle = xstrdup(handle);
    return fd_write_all(box->ledger_entry, handle, strlen(handle)) ||
           fail_errno(error, "cannot write in %s", box->remote->ledger);
}

bool box_end(struct box *box, struct error *error)
{
    char *path = entry_path(box);

    process_stop(&box->process, 0);

    bool ok = box->refused || box->remote->provider->destroy(box, error);

    if (ok)
        unlink(path);
    fd_close(&box->ledger_entry);
    fd_close(&box->stream);
    curl_easy_cleanup(box->curl);
    strlist_free(&box->hosts);
    strlist_free(&box->guest_headers);
    free(box->api_socket);
    free(box->guest_url);
    free(box->handle);
    free(path);
    return ok;
}

/* False if the provider would not destroy it, and so is unlikely to destroy the next. */
static bool end_if_orphan(const struct remote *remote, const char *id)
{
    char *path = xasprintf("%s/%s", remote->ledger, id);
    int entry = open(path, O_RDONLY | O_CLOEXEC);
    struct buf handle = BUF_INIT(4 * KIB);
    struct error error;
    struct box box;
    bool ok = true;

    if (entry >= 0 && flock(entry, LOCK_EX | LOCK_NB) == 0 && file_read(path, &handle, NULL)) {
        box_init(&box, remote, id);
        box.handle = handle.length ? buf_take(&handle) : NULL;
        if ((ok = box_end(&box, &error)))
            complain("destroyed sandbox %s, which an earlier run had left", id);
        else
            complain("sandbox %s of an earlier run may be left: %s", id, error.text);
    }
    buf_free(&handle);
    fd_close(&entry);
    free(path);
    return ok;
}

/* Each account has a ledger of its own: to another, a sandbox would look destroyed already. */
static char *ledger_path(const struct remote *remote)
{
    static const char *const scopes[] = {"teamId", "projectId", "namespace", "keyVariable"};
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    const char *folder = json_get_text_or(remote->settings, "stateFolder", state);
    struct buf account = BUF_UNBOUNDED;
    char digest[SHA256_HEX_SIZE];

    buf_printf(&account, "%s %s", remote->provider->title, remote->url);
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        buf_printf(&account, " %s", json_get_text_or(remote->settings, scopes[i], ""));
    sha256_hex(account.data, account.length, digest);
    buf_free(&account);
    return folder && *folder
               ? xasprintf("%s/mcp-assay/sandboxes/%.16s", folder, digest)
               : xasprintf("%s/.local/state/mcp-assay/sandboxes/%.16s", home ? home : "", digest);
}

bool ledger_open(struct remote *remote, struct error *error)
{
    struct strlist ids = {0};

    remote->ledger = ledger_path(remote);

    bool ok =
        file_make_folders(remote->ledger, 0700, error) && file_list(remote->ledger, &ids, error);

    for (size_t i = 0; i < ids.count; i++)
        if (ids.items[i][0] != '.' && !end_if_orphan(remote, ids.items[i]))
            break;
    strlist_free(&ids);
    return ok;
}
