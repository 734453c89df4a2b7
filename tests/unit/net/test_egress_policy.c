#include "tests/support/unit.h"

#include "common/file.h"
#include "common/text.h"
#include "targets/egress/allowlist.h"
#include "targets/egress/route.h"
#include "targets/egress/vault.h"

static void urls_get_one_spelling(void **state)
{
    static const char *const pairs[][2] = {
        {"HTTP://API.Example.COM./a?b", "http://api.example.com:80/a?b"},
        {"https://example.com?q", "https://example.com:443/?q"},
        {"http://2130706433:8080", "http://127.0.0.1:8080/"},
        {"http://0177.0x0.1/", "http://127.0.0.1:80/"},
        {"http://[0:0:0:0:0:FFFF:7f00:1]/", "http://[::ffff:127.0.0.1]:80/"},
        {"http://example.com#@other.example", "http://example.com:80/#@other.example"},
    };
    struct destination destination;
    struct error error;

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_ok(destination_from_url(pairs[i][0], &destination, &error), error);
        assert_owned_text(destination_url(&destination), pairs[i][1]);
    }
}

static void malformed_urls_are_refused_with_the_cause(void **state)
{
    static const char *const pairs[][2] = {
        {"file:///x", "only http"},
        {"http://a.example@b.example/", "user name"},
        {"http://a.example\\.b.example/", "not a valid name"},
        {"http://%61.example/", "not a valid name"},
        {"http://a..example/", "not a valid name"},
        {"http://a.example../", "not a valid name"},
        {"http:///path", "missing"},
        {"http://a.example:0/", "port"},
        {"http://a.example:+80/", "port"},
        {"http://a.example:65536/", "port"},
        {"http://1.2.3.4.5/", "IPv4"},
        {"http://[::1/", "IPv6"},
        {"http://[fe80::1%25lo]/", "IPv6"},
        {"http://a.example/\r\nX: y", "control character"},
    };
    struct destination destination;
    struct error error;

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_false(destination_from_url(pairs[i][0], &destination, &error));
        assert_contains(error.text, pairs[i][1]);
    }
}

static bool permits(const char *patterns, const char *url)
{
    struct strlist list = {0};
    struct destination destination;

    strlist_split(&list, patterns, " ");
    bool permitted =
        destination_from_url(url, &destination, NULL) && allowlist_permits(&list, &destination);
    strlist_free(&list);
    return permitted;
}

static void allowlists_match_whole_names_and_ports(void **state)
{
    assert_false(permits("", "https://api.example.com/"));
    assert_true(permits("API.example.com", "https://api.example.com./"));
    assert_false(permits("api.example.com", "https://api.example.com.example.org/"));
    assert_false(permits("api.example.com", "https://xapi.example.com/"));
    assert_false(permits("api.example.com", "https://api.example.com:22/"));
    assert_true(permits("a.example *.example.com:8443", "https://a.b.example.com:8443/"));
    assert_false(permits("*.example.com:8443", "https://a.example.com/"));
    assert_false(permits("*.example.com", "https://example.com/"));
    assert_false(permits("*.example.com", "https://xexample.com/"));
    assert_true(permits("*", "http://any.example/"));
    assert_false(permits("*. *example.com a.*.com https://example.com", "https://example.com/"));
}

static void only_the_listed_domain_ever_passes(void **state)
{
    static const char *const pieces[] = {"example.com", "api", ".",    "@", "\\",
                                         "/",           "#",   ":443", "x"};
    struct rng rng = test_rng();
    int passed = 0;

    for (int i = 0; i < 5000; i++) {
        char *rest = test_random_text(&rng, pieces, COUNT_OF(pieces), 5);
        char *url = xasprintf("https://%s", rest);
        if (permits("*.example.com", url)) {
            rest[strcspn(rest, "/#:")] = '\0';
            assert_true(text_ends_with(rest, ".example.com") ||
                        text_ends_with(rest, ".example.com."));
            assert_null(strpbrk(rest, "@\\"));
            passed++;
        }
        free(url);
        free(rest);
    }
    assert_true(passed > 0);
}

static bool may_dial(const char *addresses, const char *private_range)
{
    struct range range;
    const struct egress_config config = {.private_ranges = &range,
                                         .private_range_count =
                                             private_range && range_parse(private_range, &range)};
    struct strlist texts = {0};
    struct route route = {0};

    strlist_split(&texts, addresses, " ");
    for (; route.count < texts.count; route.count++)
        assert_true(address_parse(texts.items[route.count], &route.addresses[route.count]));
    strlist_free(&texts);
    return route_permitted(&route, &config);
}

static void every_address_must_be_public(void **state)
{
    static const char *const refused[] = {"0.0.0.0",
                                          "127.255.0.1",
                                          "10.0.0.1",
                                          "172.31.255.255",
                                          "192.168.1.1",
                                          "100.64.0.1",
                                          "169.254.77.254",
                                          "224.0.0.1",
                                          "255.255.255.255",
                                          "::",
                                          "::1",
                                          "::ffff:10.0.0.1",
                                          "::10.0.0.1",
                                          "64:ff9b::a00:1",
                                          "2002:a00:1::1",
                                          "2001::1",
                                          "fd00::1",
                                          "fe80::1",
                                          "fec0::1",
                                          "ff02::1",
                                          "",
                                          "93.184.216.34 10.0.0.1"};

    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(may_dial(refused[i], NULL));
    assert_true(may_dial("93.184.216.34 172.32.0.0 100.128.0.0 2606:2800:220:1::34", NULL));
    assert_true(may_dial("10.1.255.255", "10.1.0.0/16"));
    assert_false(may_dial("10.2.0.0", "10.1.0.0/16"));
    assert_false(may_dial("169.254.77.254", "0.0.0.0/0"));
}

static bool load(const char *folder, const char *members, struct egress_config *config,
                 struct error *error)
{
    char *path = xasprintf("%s/egress.json", folder);
    char *quoted = text_replace(members, "'", "\"");
    char *text = xasprintf("{\"schema\": 1,\n%s}", quoted);
    bool loaded = file_write(path, text, 0600, error) && egress_config_load(config, path, error);

    free(text);
    free(quoted);
    free(path);
    return loaded;
}

static void credentials_go_to_their_host_over_tls_alone(void **state)
{
    struct egress_config config;
    struct error error;
    struct destination to = {true, "api.example.com", 443};

    assert_ok(load(*state, "'credentials': [{'host': 'api.example.com', 'mint': ['true']}]",
                   &config, &error),
              error);
    assert_string_equal(credential_source_for(&config, &to)->prefix, "Bearer ");
    to.tls = false;
    assert_null(credential_source_for(&config, &to));
    assert_null(credential_source_for(&config, &(struct destination){true, "example.com", 443}));
    egress_config_free(&config);
}

static void a_bad_configuration_names_its_place(void **state)
{
    static const char *const pairs[][2] = {
        {"'allow': []", "allow"},
        {"'privateRanges': ['10.0.0.0/33']", "/privateRanges/0: must be an address"},
        {"'credentials': [{'host': '*', 'mint': ['true']}]", "every host"},
        {"'credentials': [{'host': 'https://a.example', 'mint': ['true']}]", "not a pattern"},
        {"'credentials': [{'host': 'a.example', 'mint': []}]", "must name a command"},
        {"'credentials': [{'host': 'a.example', 'mint': ['x'], 'header': 'A: b'}]",
         "no valid header"},
        {"'caFile': 'absent.pem'", "cannot read"},
    };
    struct egress_config config;
    struct error error;

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_false(load(*state, pairs[i][0], &config, &error));
        assert_contains(error.text, "egress.json:2: ");
        assert_contains(error.text, pairs[i][1]);
        egress_config_free(&config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_get_one_spelling),
        cmocka_unit_test(malformed_urls_are_refused_with_the_cause),
        cmocka_unit_test(allowlists_match_whole_names_and_ports),
        cmocka_unit_test(only_the_listed_domain_ever_passes),
        cmocka_unit_test(every_address_must_be_public),
        cmocka_unit_test(credentials_go_to_their_host_over_tls_alone),
        cmocka_unit_test(a_bad_configuration_names_its_place),
    };

    return cmocka_run_group_tests(tests, test_folder_setup, test_folder_teardown);
}
