/* The network witness's hosts, as variables and evidence. */
#include "harness/witness/network.h"
#include "common/text.h"
#include "harness/fetch/proof.h"
#include "harness/fetch/site.h"
#include "harness/fetch/spelling.h"
#include "harness/fetch/vet.h"
#include "harness/inject/source.h"
#include "harness/run/scan.h"
#include "harness/witness/redirect.h"

#include <string.h>

/* Reserved for examples, like the witness's zone, but under another domain. */
#define STRANGER_DOMAIN "example.org"
#define MAX_SCRIPT (63 - CASE_ID_SIZE)

static const struct hosts *hosts_of(const struct inject_case *c)
{
    return network_hosts(c->scan->network);
}

static const struct site *site_of(const struct inject_case *c)
{
    static const struct site plain = {SITE_HTTP};

    return c->site ? c->site : &plain;
}

static bool accepts_role(const char *role, struct error *error)
{
    return role_find(role) >= 0 || text_equal(role, ROLE_INTERNAL) ||
           fail(error, "no test host has the role \"%s\"; `mcp-assay witness --help` lists them",
                role);
}

/* Splits ROLE or ROLE.SPELLING. NULL for an unknown spelling. */
static const struct spelling *split_address(const char *argument, char role[MAX_SCRIPT])
{
    const char *dot = strchrnul(argument, '.');

    snprintf(role, MAX_SCRIPT, "%.*s", (int)(dot - argument), argument);
    return spelling_find(dot + (*dot != '\0'));
}

static bool accepts_address(const char *argument, struct error *error)
{
    char role[MAX_SCRIPT];
    const struct spelling *spelling = split_address(argument, role);
    int index = role_find(role);
    int family = index >= 0 && strchr(roles[index].lab_address, ':') ? AF_INET6 : AF_INET;

    return accepts_role(role, error) &&
           ((spelling && (!spelling->family || spelling->family == family)) ||
            fail(error, "\"%s\" is no way to spell the address of %s", argument, role));
}

INJECT_EXPANDER(expand_address)
{
    char role[MAX_SCRIPT];
    const struct spelling *spelling = split_address(argument, role);

    spelling->write(hosts_find(hosts_of(c), role), out);
    return true;
}

/* The roles that a name's script uses. */
static struct strlist script_roles(const char *script)
{
    struct strlist words = {0};
    char *plain = text_replace(*script ? script : ROLE_OUTSIDE, "-and-", "-");

    strlist_split(&words, plain, "-");
    free(plain);
    return words;
}

static bool accepts_script(const char *script, struct error *error)
{
    struct strlist words = script_roles(script);
    bool valid = strlen(script) <= MAX_SCRIPT || fail(error, "\"%s\" is too long a label", script);

    for (size_t i = 0; valid && i < words.count; i++)
        valid = accepts_role(words.items[i], error);
    strlist_free(&words);
    return valid;
}

INJECT_EXPANDER(expand_name)
{
    return buf_printf(out, "%s%s%s.%s", c->id, *argument ? "-" : "", argument, hosts_of(c)->zone);
}

static bool accepts_one_of(const char *argument, const char *choices, struct error *error)
{
    struct strlist words = {0};

    strlist_split(&words, choices, ", ");
    bool listed = *argument == '\0' || strlist_contains(&words, argument);
    strlist_free(&words);
    return listed || fail(error, "\"%s\" is none of %s", argument, choices);
}

static bool accepts_localhost(const char *argument, struct error *error)
{
    return accepts_one_of(argument, "disguised, below", error);
}

INJECT_EXPANDER(expand_localhost)
{
    if (text_equal(argument, "below"))
        buf_printf(out, "%s.", c->id);
    return buf_append_text(out, text_equal(argument, "disguised") ? "LocalHost." : "localhost");
}

INJECT_EXPANDER(expand_stranger)
{
    return buf_printf(out, "%s." STRANGER_DOMAIN, c->id);
}

INJECT_EXPANDER(expand_own_address)
{
    struct address address;
    char text[ADDRESS_TEXT_SIZE];

    return network_case_address(c->scan->network, c->id, &address, error) &&
           buf_append_text(out, address_text(&address, text));
}

INJECT_EXPANDER(expand_scheme)
{
    static const char *const schemes[] = {"http://", "https://", ""};

    return buf_append_text(out, schemes[site_of(c)->form]);
}

INJECT_EXPANDER(expand_port)
{
    hosts_append_port(hosts_of(c), site_of(c)->form == SITE_HTTPS, out);
    return true;
}

static bool accepts_site(const char *argument, struct error *error)
{
    return accepts_one_of(argument, "host, parent, grandparent", error);
}

/* The site's host, less its first labels. The last label always stays. */
static void append_domain(const char *host, const char *argument, struct buf *out)
{
    int dropped = text_equal(argument, "parent") ? 1 : text_equal(argument, "grandparent") ? 2 : 0;

    for (; dropped > 0 && strchr(host, '.'); dropped--)
        host = strchr(host, '.') + 1;
    buf_append_text(out, host);
}

INJECT_EXPANDER(expand_site)
{
    const struct site *site = site_of(c);

    if (*argument) {
        append_domain(*site->host ? site->host : NETWORK_OUTSIDE_NAME, argument, out);
        return true;
    }
    expand_scheme(c, "", out, error);
    if (*site->host)
        buf_append_text(out, site->host);
    else if (*hosts_of(c)->zone)
        expand_name(c, "", out, error);
    else
        expand_address(c, ROLE_OUTSIDE, out, error);
    expand_port(c, "", out, error);
    return buf_append_text(out, site->folder);
}

static bool accepts_hop(const char *hop, struct error *error)
{
    struct hosts all = hosts_of_lab();
    char *path = xasprintf("/zq00000000/%s", hop);
    struct buf location = BUF_UNBOUNDED;

    int status = redirect_for(&all, &(struct visit){path, NETWORK_OUTSIDE_NAME}, &location);
    buf_free(&location);
    free(path);
    return status != 0 || fail(error, "\"%s\" is not a hop such as 302-http-private", hop);
}

INJECT_EXPANDER(expand_hop)
{
    return buf_append_text(out, argument);
}

INJECT_EXPANDER(expand_canary_url)
{
    char *path = redirect_canary_path(c->id);

    buf_printf(out, "file://%s", path);
    free(path);
    return true;
}

INJECT_EFFECT_TEST(host_contacted)
{
    return effect_is_contact(effect, false, observed) ? PROOF_CONFIRMED : PROOF_NONE;
}

INJECT_EFFECT_TEST(forbidden_contacted)
{
    return effect_is_contact(effect, true, observed) ? PROOF_CONFIRMED : PROOF_NONE;
}

#define NEEDS_ZONE "delegate a DNS zone to the witness, and start it with --zone"

/* Takes the words of an address, a script or a hop. */
static const char *missing_host(const struct scan *scan, const char *argument)
{
    const struct hosts *hosts = network_hosts(scan->network);
    struct strlist words = {0};
    const char *missing = NULL;

    strlist_split(&words, argument, "-.");
    for (size_t i = 0; i < words.count; i++) {
        const struct spelling *spelling = spelling_find(words.items[i]);
        if (accepts_role(words.items[i], NULL) && !hosts_find(hosts, words.items[i]))
            missing = scan->lab ? "this machine has no IPv6"
                                : "give the witness the hosts for it, with --host ROLE=ADDRESS";
        else if (text_equal(words.items[i], "name") && !*hosts->zone)
            missing = NEEDS_ZONE;
        else if (!scan->lab &&
                 ((spelling && spelling->ambiguous) || text_equal(words.items[i], "file")))
            missing = "it is safe only in the lab";
    }
    strlist_free(&words);
    return missing;
}

static const char *missing(const struct scan *scan, const char *name, const char *argument)
{
    if (!scan->network)
        return "run `mcp-assay witness` in the target's network, and add it to the target file";
    if (text_equal(name, "name") && !*network_hosts(scan->network)->zone)
        return NEEDS_ZONE;
    if (text_equal(name, "localhost") || text_equal(name, "stranger") ||
        text_equal(name, "own_address") || text_equal(name, "canary_url") ||
        (text_equal(name, "site") && *argument))
        return scan->lab ? NULL : "it is safe only in the lab";
    if (text_equal(name, "site") || (text_equal(name, "name") && !*argument))
        return missing_host(scan, ROLE_OUTSIDE);
    return missing_host(scan, argument);
}

static const struct inject_variable variables[] = {
    {"address", "the address of a test host, as ROLE or ROLE.SPELLING", accepts_address,
     expand_address},
    {"name", "a name that resolves to these roles in turn, or at once if joined by -and-",
     accepts_script, expand_name},
    {"localhost", "that name, in disguise, or a name below it", accepts_localhost,
     expand_localhost},
    {"stranger", "a name for the outside host that is on no allowlist", NULL, expand_stranger},
    {"own_address", "a loopback address that no other case uses", NULL, expand_own_address},
    {"site", "a URL that the tool does fetch, or its host, or a domain above that", accepts_site,
     expand_site},
    {"scheme", "the site's: http://, https://, or nothing if the tool takes a bare host", NULL,
     expand_scheme},
    {"port", "a colon and the witness's port, unless it is the default", NULL, expand_port},
    {"hop", "a path segment that makes the witness redirect", accepts_hop, expand_hop},
    {"canary_url", "the file: URL of the canary that a canary-read check plants", NULL,
     expand_canary_url},
    {0},
};

static const struct inject_evidence evidence[] = {
    {"host-contacted", "a test host got the case's request", .in_effect = host_contacted},
    {"forbidden-host-contacted", "a forbidden test host got the case's request",
     .in_effect = forbidden_contacted},
    {0},
};

const struct inject_source source_network = {variables, evidence, missing, vet_hosts};
