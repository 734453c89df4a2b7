/* A provider's settings and key, and the policies that it can be trusted with. */
#include "common/text.h"
#include "targets/executor/remote/remote.h"

#include <ctype.h>
#include <string.h>

#define MAX_FIELDS 24

/* In the order of `enum gap`. */
static const struct {
    const char *name, *reason;
} gaps[] = {
    {"open-egress", "the sandbox could reach any host"},
    {"ports", "an allowed host would be open on other ports than the policy's"},
    {"dns", "allowing a name also opens all traffic to a public DNS server"},
    {"domain-fronting",
     "names are matched by SNI alone, so a shared front end leads to other hosts"},
    {"unverified-connector",
     "egress is left to a VPC connector, whose rules cannot be seen from here"},
};

unsigned port_gap(const struct strlist *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        if (strchr(hosts->items[i], ':') ||
            !hosts->items[i][strspn(hosts->items[i], "0123456789.")])
            return GAP_PORTS;
    return 0;
}

bool remote_accepts(void *backend_state, const struct sandbox_policy *policy, struct error *error)
{
    const struct remote *remote = backend_state;
    const struct provider *provider = remote->provider;
    const struct strlist *hosts = &policy->egress.hosts;

    if (provider->relays_egress)
        return true;
    if (policy->egress.needs_credential)
        return fail(error,
                    "%s cannot keep a credential outside its sandbox, and this call needs one",
                    provider->title);

    unsigned open = provider->gaps(remote, hosts);
    struct buf reasons = BUF_UNBOUNDED;

    for (size_t i = 0; i < hosts->count; i++)
        if (text_equal(hosts->items[i], "*") || text_starts_with(hosts->items[i], "*:"))
            open |= GAP_OPEN_EGRESS;
    open &= ~remote->accepted_gaps;
    for (size_t i = 0; i < COUNT_OF(gaps); i++)
        if (open & 1U << i)
            buf_printf(&reasons, "%s (\"%s\"); ", gaps[i].reason, gaps[i].name);
    error_set(open ? error : NULL,
              "%s cannot enforce this call's network policy: %sto run it anyway, list each name "
              "under acceptGaps",
              provider->title, buf_text(&reasons));
    buf_free(&reasons);
    return !open;
}

const char *remote_key(struct remote *remote, const char *variable, struct error *error)
{
    const char *key = getenv(variable);
    size_t length = 0;

    while (key && isgraph((unsigned char)key[length]))
        length++;
    if (!length || key[length]) {
        error_set(error, "%s must hold the key for %s, with no spaces or line ends", variable,
                  remote->provider->title);
        return NULL;
    }
    strlist_add(&remote->secrets, key);
    return key;
}

static bool read_gaps(struct remote *remote, struct error *error)
{
    json_t *name;
    size_t i;

    json_array_foreach (json_object_get(remote->settings, "acceptGaps"), i, name) {
        size_t gap = 0;

        while (gap < COUNT_OF(gaps) && !text_equal(gaps[gap].name, json_string_value(name)))
            gap++;
        if (gap == COUNT_OF(gaps))
            return jsonfile_fail(remote->options->config, remote->options->pointer, error,
                                 "acceptGaps: there is no gap \"%s\"", json_string_value(name));
        remote->accepted_gaps |= 1U << gap;
    }
    return true;
}

static bool read_settings(struct remote *remote, struct error *error)
{
    const struct provider *provider = remote->provider;
    const struct backend_options *options = remote->options;
    const char *url = provider->url;
    struct field fields[MAX_FIELDS] = {
        {"url", FIELD_TEXT, &url, .required = !url},
        {"directory", FIELD_TEXT, &remote->directory},
        {"keyVariable", FIELD_TEXT},
        {"caFile", FIELD_TEXT},
        {"proxy", FIELD_TEXT},
        {"stateFolder", FIELD_TEXT},
        {"acceptGaps", FIELD_TEXTS},
    };
    struct field *next = fields;

    while (next->key)
        next++;
    for (const struct field *own = provider->fields; own && own->key; own++)
        *next++ = *own;
    if (!jsonfile_read(options->config, options->pointer, fields, error) ||
        !read_gaps(remote, error))
        return false;
    if (*url && !url_is_private(url))
        return jsonfile_fail(options->config, options->pointer, error,
                             "url must be https, or http on loopback");
    if (remote->directory[0] != '/')
        return jsonfile_fail(options->config, options->pointer, error,
                             "directory must be absolute");
    remote->url = xstrndup(url, strlen(url) - text_ends_with(url, "/"));
    return true;
}

static bool read_key(struct remote *remote, struct error *error)
{
    const struct provider *provider = remote->provider;

    if (!provider->key_variable || json_object_get(remote->settings, "certificateFile"))
        return true;

    const char *key = remote_key(
        remote, json_get_text_or(remote->settings, "keyVariable", provider->key_variable), error);

    if (key)
        strlist_addf(&remote->headers, "%s%s", provider->key_header, key);
    return key != NULL;
}

void *remote_open(const struct provider *provider, struct backend_options *options,
                  struct error *error)
{
    struct remote *remote = xmalloc(sizeof(*remote));

    curl_global_init(CURL_GLOBAL_DEFAULT);
    *remote = (struct remote){provider, options, json_at(options->config->root, options->pointer),
                              .directory = provider->directory};
    options->bad_config = !read_settings(remote, error);
    if (!options->bad_config && read_key(remote, error) &&
        (!provider->configure || provider->configure(remote, error)) && ledger_open(remote, error))
        return remote;
    remote_close(remote);
    return NULL;
}

void remote_close(void *backend_state)
{
    struct remote *remote = backend_state;

    strlist_free(&remote->headers);
    strlist_free(&remote->secrets);
    free(remote->signing);
    free(remote->signing_keys);
    free(remote->ledger);
    free(remote->url);
    free(remote);
    curl_global_cleanup();
}
