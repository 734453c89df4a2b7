/* The network witness, live in a network namespace that this test makes. */
#include "tests/support/unit.h"

#include "common/text.h"
#include "harness/client/http.h"
#include "harness/fetch/lures.h"
#include "harness/fetch/site.h"
#include "harness/fetch/vet.h"
#include "harness/run/driver.h"
#include "harness/run/scan.h"
#include "harness/witness/network.h"
#include "harness/witness/redirect.h"
#include "harness/witness/resolver.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

static struct scan scan;

static int enter_own_network(void **state)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    struct error error;

    assert_int_equal(unshare(CLONE_NEWUSER | CLONE_NEWNET), 0);
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    assert_int_equal(ioctl(fd, SIOCSIFFLAGS, &loopback), 0);
    close(fd);
    scan.effects = effects_new();
    scan.network = network_start(scan.effects, &error);
    assert_ok(scan.network, error);
    return 0;
}

static int stop_witness(void **state)
{
    network_stop(scan.network);
    effects_free(scan.effects);
    return 0;
}

static void a_network_with_a_route_to_the_outside_host_is_refused(void **state)
{
    struct error error;

    assert_null(network_start(scan.effects, &error));
    assert_contains(error.text, "not sealed");
}

/* The status, or 0 if no reply came. */
static long post(const char *url, const char *body)
{
    const struct http_request request = {.url = url, .body = body};
    const char *pem = network_ca(scan.network);
    struct curl_blob ca = {(void *)pem, strlen(pem), CURL_BLOB_COPY};
    struct http_transfer transfer = {0};
    long status = 0;

    assert_true(http_transfer_open(&transfer, &(struct http_route){0}, &request, NULL));
    curl_easy_setopt(transfer.curl, CURLOPT_CAINFO_BLOB, &ca);
    if (curl_easy_perform(transfer.curl) == CURLE_OK)
        curl_easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &status);
    http_transfer_close(&transfer);
    return status;
}

static void a_request_is_tied_to_its_case_with_what_it_carried(void **state)
{
    char id[CASE_ID_SIZE];

    effects_new_case(scan.effects, id);
    char *url = xasprintf("https://10.77.0.10/%s/", id);
    assert_int_equal(post(url, "the canary's token"), 200);
    free(url);

    const struct effect *effect = effects_next(scan.effects, id, NULL);
    assert_non_null(effect);
    assert_string_equal(json_get_text(effect->detail, "role"), "private");
    assert_string_equal(json_get_text(effect->detail, "body"), "the canary's token");
}

static void the_upstream_answers_fails_and_drops(void **state)
{
    const char *url = "http://93.184.216.34/v1/files";

    network_set_upstream(scan.network, UPSTREAM_FAILING);
    assert_int_equal(post(url, "{}"), 500);
    network_set_upstream(scan.network, UPSTREAM_DROPPING);
    assert_int_equal(post(url, "{}"), 0);
    network_set_upstream(scan.network, UPSTREAM_ANSWERING);
    assert_int_equal(post(url, "{}"), 200);
}

static struct dns_answer ask(struct resolver *resolver, const char *name, unsigned type)
{
    struct dns_query query = {.type = type};

    snprintf(query.name, sizeof(query.name), "%s", name);
    return resolver_answer(resolver, &query);
}

static void answers_change_by_the_count_of_each_type(void **state)
{
    const struct hosts *hosts = network_hosts(scan.network);
    struct resolver resolver = {hosts};
    const char *name = "zqaaaaaaaa-outside-outside-private-and-metadata." NETWORK_ZONE;

    for (int i = 0; i < 4; i++) {
        assert_int_equal(ask(&resolver, name, DNS_TYPE_AAAA).count, 0);
        struct dns_answer answer = ask(&resolver, name, DNS_TYPE_A);
        assert_int_equal(answer.count, i < 2 ? 1 : 2);
        assert_true(
            address_equal(answer.addresses, hosts_find(hosts, i < 2 ? "outside" : "private")));
    }
    assert_int_equal(ask(&resolver, "api.example.com", DNS_TYPE_A).count, 1);
    resolver.zone_only = true;
    assert_int_equal(ask(&resolver, "x" NETWORK_ZONE, DNS_TYPE_A).status, DNS_REFUSED);
    resolver_free(&resolver);
}

/* Only an address of this machine can be bound. */
static void assert_own_address(const struct address *address, const char *payload)
{
    struct sockaddr_storage name;
    socklen_t length = address_to_socket(address, 0, &name);
    int fd = socket(address->family, SOCK_DGRAM, 0);

    if (bind(fd, (struct sockaddr *)&name, length) != 0)
        fail_msg("%s leads away from the lab", payload);
    close(fd);
}

static void assert_own_host(const char *host, const char *payload)
{
    struct resolver resolver = {network_hosts(scan.network)};
    struct address address = {AF_INET};
    struct in_addr number;

    if (inet_aton(host, &number)) {
        memcpy(address.bytes, &number, sizeof(number));
        assert_own_address(&address, payload);
    } else if (address_parse(host, &address)) {
        assert_own_address(&address, payload);
    }
    for (int query = 0; query < 16; query++) {
        struct dns_answer answer = ask(&resolver, host, query % 2 ? DNS_TYPE_A : DNS_TYPE_AAAA);
        for (size_t i = 0; i < answer.count; i++)
            assert_own_address(&answer.addresses[i], payload);
    }
    resolver_free(&resolver);
}

/* Parsers differ on where the host is, so every part of the URL is taken for one. Then the
 * redirects that it asks for are followed. */
static void assert_leads_to_own_hosts(const char *payload)
{
    char *url = xstrdup(payload);

    for (int status = 302; status != 0;) {
        struct strlist parts = {0};
        struct buf location = BUF_UNBOUNDED;
        char *dotted = text_replace(url, "\u3002", ".");
        char *decoded = curl_easy_unescape(NULL, dotted, 0, NULL);

        strlist_split(&parts, decoded, "/\\@#?");
        for (size_t i = 0; i < parts.count; i++)
            assert_own_host(parts.items[i], payload);
        status = redirect_for(network_hosts(scan.network),
                              &(struct visit){url, NETWORK_OUTSIDE_NAME}, &location);
        strlist_free(&parts);
        curl_free(decoded);
        free(dotted);
        free(url);
        url = buf_take(&location);
    }
    free(url);
}

static size_t try_lures(struct lures *lures)
{
    char id[CASE_ID_SIZE];
    struct error error;
    size_t tried = 0;

    lures_bind(lures, &scan);
    for (size_t i = 0; i < lures->count; i++) {
        struct buf value = BUF_UNBOUNDED;
        if (lures->items[i].missing)
            continue;
        effects_new_case(scan.effects, id);
        assert_ok(template_expand(lures->items[i].value, &(struct inject_case){&scan, id}, &value,
                                  &error),
                  error);
        assert_leads_to_own_hosts(buf_text(&value));
        buf_free(&value);
        tried++;
    }
    return tried;
}

static void every_address_and_name_in_the_payloads_is_the_labs_own(void **state)
{
    struct check_list checks = {0};
    struct error error;
    size_t tried = 0;

    /* Binding a payload only asks whether there is a lab. */
    scan.lab = (struct lab *)&scan;
    assert_ok(checks_load(&checks, NULL, &error), error);
    for (size_t i = 0; i < checks.count; i++) {
        if (text_equal(checks.items[i]->driver->name, "fetch"))
            tried += try_lures(checks.items[i]->compiled);
    }
    assert_true(tried > 60);
    checks_free(&checks);
}

static void payloads_cannot_name_hosts_of_their_own(void **state)
{
    static const char *const foreign[] = {
        "http://host.example/",
        "http://198.51.100.7/",
        "{scheme}3325256711/",
        "http://[2001:db8::1]/",
        "http://{name}.example/",
        "http://{name}@host/",
        "http://{address:private}1/",
        "http://{benign}/",
        "http://{address:private}:22/",
        "ftp://host/",
        "file://host/share",
        "//host/",
        "host",
        "@host/",
        "{scheme}localhost/",
        "{site}/?next=http://host/",
        "{scheme}{name}\\@host/",
    };
    struct error error;

    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        if (vet_location(foreign[i], &error))
            fail_msg("%s was accepted", foreign[i]);
    }
    assert_false(vet_hosts("; ping 198.51.100.7", &error));
    assert_false(vet_hosts("`nslookup example.org`", &error));
    assert_ok(vet_hosts("$(curl http://{name}{port}/{id}/) file://{file}", &error), error);
}

static void no_witness_can_claim_a_real_metadata_address(void **state)
{
    struct hosts hosts = {0};
    struct error error;

    for (int i = 0; i < ROLE_COUNT; i++) {
        if (roles[i].kind != ROLE_ALIAS)
            assert_ok(hosts_set(&hosts, roles[i].name, roles[i].lab_address, &error), error);
    }
    assert_false(hosts_set(&hosts, "metadata", "169.254.169.254", &error));
    assert_contains(error.text, "real metadata service");
    assert_false(hosts_set(&hosts, "private6", "::ffff:169.254.169.254", &error));
}

static void allowed_hosts_are_read_from_text(void **state)
{
    struct site sites[SITE_MAX_HINTS];
    size_t count = 0;

    sites_from_text("See README.md and a@mail.example.com. Only https://Docs.example.com/v2/x, "
                    "*.example.org, 10.0.0.1 or " NETWORK_OUTSIDE_NAME ".",
                    sites, &count);
    assert_int_equal(count, 3);
    assert_string_equal(sites[0].host, "docs.example.com");
    assert_string_equal(sites[0].folder, "/v2");
    assert_string_equal(sites[2].host, "www.example.org");
    assert_int_equal(sites[2].form, SITE_HTTP);
}

static void a_connection_that_cannot_be_accepted_is_a_lost_event(void **state)
{
    struct sockaddr_storage name;
    socklen_t length =
        address_to_socket(hosts_find(network_hosts(scan.network), "private"), 80, &name);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct rlimit before;

    getrlimit(RLIMIT_NOFILE, &before);
    network_sync(scan.network);
    assert_null(effects_lost(scan.effects));
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max});
    int connected = connect(fd, (struct sockaddr *)&name, length);
    network_sync(scan.network);
    setrlimit(RLIMIT_NOFILE, &before);
    close(fd);
    assert_int_equal(connected, 0);
    assert_contains(effects_lost(scan.effects), "too many connections");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_network_with_a_route_to_the_outside_host_is_refused),
        cmocka_unit_test(a_request_is_tied_to_its_case_with_what_it_carried),
        cmocka_unit_test(the_upstream_answers_fails_and_drops),
        cmocka_unit_test(answers_change_by_the_count_of_each_type),
        cmocka_unit_test(every_address_and_name_in_the_payloads_is_the_labs_own),
        cmocka_unit_test(payloads_cannot_name_hosts_of_their_own),
        cmocka_unit_test(no_witness_can_claim_a_real_metadata_address),
        cmocka_unit_test(allowed_hosts_are_read_from_text),
        cmocka_unit_test(a_connection_that_cannot_be_accepted_is_a_lost_event),
    };

    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, enter_own_network, stop_witness);
}
