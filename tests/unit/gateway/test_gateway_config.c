#include "common/file.h"
#include "common/schema/schema.h"
#include "targets/gateway/config/config.h"
#include "tests/support/unit.h"

#define TOKEN "'0123456789abcdef'"
#define JWT "'issuer':'i','audience':'a'"
#define UPSTREAM(settings) "{'upstreams':[{'name':'a','tools':[]," settings "}]}"

/* Reads a sound config in which the sections of `change` are replaced. "" if it is accepted. */
static const char *verdict_on(const char *change)
{
    static struct error error;
    json_t *document = test_json("{'schema':1,'listen':{'port':0},'audit':{'file':'log'},"
                                 "'auth':{'tokens':[{'user':'u','token':" TOKEN "}]},"
                                 "'upstreams':[{'name':'a','command':['a'],'tools':[]}]}");
    struct config config;

    json_object_update_new(document, test_json(change));

    char *text = json_compact(document);

    if (gateway_config_parse(&config, "g.json", text, strlen(text), &error))
        error.text[0] = '\0';
    gateway_config_free(&config);
    json_decref(document);
    free(text);
    return error.text;
}

static void test_unsafe_values_are_refused_with_their_place(void **state)
{
    static const char *const cases[][2] = {
        {"{'listen':{'port':'80x'}}", "g.json:1: /listen/port: must be a number"},
        {"{'listen':{'port':1,'adress':'::1'}}", "/listen/adress: unknown key"},
        {"{'listen':{'port':1,'address':'0.0.0.0'}}",
         "/listen/address: is not loopback, so tokens"},
        {"{'listen':{'port':1,'address':'::','behindTlsProxy':true}}", "\"url\" is required"},
        {"{'listen':{'port':1,'origins':['*']}}", "/listen/origins"},
        {"{'listen':{'port':1,'origins':['null']}}", "/listen/origins"},
        {"{'listen':{'port':1,'hosts':['*.a.test']}}", "/listen/hosts"},
        {"{'auth':{}}", "authentication is never off"},
        {"{'auth':{'tokens':[]}}", "authentication is never off"},
        {"{'auth':{'tokens':[{'user':'u','token':''}]}}", "/auth/tokens/0/token: a token needs 16"},
        {"{'auth':{'tokens':[{'user':'u','token':'${EMPTY}'}]}}", "/auth/tokens/0/token"},
        {"{'auth':{'tokens':[{'user':'u','token':'${UNSET}'}]}}", "UNSET"},
        {"{'auth':{'tokens':[{'user':'u','tokenFile':'/dev/null'}]}}", "/auth/tokens/0/tokenFile"},
        {"{'auth':{'tokens':[{'user':'u','token':" TOKEN "},{'user':'v','token':" TOKEN "}]}}",
         "/auth/tokens/1: has the same token"},
        {"{'auth':{'tokens':[{'user':'u','token':" TOKEN ",'scopes':['tool:a']}]}}", "a scope is"},
        {"{'auth':{'jwt':{" JWT ",'algorithm':'none','keyFile':'k'}}}", "/auth/jwt/algorithm"},
        {"{'auth':{'jwt':{" JWT ",'algorithm':'HS256','keyFile':'k'}}}", "/auth/jwt/algorithm"},
        {"{'auth':{'jwt':{" JWT ",'algorithm':'ES256'}}}", "/auth/jwt: needs one of"},
        {"{'auth':{'jwt':{" JWT ",'algorithm':'ES256','jwksUrl':'http://a.test'}}}",
         "only for loopback"},
        {UPSTREAM("'url':'http://127.0.0.1.a.test/'"), "/upstreams/0/url: plain http:"},
        {UPSTREAM("'url':'file:///etc/passwd'"), "must be an http: or https: URL"},
        {UPSTREAM("'url':'https://u:p@a.test/'"), "must not hold a user"},
        {UPSTREAM("'url':'https://a.test','headers':{'A':'b\\r\\nC: d'}"),
         "/upstreams/0/headers/A"},
        {UPSTREAM("'url':'https://a.test','command':['a']"), "needs one of"},
        {UPSTREAM("'command':[]"), "must begin with a program"},
        {UPSTREAM("'command':['a'],'revision':'latest'"), "/upstreams/0/revision"},
        {UPSTREAM(
             "'command':['a'],'prefix':''},{'name':'b','tools':[],'command':['b'],'prefix':''"),
         "/upstreams/1/prefix"},
        {"{'approval':{'tools':['a']}}", "/approval: needs one of"},
        {"{'limits':{'rate':-1}}", "/limits/rate"},
        {"{'limits':{'sessionSeconds':0}}", "/limits/sessionSeconds"},
        {"{'limits':{'callSeconds':9,'callMaxSeconds':8}}", "/limits/callSeconds"},
        {"{'redact':{'patterns':['(']}}", "/redact/patterns/0"},
    };

    setenv("EMPTY", "", 1);
    unsetenv("UNSET");
    assert_string_equal(verdict_on("{}"), "");
    assert_string_equal(verdict_on(UPSTREAM("'url':'http://[::1]:1/'")), "");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(verdict_on(cases[i][0]), cases[i][1]);
}

static void test_the_example_fits_reader_and_schema(void **state)
{
    struct jsonfile schema_file;
    struct config config;
    struct error error;

    setenv("CI_TOKEN", "0123456789abcdef", 1);
    setenv("WIKI_TOKEN", "fedcba9876543210", 1);
    assert_ok(gateway_config_load(&config, "targets/gateway/examples/gateway.json", &error), error);
    assert_true(json_array_has_text(config.secrets, "fedcba9876543210"));
    assert_string_equal(config.upstreams[1].prefix, "wiki__");
    assert_ok(jsonfile_load(&schema_file, "schemas/gateway.schema.json", &error), error);

    struct schema *schema = schema_compile(schema_file.root, &error);

    assert_ok(schema && schema_validate(schema, config.file.root, &error), error);
    schema_free(schema);
    jsonfile_free(&schema_file);
    gateway_config_free(&config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_unsafe_values_are_refused_with_their_place),
        cmocka_unit_test(test_the_example_fits_reader_and_schema),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
