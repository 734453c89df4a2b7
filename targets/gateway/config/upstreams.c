/* The config's "upstreams". */
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/config/reader.h"

#include <string.h>

enum {
    MAX_NAME = 64
};

static bool check_upstream_names(struct reader *reader, const struct upstream_config *upstream)
{
    if (!*upstream->name || strlen(upstream->name) > MAX_NAME ||
        !made_of(upstream->name, NAME_CHARACTERS))
        return reader_refuse(reader, "name", "must be 1 to 64 letters, digits, - and _");
    if (strlen(upstream->prefix) > MAX_NAME + 2 || !made_of(upstream->prefix, NAME_CHARACTERS "."))
        return reader_refuse(reader, "prefix", "must be at most 66 letters, digits, -, _ and .");
    for (const struct upstream_config *other = reader->config->upstreams; other < upstream;
         other++) {
        if (text_equal(other->name, upstream->name))
            return reader_refuse(reader, "name", "an earlier upstream has this name");
        if (text_equal(other->prefix, upstream->prefix))
            return reader_refuse(reader, "prefix",
                                 "an earlier upstream has this prefix, so their names could clash");
    }
    return true;
}

static bool check_transport(struct reader *reader, struct upstream_config *upstream, bool plain)
{
    if (!upstream->command == !upstream->url)
        return reader_refuse(reader, "", "needs one of \"command\" and \"url\"");
    if (upstream->url && (upstream->env || upstream->inherit_env || upstream->directory))
        return reader_refuse(reader, "url",
                             "goes with no \"env\", \"inheritEnv\" or \"directory\"");
    if (upstream->command && (upstream->headers || upstream->ca_file || plain))
        return reader_refuse(reader, "command",
                             "goes with no \"headers\", \"caFile\" or \"allowPlainHttp\"");
    if (upstream->command && json_string_length(json_array_get(upstream->command, 0)) == 0)
        return reader_refuse(reader, "command", "must begin with a program");
    return reader_url(reader, "url", upstream->url, plain) &&
           reader_header_map(reader, upstream->headers) &&
           reader_environment(reader, upstream->env, upstream->inherit_env) &&
           reader_path(reader, "caFile", &upstream->ca_file) &&
           reader_path(reader, "directory", &upstream->directory);
}

static bool read_isolation(struct reader *reader, struct upstream_config *upstream,
                           const char *name)
{
    static const char *const names[] = {"shared", "user", "session"};

    upstream->isolation = upstream->url ? ISOLATION_SESSION : ISOLATION_SHARED;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(name, names[i])) {
            upstream->isolation = (enum isolation)i;
            return true;
        }
    return !name || reader_refuse(reader, "isolation", "must be shared, user or session");
}

bool reader_upstream_section(struct reader *reader, size_t index, bool alone)
{
    struct config *config = reader->config;
    struct upstream_config *upstream = ARRAY_PUSH(config->upstreams, config->upstream_count);
    const char *isolation = NULL;
    bool plain = false;
    const struct field fields[] = {{"name", FIELD_TEXT, &upstream->name, true},
                                   {"command", FIELD_TEXTS, &upstream->command},
                                   {"url", FIELD_TEXT, &upstream->url},
                                   {"tools", FIELD_TEXTS, &upstream->allowed[LIST_TOOLS], true},
                                   {"prompts", FIELD_TEXTS, &upstream->allowed[LIST_PROMPTS]},
                                   {"resources", FIELD_TEXTS, &upstream->allowed[LIST_RESOURCES]},
                                   {"prefix", FIELD_TEXT, &upstream->prefix},
                                   {"revision", FIELD_TEXT, &upstream->revision},
                                   {"env", FIELD_MAP, &upstream->env},
                                   {"inheritEnv", FIELD_TEXTS, &upstream->inherit_env},
                                   {"directory", FIELD_TEXT, &upstream->directory},
                                   {"headers", FIELD_MAP, &upstream->headers},
                                   {"caFile", FIELD_TEXT, &upstream->ca_file},
                                   {"allowPlainHttp", FIELD_BOOLEAN, &plain},
                                   {"isolation", FIELD_TEXT, &isolation},
                                   {0}};

    upstream->allowed[LIST_PROMPTS] = upstream->allowed[LIST_RESOURCES] = config->everything;
    if (!reader_enter(reader, reader_keep(reader, xasprintf("/upstreams/%zu", index)), fields))
        return false;
    upstream->allowed[LIST_TEMPLATES] = upstream->allowed[LIST_RESOURCES];
    if (!upstream->prefix)
        upstream->prefix = alone ? "" : reader_keep(reader, xasprintf("%s__", upstream->name));
    if (upstream->revision && !mcp_is_legacy(upstream->revision) &&
        !text_equal(upstream->revision, MCP_MODERN))
        return reader_refuse(reader, "revision", "is not a protocol revision, such as " MCP_MODERN);
    return check_upstream_names(reader, upstream) && check_transport(reader, upstream, plain) &&
           read_isolation(reader, upstream, isolation);
}
