/* The life of a remote sandbox, and the thread that its steps run on. */
#include "common/text.h"
#include "targets/executor/remote/archive.h"
#include "targets/executor/remote/remote.h"

#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* What a sandbox may live beyond its command's time: to start, and to move the workspace. */
#define SPARE_SECONDS 300

static void *run_work(void *context)
{
    struct tenancy *tenancy = context;

    tenancy->succeeded = tenancy->work(tenancy, &tenancy->error);
    eventfd_write(event_get_fd(tenancy->finished), 1);
    return NULL;
}

void tenancy_work(struct tenancy *tenancy, bool (*work)(struct tenancy *, struct error *),
                  void (*then)(struct tenancy *))
{
    tenancy->work = work;
    tenancy->then = then;
    tenancy->working = true;
    if (event_add(tenancy->finished, NULL) != 0 ||
        pthread_create(&tenancy->thread, NULL, run_work, tenancy) != 0)
        abort();
}

static bool end_box(struct tenancy *tenancy, struct error *error)
{
    return box_end(&tenancy->box, error);
}

static void release(struct tenancy *tenancy)
{
    close(event_get_fd(tenancy->finished));
    event_free(tenancy->finished);
    json_decref(tenancy->command);
    json_decref(tenancy->manifest);
    buf_free(&tenancy->archive);
    buf_free(&tenancy->exchange);
    buf_free(&tenancy->filter);
    buf_free(&tenancy->transcript.output);
    buf_free(&tenancy->transcript.errors);
    sandbox_destroyed(tenancy->sandbox, tenancy->succeeded ? NULL : &tenancy->error);
}

static void on_finished(evutil_socket_t fd, short what, void *context)
{
    struct tenancy *tenancy = context;
    eventfd_t count;

    (void)what;
    eventfd_read(fd, &count);
    pthread_join(tenancy->thread, NULL);
    tenancy->working = false;
    if (tenancy->work == end_box)
        release(tenancy);
    else if (tenancy->sandbox->stage == SANDBOX_DESTROYING)
        remote_destroy(tenancy->sandbox);
    else if (tenancy->succeeded && tenancy->then && tenancy->sandbox->execution)
        tenancy->then(tenancy);
    else
        sandbox_step_done(tenancy->sandbox, tenancy->succeeded ? NULL : &tenancy->error);
}

static bool create_box(struct tenancy *tenancy, struct error *error)
{
    struct box *box = &tenancy->box;
    bool ok = box->remote->provider->create(box, error);

    box->refused = !ok && !box->handle && box->status / 100 == 4;
    return ok;
}

static void take_hosts(struct box *box, const struct strlist *patterns)
{
    for (size_t i = 0; i < patterns->count; i++) {
        const char *pattern = patterns->items[i];
        bool bracketed = pattern[0] == '[';
        char *host =
            xstrndup(pattern + bracketed, strcspn(pattern + bracketed, bracketed ? "]" : ":"));

        box->reaches_anywhere |= text_equal(host, "*");
        strlist_add_owned(&box->hosts, host);
    }
    if (box->reaches_anywhere)
        strlist_free(&box->hosts);
}

void remote_create(struct sandbox *sandbox)
{
    struct tenancy *tenancy = sandbox->state;
    struct box *box = &tenancy->box;
    const struct remote *remote = sandbox->backend_state;
    const struct provider *provider = remote->provider;
    int signal = eventfd(0, EFD_CLOEXEC);

    tenancy->sandbox = sandbox;
    tenancy->limits = sandbox->execution->policy.limits;
    tenancy->archive = BUF_INIT(ARCHIVE_LIMIT);
    tenancy->finished = event_new(remote->options->base, signal, EV_READ, on_finished, tenancy);
    if (signal < 0 || !tenancy->finished)
        abort();
    box_init(box, remote, sandbox->id);
    box->life_seconds = tenancy->limits.time_ms / 1000 + SPARE_SECONDS;
    take_hosts(box, &sandbox->execution->policy.egress.hosts);
    if (box_enter(box, &tenancy->error) &&
        (!provider->launch || provider->launch(box, &tenancy->error)))
        tenancy_work(tenancy, create_box, provider->execute ? NULL : agent_attach);
    else
        sandbox_step_done(sandbox, &tenancy->error);
}

/* A step in progress ends first: only the answer to a create says what there is to destroy. */
void remote_destroy(struct sandbox *sandbox)
{
    struct tenancy *tenancy = sandbox->state;

    tenancy->box.cancelled = tenancy->working;
    guest_detach(&tenancy->guest);
    if (tenancy->relay)
        bufferevent_free(tenancy->relay);
    tenancy->relay = NULL;
    if (!tenancy->working)
        tenancy_work(tenancy, end_box, NULL);
}

bool tenancy_pack(struct tenancy *tenancy, struct error *error)
{
    tenancy->manifest = json_object();
    return archive_pack_workspace(tenancy->box.remote->options->workspace, &tenancy->archive,
                                  tenancy->manifest, error);
}

bool tenancy_unpack(struct tenancy *tenancy, struct error *error)
{
    const struct backend_options *options = tenancy->box.remote->options;

    return archive_apply_changes(&tenancy->archive, tenancy->manifest, options->workspace,
                                 options->read_only, tenancy->limits.file_bytes, error) ||
           fail_within(error, "the command ran, but its changes cannot be brought back");
}
