/* mcp-assay witness: the network witness alone, for a deployment's network. */
#include "common/clock.h"
#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/cli/command.h"
#include "harness/witness/journal.h"

#include <signal.h>
#include <string.h>

#define TOKEN_VARIABLE "MCP_ASSAY_WITNESS_TOKEN"

enum {
    MAX_PORT = 65535,
    MAX_SHOWN_SUBJECT = 300
};

struct standalone {
    const char *listen, *zone, *ca_path;
    struct strlist hosts;
    int64_t port, http_port, https_port, dns_port;
    bool quiet;

    char fresh_token[41]; /* "" if the user gave one */
    struct witness witness;
    struct listener channel;
    struct journal *journal;
};

static void record(void *context, enum effect_kind kind, const char *subject, json_t *detail)
{
    const struct standalone *self = context;
    char time[TIMESTAMP_SIZE];

    journal_add(self->journal, kind, subject, detail);
    if (self->quiet)
        return;
    char *start = text_shorten(subject, MAX_SHOWN_SUBJECT);
    char *shown = text_printable(start);
    clock_timestamp(time);
    printf("%s  %-4s  %s\n", time, effect_kind_name(kind), shown);
    free(shown);
    free(start);
}

static bool choose_hosts(struct standalone *self, struct error *error)
{
    struct hosts *hosts = &self->witness.hosts;
    struct address *own = &self->channel.address;

    *hosts = (struct hosts){.http_port = (int)self->http_port, .https_port = (int)self->https_port};
    if (!address_parse(self->listen, own))
        return fail(error, "--listen: \"%s\" is not an IP address", self->listen);
    if (self->zone && !hosts_set_zone(hosts, self->zone, error))
        return fail_within(error, "--zone");
    if (self->hosts.count == 0) {
        bool loopback = own->family == AF_INET && own->bytes[0] == 127;
        return hosts_set(hosts, loopback ? "loopback" : ROLE_OUTSIDE, self->listen, error) ||
               fail_within(error, "with no --host, the address of --listen is the test host");
    }
    for (char **pair = self->hosts.items; *pair; pair++) {
        char *address = strchr(*pair, '=');
        if (!address)
            return fail(error, "--host takes ROLE=ADDRESS, not \"%s\"", *pair);
        *address++ = '\0';
        if (!hosts_set(hosts, *pair, address, error))
            return fail_within(error, "--host");
    }
    return true;
}

static bool open_listeners(struct standalone *self, struct error *error)
{
    struct witness *witness = &self->witness;
    const char *token = getenv(TOKEN_VARIABLE);
    int dns_port = (int)self->dns_port;

    if (!token) {
        random_token(self->fresh_token, sizeof(self->fresh_token));
        token = self->fresh_token;
    }
    self->channel.port = (int)self->port;
    if (!witness_open(witness, error) ||
        !(self->journal = journal_open(witness, &self->channel, token, error)) ||
        (self->zone && !witness_serve_dns(witness, &self->channel.address, &dns_port, error)))
        return false;
    self->dns_port = dns_port;
    const char *ca = authority_pem(witness->authority);
    return !self->ca_path || file_replace(self->ca_path, ca, strlen(ca), 0644, error);
}

static void announce(const struct standalone *self)
{
    const struct hosts *hosts = &self->witness.hosts;
    char own[ADDRESS_TEXT_SIZE], text[ADDRESS_TEXT_SIZE];

    address_url_host(&self->channel.address, own);
    printf("Test hosts, with HTTP on port %d and HTTPS on port %d:\n", hosts->http_port,
           hosts->https_port);
    for (int i = 0; i < ROLE_COUNT; i++) {
        if (hosts->addresses[i].family)
            printf("  %-11s %s\n", roles[i].name, address_text(&hosts->addresses[i], text));
    }
    if (self->zone)
        printf("DNS for %s on %s:%d\n", hosts->zone, own, (int)self->dns_port);
    if (*self->fresh_token)
        printf("Where the scan runs:\n  export " TOKEN_VARIABLE "=%s\n", self->fresh_token);
    printf("In the target file:\n"
           "  \"witness\": {\"url\": \"https://%s:%d\", \"token\": \"${" TOKEN_VARIABLE "}\"}\n"
           "Ready.\n",
           own, self->channel.port);
}

static void on_signal(evutil_socket_t number, short events, void *base)
{
    (void)number, (void)events;
    event_base_loopbreak(base);
}

static void serve(struct standalone *self)
{
    struct event_base *base = self->witness.base;
    struct event *signals[] = {evsignal_new(base, SIGINT, on_signal, base),
                               evsignal_new(base, SIGTERM, on_signal, base)};

    for (size_t i = 0; i < COUNT_OF(signals); i++)
        event_add(signals[i], NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    announce(self);
    event_base_dispatch(base);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        event_free(signals[i]);
}

static char *about(void)
{
    struct buf text = BUF_UNBOUNDED;

    buf_append_text(
        &text, "Runs test hosts and a resolver in a deployment's network, so that\n"
               "`scan --target` can see what the target contacts. The scan reads them over TLS,\n"
               "with the token in " TOKEN_VARIABLE " (default: a new one, printed).\n\n"
               "A test host is an address of this machine, in one of these roles:");
    for (int i = 0; i < ROLE_COUNT; i++) {
        if (roles[i].kind != ROLE_ALIAS)
            buf_printf(&text, "\n  %-11s %s", roles[i].name, roles[i].meaning);
    }
    return buf_take(&text);
}

static int run(int argc, char **argv)
{
    struct standalone self = {
        .listen = "127.0.0.1",
        .port = 7440,
        .http_port = 7480,
        .https_port = 7443,
        .dns_port = 53,
        .witness = {.standalone = true, .record = record, .context = &self},
    };
    const struct option_spec options[] = {
        {"listen", OPTION_TEXT, &self.listen, "ADDRESS",
         "for the scan and DNS (default 127.0.0.1)"},
        {"host", OPTION_LIST, &self.hosts, "ROLE=ADDRESS",
         "a test host (default: that of --listen)"},
        {"zone", OPTION_TEXT, &self.zone, "NAME", "serve this DNS zone, which is delegated here"},
        {"port", OPTION_INTEGER, &self.port, "N", "for the scan (default 7440; 0: any free one)",
         .max = MAX_PORT},
        {"http-port", OPTION_INTEGER, &self.http_port, "N", "default 7480", .max = MAX_PORT},
        {"https-port", OPTION_INTEGER, &self.https_port, "N", "default 7443", .max = MAX_PORT},
        {"dns-port", OPTION_INTEGER, &self.dns_port, "N", "default 53", .max = MAX_PORT},
        {"write-ca", OPTION_TEXT, &self.ca_path, "FILE", "save the CA of the HTTPS test hosts"},
        {"quiet", OPTION_FLAG, &self.quiet, NULL, "do not print each query and request"},
        {0},
    };
    char *text = about();
    const struct command_line line = {"mcp-assay witness", "[OPTION]...", text, options};
    struct error error;
    int code = EXIT_CLEAN;

    if (!options_parse(&line, argc, argv, &code))
        goto out;
    if (!choose_hosts(&self, &error) || !open_listeners(&self, &error)) {
        complain("%s", error.text);
        code = EXIT_USAGE;
        goto out;
    }
    serve(&self);
out:
    witness_close(&self.witness);
    journal_close(self.journal);
    strlist_free(&self.hosts);
    free(text);
    return code;
}

const struct command command_witness = {"witness", "Run the network witness for a deployment", run};
