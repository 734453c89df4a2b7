/* Asks an upstream for the notifications that clients want. */
#include "common/clock.h"
#include "targets/gateway/upstream/link.h"

enum {
    MAX_WATCHED = 4096,
    RENEW_MS = 1000
};

static void on_watch_ended(void *context, json_t *reply, const char *failure)
{
    struct link *link = context;

    if (failure || reply_result(reply))
        link->watch_again = clock_ms() + RENEW_MS;
}

static json_t *wanted_notifications(const struct link *link)
{
    json_t *filter = json_object();
    json_t *uris = json_array();
    const char *uri;
    json_t *unused;

    for (size_t kind = 0; kind < LIST_TEMPLATES; kind++) {
        const json_t *capability = upstream_capability(link->upstream, list_names[kind].capability);

        if (json_is_true(json_object_get(capability, "listChanged")))
            json_object_set_new(filter, list_names[kind].filter, json_true());
    }
    json_object_foreach (link->watched_uris, uri, unused)
        json_array_append_new(uris, json_string(uri));
    if (json_array_size(uris) > 0)
        json_object_set(filter, "resourceSubscriptions", uris);
    json_decref(uris);
    return filter;
}

static void listen_anew(struct link *link)
{
    json_t *filter = wanted_notifications(link);

    pending_withdraw(&link->watch);
    link->watch_again = 0;
    link->watch = (struct pending){.context = link, .done = on_watch_ended};
    if (json_object_size(filter) > 0)
        pending_ask(&link->watch, link, "subscriptions/listen",
                    json_pack("{sO}", "notifications", filter));
    link->watch.deadline = INT64_MAX;
    json_decref(filter);
}

static void subscribe(struct link *link, const char *uri)
{
    link_ask_and_forget(link, "resources/subscribe", json_pack("{ss}", "uri", uri));
}

void watch_start(struct link *link)
{
    const char *uri;
    json_t *unused;

    if (upstream_modern(link->upstream)) {
        listen_anew(link);
        return;
    }
    json_object_foreach (link->watched_uris, uri, unused)
        subscribe(link, uri);
}

/* The upstream is never told to stop: other clients may watch the same resource. */
bool watch_resource(struct link *link, const char *uri)
{
    if (json_object_get(link->watched_uris, uri))
        return true;
    if (json_object_size(link->watched_uris) >= MAX_WATCHED)
        return false;
    json_object_set_new(link->watched_uris, uri, json_true());
    if (link->state == LINK_READY && upstream_modern(link->upstream))
        link->watch_again = 1;
    else if (link->state == LINK_READY)
        subscribe(link, uri);
    return true;
}

/* Everything is asked for, and filtered for each client. */
void watch_logs(struct link *link)
{
    if (link->logging || upstream_modern(link->upstream) ||
        !upstream_capability(link->upstream, "logging"))
        return;
    link->logging = true;
    link_ask_and_forget(link, "logging/setLevel", json_pack("{ss}", "level", "debug"));
}

void watch_tick(struct link *link, int64_t now)
{
    if (link->watch_again != 0 && now >= link->watch_again)
        listen_anew(link);
}
