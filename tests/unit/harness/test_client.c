#include "tests/support/unit.h"

#include "common/process.h"
#include "harness/client/client.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

static struct process server;
static struct client *client;
static struct error error;
static char url[64];

static json_t *fill_form(void *context, const json_t *schema)
{
    return test_json("{'name': 'filled'}");
}

static void open_with(const char *kind, struct client_options options)
{
    const char *argv[] = {"node", "tests/servers/client-quirks.mjs", kind, NULL};
    struct process_spec spec = {(char **)argv, .input = STREAM_PIPE, .output = STREAM_PIPE};
    char port[8] = "";

    assert_ok(process_start(&server, &spec, &error), error);
    if (strncmp(kind, "http", 4) == 0) {
        poll(&(struct pollfd){server.output, POLLIN}, 1, -1);
        assert_true(read(server.output, port, sizeof(port) - 1) > 0);
        snprintf(url, sizeof(url), "http://127.0.0.1:%s/mcp", strtok(port, "\n"));
        options.url = url;
    }
    options.to_server = server.input;
    options.from_server = server.output;
    options.start_timeout_ms = options.call_timeout_ms = 120000;
    client = client_open(&options, &error);
}

static void open_server(const char *kind)
{
    open_with(kind, (struct client_options){.fill_form = fill_form});
    assert_ok(client, error);
}

static int stop_server(void **state)
{
    client_close(client);
    client = NULL;
    process_stop(&server, 0);
    return 0;
}

static void expect_text(const char *tool, const char *arguments, const char *expected)
{
    struct call *call = client_call_tool(client, tool, test_json(arguments), NULL);

    assert_contains(call_text(call), expected);
    assert_true(call_succeeded(call));
    call_free(call);
}

static void expect_outcome(const char *tool, int timeout_ms, enum call_outcome outcome)
{
    struct call *call =
        client_call_tool(client, tool, NULL, &(struct call_options){.timeout_ms = timeout_ms});

    assert_int_equal(call->outcome, outcome);
    call_free(call);
}

static void speaks_the_modern_revision_first(void **state)
{
    open_server("modern");
    assert_string_equal(client_server(client)->revision, "2026-07-28");
    assert_string_equal(client_server(client)->name, "test-server");
    assert_string_equal(client_server(client)->instructions, "Be brief.");
    expect_text("ask", "{}", "kept filled");
}

static void falls_back_past_a_banner(void **state)
{
    open_server("legacy");
    assert_string_equal(client_server(client)->revision, "2025-11-25");
    assert_int_equal(client_server(client)->stray_lines, 1);
    expect_text("odd", "{}", "\uFFFD");
}

static void falls_back_when_the_probe_is_ignored(void **state)
{
    open_server("ignores-probe");
    assert_int_equal(client_server(client)->era, ERA_LEGACY);
}

static void replies_find_their_calls_in_any_order(void **state)
{
    open_server("modern");

    struct call *held = client_send_tool(client, "hold", NULL, NULL);
    struct call *release = client_send_tool(client, "release", NULL, NULL);

    assert_ptr_equal(client_wait_any(client), release);
    assert_ptr_equal(client_wait_any(client), held);
    assert_null(client_wait_any(client));
    assert_string_equal(call_text(held), "held");
    call_free(held);
    call_free(release);
}

static void a_repeated_cursor_ends_the_list(void **state)
{
    struct listing listing;

    open_server("legacy");
    assert_ok(client_list(client, LIST_PROMPTS, &listing, &error), error);
    assert_owned_text(json_compact(listing.items), "[{\"name\":\"a\"},{\"name\":\"b\"}]");
    assert_contains(listing.cut_because, "repeated");
    json_decref(listing.items);
    assert_ok(client_list(client, LIST_RESOURCES, &listing, &error), error);
    assert_false(listing.offered);
    json_decref(listing.items);
}

static void one_bad_call_spoils_no_other(void **state)
{
    open_server("modern");
    expect_outcome("silent", 1, CALL_TIMEOUT);
    expect_outcome("huge", 0, CALL_OVERSIZED);
    expect_outcome("unknown", 0, CALL_ERROR);

    struct call *raw = client_request(client, NULL, NULL, &(struct call_options){.raw = "{"});

    assert_int_equal(call_error_code(raw), -32700);
    call_free(raw);
    expect_text("echo", "{'text': 'still here'}", "still here");
    expect_outcome("exit", 0, CALL_BROKEN);
    assert_false(client_alive(client));
}

static void a_flood_is_cut_off(void **state)
{
    open_server("modern");
    expect_outcome("flood", 0, CALL_BROKEN);
    assert_contains(client_problem(client), "flooded");
}

static void a_line_that_never_ends_is_a_flood(void **state)
{
    open_server("modern");
    expect_outcome("endless", 0, CALL_OVERSIZED);
    expect_outcome("silent", 0, CALL_BROKEN);
    assert_contains(client_problem(client), "no end of line");
}

static void headers_mirror_the_body(void **state)
{
    struct listing listing;

    open_server("http");
    assert_ok(client_list(client, LIST_TOOLS, &listing, &error), error);
    json_decref(listing.items);
    expect_text("headers", "{}", "\"mcp-name\":\"headers\"");
    expect_text("headers", "{'region': 'a\\r\\nb'}",
                "\"mcp-param-region\":\"=?base64?YQ0KYg==?=\"");
    expect_outcome("exit", 0, CALL_BROKEN);
}

static void streams_resume_and_sessions_renew(void **state)
{
    open_server("http-sessions");
    assert_string_equal(client_server(client)->session_id, "s1");
    expect_text("echo", "{'text': 'one'}", "one");
    expect_text("echo", "{'text': 'two'}", "two");
    assert_string_equal(client_server(client)->session_id, "s3");
}

static void falls_back_to_the_oldest_transport(void **state)
{
    open_server("http-sse");
    assert_string_equal(client_server(client)->transport, "HTTP+SSE");
    expect_text("echo", "{'text': 'streamed'}", "streamed");
}

static void an_endpoint_on_another_origin_is_refused(void **state)
{
    open_with("http-sse-elsewhere", (struct client_options){0});
    assert_null(client);
    assert_contains(error.text, "another origin");
}

static void a_401_asks_for_credentials(void **state)
{
    open_with("http-locked", (struct client_options){0});
    assert_null(client);
    assert_contains(error.text, "needs credentials");
}

static bool authorize(void *fresh, bool refresh, struct strlist *headers, struct error *problem)
{
    *(bool *)fresh |= refresh;
    strlist_addf(headers, "Authorization: Bearer %s", *(bool *)fresh ? "fresh" : "stale");
    return true;
}

static void a_stale_credential_is_refreshed(void **state)
{
    static bool fresh;

    open_with("http-locked", (struct client_options){.authorize = authorize, .context = &fresh});
    assert_ok(client, error);
}

static bool forbid(void *context, const struct http_request *request, struct error *problem)
{
    return fail(problem, "out of scope");
}

static void the_guard_stops_every_request(void **state)
{
    open_with("http", (struct client_options){.route.guard = forbid});
    assert_null(client);
    assert_string_equal(error.text, "out of scope");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(speaks_the_modern_revision_first, stop_server),
        cmocka_unit_test_teardown(falls_back_past_a_banner, stop_server),
        cmocka_unit_test_teardown(falls_back_when_the_probe_is_ignored, stop_server),
        cmocka_unit_test_teardown(replies_find_their_calls_in_any_order, stop_server),
        cmocka_unit_test_teardown(a_repeated_cursor_ends_the_list, stop_server),
        cmocka_unit_test_teardown(one_bad_call_spoils_no_other, stop_server),
        cmocka_unit_test_teardown(a_flood_is_cut_off, stop_server),
        cmocka_unit_test_teardown(a_line_that_never_ends_is_a_flood, stop_server),
        cmocka_unit_test_teardown(headers_mirror_the_body, stop_server),
        cmocka_unit_test_teardown(streams_resume_and_sessions_renew, stop_server),
        cmocka_unit_test_teardown(falls_back_to_the_oldest_transport, stop_server),
        cmocka_unit_test_teardown(an_endpoint_on_another_origin_is_refused, stop_server),
        cmocka_unit_test_teardown(a_401_asks_for_credentials, stop_server),
        cmocka_unit_test_teardown(a_stale_credential_is_refreshed, stop_server),
        cmocka_unit_test_teardown(the_guard_stops_every_request, stop_server),
    };

    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
