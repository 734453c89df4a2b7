#include "targets/gateway/config/config.h"

#include "common/file.h"
#include "common/json.h"
#include "common/pattern.h"
#include "common/text.h"
#include "targets/gateway/config/reader.h"

#include <arpa/inet.h>
#include <string.h>

enum {
    MAX_UPSTREAMS = 256,
    MAX_COUNT = 1000000
};

static bool check_web_names(struct reader *reader, const struct listen_config *listen)
{
    json_t *entry;
    size_t i;

    json_array_foreach (listen->hosts, i, entry) {
        const char *host = json_string_value(entry);

        if (!*host || !made_of(host, *host == '[' ? "[]:.0123456789abcdef" : NAME_CHARACTERS "."))
            return reader_refuse(reader, "hosts", "must hold host names, with no port or wildcard");
    }
    json_array_foreach (listen->origins, i, entry) {
        const char *host = strstr(json_string_value(entry), "://");

        if (!host || !host[3] || !made_of(host + 3, NAME_CHARACTERS ".:[]"))
            return reader_refuse(reader, "origins",
                                 "must hold origins such as https://app.example.com, with no path "
                                 "or wildcard");
    }
    return true;
}

static bool read_tls(struct reader *reader, struct listen_config *listen)
{
    const struct field fields[] = {{"certificateFile", FIELD_TEXT, &listen->certificate_file, true},
                                   {"keyFile", FIELD_TEXT, &listen->key_file, true},
                                   {0}};

    return reader_enter(reader, "/listen/tls", fields) &&
           reader_path(reader, "certificateFile", &listen->certificate_file) &&
           reader_path(reader, "keyFile", &listen->key_file);
}

static bool read_listen(struct reader *reader, struct listen_config *listen)
{
    json_t *port = NULL;
    json_t *tls = NULL;
    bool behind_proxy = false;
    struct in6_addr address;
    const struct field fields[] = {{"port", FIELD_ANY, &port, true},
                                   {"address", FIELD_TEXT, &listen->address},
                                   {"url", FIELD_TEXT, &listen->url},
                                   {"tls", FIELD_OBJECT, &tls},
                                   {"behindTlsProxy", FIELD_BOOLEAN, &behind_proxy},
                                   {"hosts", FIELD_TEXTS, &listen->hosts},
                                   {"origins", FIELD_TEXTS, &listen->origins},
                                   {0}};

    listen->address = "127.0.0.1";
    if (!reader_enter(reader, "/listen", fields))
        return false;
    listen->port = json_is_integer(port) ? json_integer_value(port) : -1;
    if (json_is_string(port))
        text_to_integer(json_string_value(port), 0, UINT16_MAX, &listen->port);
    if (listen->port < 0 || listen->port > UINT16_MAX)
        return reader_refuse(reader, "port", "must be a number from 0 to 65535");
    if (inet_pton(strchr(listen->address, ':') ? AF_INET6 : AF_INET, listen->address, &address) !=
        1)
        return reader_refuse(reader, "address", "must be an IPv4 or IPv6 address");
    if (!address_is_loopback(listen->address) && !tls && !behind_proxy)
        return reader_refuse(reader, "address",
                             "is not loopback, so tokens would cross the network in the clear; set "
                             "\"tls\" or \"behindTlsProxy\"");
    if (!address_is_loopback(listen->address) && !listen->url)
        return reader_refuse(reader, "address", "is not loopback, so \"url\" is required");
    return reader_url(reader, "url", listen->url, false) && check_web_names(reader, listen) &&
           (!tls || read_tls(reader, listen));
}

static bool read_approval(struct reader *reader, struct approval_config *approval)
{
    const struct field fields[] = {{"tools", FIELD_TEXTS, &approval->tools, true},
                                   {"except", FIELD_TEXTS, &approval->except},
                                   {"webhook", FIELD_TEXT, &approval->webhook},
                                   {"terminal", FIELD_BOOLEAN, &approval->terminal},
                                   {"headers", FIELD_MAP, &approval->headers},
                                   {"timeoutSeconds", FIELD_ANY},
                                   {0}};

    approval->timeout_ms = 60000;
    if (!reader_enter(reader, "/approval", fields))
        return false;
    if (!approval->webhook == !approval->terminal)
        return reader_refuse(reader, "", "needs one of \"webhook\" and \"terminal\"");
    return reader_url(reader, "webhook", approval->webhook, false) &&
           reader_header_map(reader, approval->headers) &&
           reader_seconds(reader, "timeoutSeconds", &approval->timeout_ms);
}

static bool read_limits(struct reader *reader, struct limits *limits)
{
    const struct {
        const char *key;
        size_t *value;
        int64_t usual, min, max;
    } counts[] = {{"rate", &limits->rate, 100, 0, 1000000000},
                  {"requestBytes", &limits->request_bytes, 4 << 20, 1024, 256 << 20},
                  {"resultBytes", &limits->result_bytes, 8 << 20, 1024, 256 << 20},
                  {"connections", &limits->connections, 4096, 1, MAX_COUNT},
                  {"callsPerUser", &limits->calls_per_user, 2048, 1, MAX_COUNT},
                  {"sessions", &limits->sessions, 10000, 1, MAX_COUNT},
                  {"sessionsPerUser", &limits->sessions_per_user, 256, 1, MAX_COUNT},
                  {"links", &limits->links, 64, 1, 10000}};
    const struct {
        const char *key;
        int64_t *value, usual;
    } times[] = {{"requestSeconds", &limits->request_ms, 10},
                 {"callSeconds", &limits->call_ms, 60},
                 {"callMaxSeconds", &limits->call_max_ms, 600},
                 {"sessionSeconds", &limits->session_ms, 1800},
                 {"stateSeconds", &limits->state_ms, 600},
                 {"drainSeconds", &limits->drain_ms, 30}};
    struct field fields[COUNT_OF(counts) + COUNT_OF(times) + 1] = {0};
    json_t *section = json_ensure_object(reader->config->file.root, "limits");

    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        fields[i] = (struct field){counts[i].key, FIELD_INTEGER, .min = counts[i].min,
                                   .max = counts[i].max};
        *counts[i].value = (size_t)json_get_integer(section, counts[i].key, counts[i].usual);
    }
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        fields[COUNT_OF(counts) + i] = (struct field){times[i].key, FIELD_ANY};
        *times[i].value = times[i].usual * 1000;
    }
    if (!reader_enter(reader, "/limits", fields))
        return false;
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (!reader_seconds(reader, times[i].key, times[i].value))
            return false;
    if (!json_object_get(section, "callMaxSeconds") && limits->call_max_ms < limits->call_ms)
        limits->call_max_ms = limits->call_ms;
    return limits->call_ms <= limits->call_max_ms || !json_object_get(section, "callSeconds") ||
           reader_refuse(reader, "callSeconds", "must not be above callMaxSeconds");
}

static bool read_audit(struct reader *reader, struct audit_config *audit)
{
    const struct field fields[] = {{"file", FIELD_TEXT, &audit->file, true},
                                   {"keyFile", FIELD_TEXT, &audit->key_file},
                                   {"sync", FIELD_BOOLEAN, &audit->sync},
                                   {0}};

    return reader_enter(reader, "/audit", fields) && reader_path(reader, "file", &audit->file) &&
           reader_path(reader, "keyFile", &audit->key_file);
}

static bool read_redact(struct reader *reader, struct config *config)
{
    json_t *values = NULL;
    const struct field fields[] = {
        {"values", FIELD_TEXTS, &values}, {"patterns", FIELD_TEXTS, &config->secret_patterns}, {0}};
    struct error cause;
    json_t *entry;
    size_t i;

    if (!reader_enter(reader, "/redact", fields))
        return false;
    json_array_foreach (values, i, entry) {
        if (!reader_secret(reader, "values", entry))
            return false;
        if (json_string_length(entry) < 8)
            return reader_refuse(reader, "values",
                                 "a secret needs 8 bytes or more to be told apart");
    }
    json_array_foreach (config->secret_patterns, i, entry) {
        struct pattern *pattern = pattern_compile(json_string_value(entry), 0, &cause);

        if (!pattern)
            return reader_refuse(reader, reader_keep(reader, xasprintf("patterns/%zu", i)),
                                 cause.text);
        pattern_free(pattern);
    }
    return true;
}

static bool read_config(struct config *config, struct error *error)
{
    struct reader reader = {.config = config, .error = error};
    json_t *upstreams = NULL;
    json_t *approval = NULL;
    json_t *redact = NULL;
    const struct field fields[] = {{"schema", FIELD_ANY},
                                   {"listen", FIELD_OBJECT, NULL, true},
                                   {"auth", FIELD_OBJECT, NULL, true},
                                   {"upstreams", FIELD_ARRAY, &upstreams, true},
                                   {"audit", FIELD_OBJECT, NULL, true},
                                   {"approval", FIELD_OBJECT, &approval},
                                   {"limits", FIELD_OBJECT},
                                   {"redact", FIELD_OBJECT, &redact},
                                   {"trust", FIELD_OBJECT},
                                   {0}};
    char *directory = realpath(reader_keep(&reader, file_parent(config->file.name)), NULL);

    config->directory = directory ? reader_keep(&reader, directory) : ".";
    config->everything = json_pack("[s]", "*");
    config->secrets = json_array();
    if (!jsonfile_check_version(&config->file, 1, error) || !reader_enter(&reader, "", fields))
        return false;

    size_t count = json_array_size(upstreams);

    if (count == 0 || count > MAX_UPSTREAMS)
        return reader_refuse(&reader, "upstreams", "must list 1 to 256 upstreams");
    if (!read_listen(&reader, &config->listen) || !reader_auth_section(&reader, config))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!reader_upstream_section(&reader, i, count == 1))
            return false;
    return (!approval || read_approval(&reader, &config->approval)) &&
           read_limits(&reader, &config->limits) && read_audit(&reader, &config->audit) &&
           (!redact || read_redact(&reader, config));
}

bool gateway_config_load(struct config *config, const char *path, struct error *error)
{
    *config = (struct config){0};
    return jsonfile_load(&config->file, path, error) && read_config(config, error);
}

bool gateway_config_parse(struct config *config, const char *name, const char *bytes, size_t length,
                          struct error *error)
{
    *config = (struct config){0};
    return jsonfile_parse(&config->file, name, bytes, length, error) && read_config(config, error);
}

void gateway_config_free(struct config *config)
{
    jsonfile_free(&config->file);
    strlist_free(&config->texts);
    json_decref(config->everything);
    json_decref(config->secrets);
    free(config->tokens);
    free(config->upstreams);
}
