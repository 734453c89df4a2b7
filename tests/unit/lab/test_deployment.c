#include "common/jsonfile.h"
#include "common/schema/schema.h"
#include "common/text.h"
#include "harness/deploy/deployment.h"
#include "tests/support/unit.h"

#define SECRET "s3cret-s3cret"

static struct error error;

/* A file with these members after the schema and the URL, written with ' for ". */
static char *file_with(const char *members)
{
    char *draft = xasprintf("{'schema': 1, 'url': 'https://mcp.test/mcp',\n%s}", members);
    char *text = text_replace(draft, "'", "\"");
    free(draft);
    return text;
}

static struct deployment *parse(const char *members)
{
    char *text = file_with(members);
    struct deployment *deployment = deployment_parse("t.json", text, strlen(text), &error);
    free(text);
    return deployment;
}

static void a_full_file_fits_the_published_schema(void **state)
{
    const char *members =
        "'name': 'n', 'headers': {'X-Team': '${TEST_SECRET}'}, 'tools': ['a', 'b'], 'approval': "
        "['b'],"
        "'arguments': {'a': {'q': 1}}, 'resources': true, 'prompts': true, 'disruptive': true,"
        "'origins': ['http://other.test'], 'proxy': 'http://me:proxy-password@proxy.test',"
        "'identities': [{'name': 'one', 'token_command': ['echo', 'Bearer from-command']},"
        " {'name': 'two', 'oauth': {'issuer': 'https://id.test', 'client_id': 'c', "
        "'client_secret': 'client-secret'}}],"
        "'tls': {'ca': 'LICENSE'}, 'witness': {'url': 'https://w.test:9', 'token': "
        "'witness-token'},"
        "'canaries': {'file': '/c', 'file_token': '0123456789abcdef', 'workspace': '/w'},"
        "'limits': {'rate': 0, 'requests': 5, 'seconds': 9}";
    struct deployment *deployment = parse(members);
    struct strlist headers = {0};
    struct jsonfile published;
    char *text = file_with(members);
    json_t *document = json_loads(text, 0, NULL);

    assert_ok(deployment && jsonfile_load(&published, "schemas/target.schema.json", &error), error);
    struct schema *schema = schema_compile(published.root, &error);
    assert_ok(schema && schema_validate(schema, document, &error), error);
    assert_ok(deployment_headers(deployment, 0, &headers, &error), error);
    assert_owned_text(strlist_join(&headers, "|"),
                      "X-Team: " SECRET "|Authorization: Bearer from-command");
    assert_owned_text(
        strlist_join(&deployment->origins, " "),
        "http://other.test:80 https://mcp.test:443 https://id.test:443 https://w.test:9");
    assert_owned_text(strlist_join(&deployment->secrets, " "),
                      SECRET " proxy-password client-secret witness-token from-command");
    schema_free(schema);
    jsonfile_free(&published);
    json_decref(document);
    free(text);
    strlist_free(&headers);
    deployment_free(deployment);
}

static void a_fault_is_named_and_no_secret_is(void **state)
{
    static const char *const cases[][2] = {
        {"'tool': []", "t.json:2: /tool"},
        {"'headers': {'A': '${TEST_UNSET}'}", "/headers/A: the environment variable TEST_UNSET"},
        {"'headers': {'A': '${TEST_SECRET}\\r\\nB: c'}", "line break"},
        {"'headers': {'A': '\\u001b[31mb'}", "control character"},
        {"'headers': {'A: b': 'c'}", "not the name of a header"},
        {"'origins': ['file:///${TEST_SECRET}']", "must be a URL"},
        {"'approval': ['a']", "must be in \"tools\""},
        {"'arguments': {'a': 1}", "must be an object"},
        {"'identities': [1]", "/identities/0"},
        {"'identities': [{}, {}, {}]", "one or two"},
        {"'identities': [{'name': 'a', 'token': '${TEST_SECRET}', 'token_command': ['x']}]",
         "only one"},
        {"'identities': [{'name': 'a', 'oauth': {'client_secret': '${TEST_SECRET}'}}]", "issuer"},
        {"'tls': {'ca': 'absent.pem'}", "/tls/ca"},
        {"'canaries': {'file': '/c'}", "go together"},
        {"'canaries': {'file': '/c', 'file_token': 'short'}", "at least 16"},
        {"'canaries': {'file': '/0123456789abcdef', 'file_token': '0123456789abcdef'}", "echo"},
        {"'limits': {'requests': 0}", "/limits/requests"},
        {"'command': ['x'], 'witness': {}", "is for a deployment"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(parse(cases[i][0]));
        assert_contains(error.text, cases[i][1]);
        assert_null(strstr(error.text, SECRET));
    }
}

static void only_listed_origins_are_in_scope(void **state)
{
    static const char *const outside[] = {
        "http://mcp.test/mcp",
        "https://mcp.test:444/",
        "https://mcp.test.other.test/",
        "https://mcp.test@other.test",
        "https://other.test#@mcp.test",
        "https://other.test/mcp.test",
        "//mcp.test",
        "",
    };
    struct deployment *deployment = parse("'tools': []");

    assert_true(deployment_in_scope(deployment, "HTTPS://MCP.test:443/other?x"));
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        assert_false(deployment_in_scope(deployment, outside[i]));
    deployment_free(deployment);
}

static void no_spelling_of_a_request_calls_an_unlisted_tool(void **state)
{
    static const struct {
        const char *body;
        bool permitted;
    } cases[] = {
        {"{'method':'tools/call','params':{'name':'a','arguments':{'name':'b'}}}", true},
        {"{'method':'tools/list'}", true},
        {"{'method':'tools/call','params':{'name':'a'", true},
        {"{'method':'tools/call','params':{'name':'b'}}", false},
        {"{'method':'Tools/Call','params':{'name':'b'}}", false},
        {"{'method':'tools/call','params':{'name':'a\\u0000b'}}", false},
        {"{'method':'tools/call','params':{'name':'a','Name':'b'}}", false},
        {"{'method':'tools/call','params':{'name':'b','name':'a'}}", false},
        {"{'method':'tools/call','params':{'name' : 'b'}} x", false},
        {"{'method':'ping','Method':'tools/call','params':{'name':'b'}}", false},
        {"[{'method':'ping'},{'method':'tools/call','params':{'name':'b'}}]", false},
        {"{'method':'resources/read'}", false},
        {"{'method':'prompts/get'}", false},
    };
    struct deployment *deployment = parse("'tools': ['a']");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *body = text_replace(cases[i].body, "'", "\"");
        struct http_request request = {.url = deployment->url, .body = body};
        if (deployment_permits(deployment, &request, NULL) != cases[i].permitted)
            fail_msg("%s", body);
        free(body);
    }
    deployment_free(deployment);
}

static void turns_are_spaced_and_capped(void **state)
{
    struct deployment *deployment = parse("'limits': {'rate': 1000, 'requests': 5}");
    struct pacing *pacing = &deployment->pacing;

    for (int i = 0; i < 5; i++)
        assert_ok(deployment_pace(deployment, &error), error);
    assert_true(pacing->next_turn_us - pacing->started_us >= 5000);
    assert_false(deployment_pace(deployment, &error));
    assert_contains(error.text, "5 requests");

    assert_ok(deployment_throttled(deployment, "30", &error), error);
    assert_true(pacing->next_turn_us - pacing->started_us >= 30000000 && pacing->rate == 500);
    assert_false(deployment_throttled(deployment, "Fri, 31 Dec 2100 23:59:59 GMT", &error));
    assert_false(deployment_throttled(deployment, "9223372036854775807", &error));

    pacing->max_requests = 10;
    pacing->max_seconds = 20;
    assert_false(deployment_pace(deployment, &error));
    assert_contains(error.text, "20 seconds");
    deployment_free(deployment);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_file_fits_the_published_schema),
        cmocka_unit_test(a_fault_is_named_and_no_secret_is),
        cmocka_unit_test(only_listed_origins_are_in_scope),
        cmocka_unit_test(no_spelling_of_a_request_calls_an_unlisted_tool),
        cmocka_unit_test(turns_are_spaced_and_capped),
    };
    setenv("TEST_SECRET", SECRET, 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
