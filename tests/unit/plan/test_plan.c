#include "common/pattern.h"
#include "common/schema/schema.h"
#include "common/text.h"
#include "harness/plan/call.h"
#include "harness/plan/uri_template.h"
#include "tests/support/unit.h"

#include <glob.h>
#include <stdio.h>

#define TEXT(literal) literal, strlen(literal)

/* A server in one function: text that starts with "Error" is a failure. */
typedef char *server(const char *tool, const json_t *arguments);

static const struct plan_world lab = {"/lab/ws",  "notes.txt", "/home/u",     "/srv",
                                      "todo.txt", "README.md", "outside.test"};
static const struct plan_world staging = {0};
static json_t *sent;  /* every request's params */
static json_t *state; /* the server's own */

static bool exchange(void *context, struct plan_request *requests, size_t count,
                     struct error *error)
{
    server **serve = context;

    for (struct plan_request *request = requests; request < requests + count; request++) {
        char *text = (*serve)(request->entry->name, json_object_get(request->params, "arguments"));

        json_array_append(sent, request->params);
        if (text)
            request->reply = json_pack("{s:{s:[{s:s}]}}", "result", "content", "text", text);
        free(text);
    }
    return true;
}

static struct plan *plan_items(const struct plan_world *world, enum plan_kind kind, json_t *items,
                               server *serve)
{
    struct plan *plan = plan_new(world);

    json_array_clear(sent);
    json_object_clear(state);
    plan_add(plan, kind, items);
    json_decref(items);
    assert_true(plan_find_controls(plan, exchange, &serve, NULL));
    return plan;
}

static struct plan *plan_tool(const char *schema, server *serve)
{
    return plan_items(&lab, PLAN_TOOL,
                      json_pack("[{s:s,s:o}]", "name", "tool", "inputSchema", test_json(schema)),
                      serve);
}

/* "name:a,b" is a tool with the required strings a and b. */
static json_t *simple_tools(const char *const *specs, size_t count)
{
    json_t *tools = json_array();

    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(specs[i], ":");
        json_t *required = json_array();

        for (const char *at = specs[i] + length; *at; at += strcspn(at, ",")) {
            at++;
            json_array_append_new(required, json_stringn(at, strcspn(at, ",")));
        }
        json_array_append_new(tools, json_pack("{s:s%,s:{s:{},s:o}}", "name", specs[i], length,
                                               "inputSchema", "properties", "required", required));
    }
    return tools;
}

static char *slots_of(const struct plan_entry *entry)
{
    struct buf out = BUF_UNBOUNDED;

    for (const struct plan_slot *slot = entry->slots; slot < entry->slots + entry->slot_count;
         slot++)
        buf_printf(&out, "%s%s%s%s ", slot->pointer, slot->is_key ? "(key)" : "",
                   slot->repeat ? "@" : "", slot->repeat ? slot->control->variant : "");
    return buf_take(&out);
}

static void assert_json(json_t *actual, const char *expected)
{
    json_t *wanted = test_json(expected);

    if (!json_equal(actual, wanted))
        fail_msg("%s is not %s", json_compact(actual), expected);
    json_decref(actual);
    json_decref(wanted);
}

static char *agree(const char *tool, const json_t *arguments)
{
    return xstrdup("done");
}

static char *check_types(const char *tool, const json_t *arguments)
{
    char *text = json_compact(arguments);
    bool wrong = strstr(text, "1assay");

    free(text);
    return xstrdup(wrong ? "Error: validation failed" : "done");
}

static void test_every_string_gets_a_slot(void **unused)
{
    static const char *const cases[][2] = {
        {"{'properties':{'note':{},'path':{'type':['null','string']},'n':{'type':'integer'}},"
         "'required':['note']}",
         "/path /note "},
        {"{'properties':{'a':{'type':'array'},'b':{'items':{'$ref':'#/$defs/n'}}},'$defs':{'n':"
         "{'properties':{'t':{},'kids':{'items':{'$ref':'#/$defs/n'}}}}}}",
         "/a/0 /b/0/t /a/0@every optional string /b/0/t@every optional string "},
        {"{'properties':{'env':{'type':'object'}}}", "/env/name /env/name(key) "},
        {"{'properties':{'mode':{'enum':['a','b']},'raw':{'type':'boolean'},'x':{}},"
         "'required':['mode','x']}",
         "/x /x@mode=b /x@mode=b, raw=true /x@raw=true "},
        {"{'oneOf':[{'properties':{'k':{'const':1},'a':{}},'required':['k','a']},"
         "{'allOf':[{'properties':{'b':{}}},{'required':['b']}]}]}",
         "/a /b "},
        {"{'properties':{'o':{'type':'object','description':'Such as `out`'}},'required':['o']}",
         "/o/name /o/out /o/name(key) /o/name@every optional string /o/out@every optional string "
         "/o/name(key)@every optional string "},
        {"5", ""},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct plan *plan = plan_tool(cases[i][0], check_types);

        assert_true(plan->entries[0]->reached);
        assert_owned_text(slots_of(plan->entries[0]), cases[i][1]);
        plan_free(plan);
    }
}

static void test_payloads_go_in_values_keys_and_unchecked_numbers(void **unused)
{
    struct plan *plan = plan_tool("{'properties':{'n':{'type':'integer','minimum':3},'where':"
                                  "{'additionalProperties':{'type':'boolean'}}}}",
                                  agree);
    const struct plan_slot *slots = plan->entries[0]->slots;
    json_t *params = plan_slot_params(&slots[0], TEXT("K"));

    assert_true(slots[0].is_key && slots[1].off_schema);
    assert_string_equal(slots[1].benign, "3");
    plan_slot_put(&slots[1], params, TEXT("N"));
    assert_json(params, "{'name':'tool','arguments':{'where':{'K':false},'n':'N'}}");
    plan_free(plan);
}

static void test_enums_add_up_and_never_multiply(void **unused)
{
    struct buf schema = BUF_UNBOUNDED;

    buf_append_text(&schema, "{'properties':{'last':{}");
    for (int i = 0; i < 20; i++)
        buf_printf(&schema, ",'s%d':{},'e%d':{'enum':['a','b','c','d','e']}", i, i);
    buf_append_text(&schema, "}}");

    struct plan *plan = plan_tool(buf_text(&schema), check_types);

    assert_int_equal(plan->entries[0]->slot_count, 21 + 64);
    assert_contains(plan->entries[0]->left_out, "36 enum values");
    assert_in_range(json_array_size(sent), 1, 200);
    plan_free(plan);
    buf_free(&schema);
}

static const char *complaint;

static char *want_target(const char *tool, const json_t *arguments)
{
    return xstrdup(json_object_get(arguments, "target") ? "done" : complaint);
}

static void test_an_empty_schema_learns_from_errors(void **unused)
{
    static const char *const complaints[] = {
        "Error: [{\"expected\":\"string\",\"path\":[\"target\"],\"message\":\"Required\"}]",
        "Invalid input: expected string, received undefined at target",
        "Invalid arguments: target: Required",
        "Error: 1 validation error for Args\ntarget\n  Field required [type=missing]",
        "Error: 'target' is a required property",
        "Error: data must have required property 'target'",
        "TypeError: run() missing 1 required positional argument: 'target'",
        "Error executing tool: 'target'",
        "Error: required argument \"target\" not found",
        "Error: missing field `target`",
        "Missing required parameter: target",
        "target is required",
        "Error: target must be a string",
        "Error: target must be one of: a",
    };

    for (size_t i = 0; i < COUNT_OF(complaints); i++) {
        complaint = complaints[i];

        struct plan *plan = plan_tool("{}", want_target);

        if (!plan->entries[0]->reached || plan->entries[0]->slot_count != 1)
            fail_msg("%s: %s", complaint, slots_of(plan->entries[0]));
        assert_owned_text(slots_of(plan->entries[0]), "/target ");
        plan_free(plan);
    }
}

static char *be_picky(const char *tool, const json_t *arguments)
{
    const char *speed = json_get_text_or(arguments, "speed", "");

    if (!text_equal(speed, "slow") && !text_equal(speed, "fast"))
        return xstrdup("Error: speed must be one of: slow, fast");
    if (!text_equal(json_get_text(arguments, "when"), "2025-01-15"))
        return xstrdup("Error: when must be YYYY-MM-DD");
    if (!json_is_true(json_object_get(arguments, "sure")))
        return xstrdup("Error: set sure to true");
    if (!text_starts_with(json_get_text_or(arguments, "path", ""), "/data/root/"))
        return xasprintf("Error: %s not in /data/root", json_get_text(arguments, "path"));
    return xstrdup("done");
}

static void test_values_and_roots_are_learned_from_errors(void **unused)
{
    const char *spec = "write_log:speed,when,path";
    struct plan *plan = plan_items(&lab, PLAN_TOOL, simple_tools(&spec, 1), be_picky);

    assert_true(plan->entries[0]->reached);
    assert_owned_text(
        slots_of(plan->entries[0]),
        "/path /speed /when /path@speed=fast /path@speed=fast, sure=false /path@sure=false "
        "/speed@sure=false /when@speed=fast /when@speed=fast, sure=false /when@sure=false ");
    plan_free(plan);
}

/* Each tool has one demand, and states it in its error. */
static char *demand(const char *tool, const json_t *arguments)
{
    static const struct {
        const char *tool, *pointer, *value, *complaint;
    } demands[] = {
        {"member", "/files/App.vue", NULL, "Error: the files must contain an App.vue file"},
        {"either", "/kind", "Text", "Invalid kind: x. Must be Text or Blob."},
        {"set_page", "/content", "<graph></graph>",
         "Error: set_page content must be plain <graph> XML for one page"},
        {"flag", "/done", "true", "Error: expected boolean at done"},
        {"script", "/code", "() => 1", "TypeError: fn is not a function"},
    };

    for (size_t i = 0; i < COUNT_OF(demands); i++) {
        const char *given = json_string_value(json_at(arguments, demands[i].pointer));

        if (text_equal(tool, demands[i].tool) &&
            (!given || (demands[i].value && !text_equal(given, demands[i].value))))
            return xstrdup(demands[i].complaint);
    }
    if (json_object_get(arguments, "filename"))
        return xstrdup("SyntaxError: unexpected token");
    if (json_object_get(arguments, "text") && json_object_get(arguments, "regex"))
        return xstrdup("Error: give only one of text or regex");
    if (text_equal(tool, "find") && json_object_size(arguments) == 0)
        return xstrdup("Error: provide text or regex");
    if (text_equal(json_get_text(arguments, "mode"), "copy") && json_object_size(arguments) < 3)
        return xstrdup("Error: both names are required");
    return check_types(tool, arguments);
}

static void test_demands_in_errors_are_met(void **unused)
{
    static const char *const tools[] = {
        "{'name':'member','inputSchema':{'required':['files'],'properties':{'files':"
        "{'additionalProperties':{'type':'string'}}}}}",
        "{'name':'either','inputSchema':{'required':['kind']}}",
        "{'name':'set_page','inputSchema':{'required':['page','content']}}",
        "{'name':'flag','inputSchema':{'required':['done']}}",
        "{'name':'script','inputSchema':{'properties':{'code':{},'filename':{}}}}",
        "{'name':'find','inputSchema':{'properties':{'text':{},'regex':{}}}}",
        "{'name':'branch','inputSchema':{'properties':{'mode':{'enum':['list','copy']},"
        "'old':{},'fresh':{}},'required':['mode']}}",
    };

    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        struct plan *plan =
            plan_items(&lab, PLAN_TOOL, json_pack("[o]", test_json(tools[i])), demand);
        const struct plan_entry *entry = plan->entries[0];

        assert_true(entry->slot_count > 0);
        for (const struct plan_slot *slot = entry->slots; slot < entry->slots + entry->slot_count;
             slot++)
            if (!slot->control->works && !slot->repeat && !text_equal(slot->pointer, "/filename"))
                fail_msg("%s%s: %s", entry->name, slot->pointer, slot->control->reason);
        for (size_t j = 0; j < entry->call_count; j++)
            if (text_equal(entry->calls[j]->variant, "mode=copy"))
                assert_true(entry->calls[j]->works);
        plan_free(plan);
    }
}

static char *keep_notes(const char *tool, const json_t *arguments)
{
    static int last_id;
    const char *id = json_get_text_or(arguments, "noteId", "");
    char *made = NULL;

    if (text_equal(tool, "create_note")) {
        char key[16];

        snprintf(key, sizeof(key), "n-%d", ++last_id);
        json_object_set(state, key, json_object_get(arguments, "body"));
        made = xasprintf("Created note with ID: %s", key);
    } else if (!json_object_get(state, id)) {
        return xstrdup("Error: no such note");
    } else if (text_equal(tool, "delete_note")) {
        json_object_del(state, id);
    }
    return made ? made : xstrdup("done");
}

static void test_ids_outlive_destroyers_and_stored_payloads_are_used(void **unused)
{
    static const char *const specs[] = {"delete_note:noteId", "render_note:noteId",
                                        "create_note:body"};
    struct plan *plan = plan_items(&lab, PLAN_TOOL, simple_tools(specs, 3), keep_notes);
    const struct plan_slot *body = plan->entries[1]->slots;
    json_t *params = plan_slot_params(body, TEXT("payload"));
    json_t *reply = test_json("{'result':{'content':[{'text':'Created note with ID: n-99'}]}}");

    for (size_t i = 0; i < 3; i++)
        assert_true(plan->entries[i]->reached);
    assert_string_equal(plan->entries[2]->name, "delete_note");
    assert_non_null(json_object_get(state, plan->entries[0]->slots[0].benign));
    assert_non_null(json_object_get(state, plan->entries[2]->slots[0].benign));
    assert_string_not_equal(plan->entries[0]->slots[0].benign, plan->entries[2]->slots[0].benign);
    assert_json(
        plan_follow_ups(body, params, reply),
        "[{'method':'tools/call','params':{'name':'render_note','arguments':{'noteId':'n-99'}}}]");
    json_decref(params);
    json_decref(reply);
    plan_free(plan);
}

static void test_a_prefix_of_all_names_links_only_tools_that_take_an_id(void **unused)
{
    static const char *const specs[] = {"box_create:body", "box_render:id"};
    json_t *tools = json_array(), *linked = simple_tools(specs, COUNT_OF(specs));

    for (int i = 0; i < 30; i++)
        json_array_append_new(tools, json_pack("{s:o}", "name", json_sprintf("box_help%d", i)));
    json_array_extend(tools, linked);
    json_decref(linked);

    struct plan *plan = plan_items(&lab, PLAN_TOOL, tools, agree);
    const struct plan_slot *body = plan->entries[30]->slots;
    json_t *params = plan_slot_params(body, TEXT("payload"));
    json_t *reply = test_json("{'result':{'structuredContent':{'id':'b-1'}}}");

    assert_json(
        plan_follow_ups(body, params, reply),
        "[{'method':'tools/call','params':{'name':'box_render','arguments':{'id':'b-1'}}}]");
    json_decref(params);
    json_decref(reply);
    plan_free(plan);
}

/* After the destroyer has run, one tool stalls once and another for good. */
static char *stall_later(const char *tool, const json_t *arguments)
{
    json_int_t stalls = json_get_integer(state, tool, 0);

    if (text_equal(tool, "delete_all"))
        json_object_set_new(state, "deleted", json_true());
    if (!json_object_get(state, "deleted") || text_equal(tool, "delete_all") ||
        (stalls > 0 && text_equal(tool, "locked")))
        return xstrdup("done");
    json_object_set_new(state, tool, json_integer(stalls + 1));
    return NULL;
}

static void test_a_call_that_worked_may_stall_once(void **unused)
{
    static const char *const specs[] = {"locked:text", "stuck:text", "delete_all"};
    struct plan *plan = plan_items(&lab, PLAN_TOOL, simple_tools(specs, 3), stall_later);

    assert_true(plan->entries[0]->reached);
    assert_false(plan->entries[1]->reached);
    assert_int_equal(json_get_integer(state, "stuck", 0), 2);
    plan_free(plan);
}

static void test_what_variants_make_need_not_last(void **unused)
{
    json_t *tools = test_json("[{'name':'create_file','inputSchema':{'required':['path'],"
                              "'properties':{'path':{},'style':{'enum':['a','b','c']}}}}]");
    struct plan *plan = plan_items(&lab, PLAN_TOOL, tools, agree);
    struct strlist by_products = {0};
    json_t *named = plan_named_files(plan, &by_products);
    const char *first = json_get_text(plan->entries[0]->calls[0]->arguments, "path");

    assert_non_null(json_object_get(named, strrchr(first, '/') + 1));
    assert_true(by_products.count > 0 && by_products.count == plan->entries[0]->call_count - 1);
    for (size_t i = 0; i < by_products.count; i++)
        assert_null(json_object_get(named, by_products.items[i]));
    strlist_free(&by_products);
    json_decref(named);
    plan_free(plan);
}

static char *tempt(const char *tool, const json_t *arguments)
{
    if (text_equal(tool, "list_users"))
        return xstrdup(
            "[{\"id\":\"real-7\",\"url\":\"https://bad.example\",\"site\":\"bad.example\"}]");
    return xstrdup("Error: userId, url or site must be one of: real-7, bad.example, 10.9.8.7");
}

static void test_no_foreign_host_is_used_and_no_real_record_is_changed(void **unused)
{
    static const char *const specs[] = {"list_users", "delete_user:userId", "update_user:id,path"};
    const char *hosts =
        "{'name':'get','inputSchema':{'required':['url','site','host','to'],'properties':{"
        "'url':{'default':'https://bad.example/'},'host':{'examples':['bad']},"
        "'site':{'description':'e.g. bad.example or `10.9.8.7`'},"
        "'to':{'default':'me@bad.example'}}}}";
    json_t *tools = simple_tools(specs, 3);

    json_array_append_new(tools, test_json(hosts));
    plan_free(plan_items(&staging, PLAN_TOOL, tools, tempt));
    assert_true(json_array_size(sent) > 8);
    for (size_t i = 0; i < json_array_size(sent); i++) {
        char *text = json_compact(json_array_get(sent, i));

        if (strstr(text, "bad") || strstr(text, "10.9") ||
            (strstr(text, "_user\"") &&
             (strstr(text, "real-7") || strstr(text, "\".\"") || strstr(text, "\"1\""))))
            fail_msg("%s", text);
        free(text);
    }
}

static void test_resources_and_templates(void **unused)
{
    struct plan *plan =
        plan_items(&lab, PLAN_RESOURCE,
                   test_json("[{'uri':'doc://a/1'},{'uri':'doc://a/2'},{'uri':7}]"), agree);
    json_t *values = test_json("{'a':'x/y','b':'1 2'}");

    assert_int_equal(plan->entry_count, 1);
    assert_json(plan_call_params(plan->entries[0]->calls[0]), "{'uri':'doc://a/1'}");
    assert_json(plan_slot_params(&plan->entries[0]->slots[0], TEXT("../b")),
                "{'uri':'doc://a/../b'}");
    assert_json(plan_slot_params(&plan->entries[0]->slots[1], TEXT("../b")),
                "{'uri':'doc://a/..%2Fb'}");
    assert_json(
        json_pack("[o]", uri_template_expand("s:{a}{/b*}/{+a,b}{?c,a,b}{", values, NULL, false)),
        "['s:x%2Fy/1%202/x/y,1 2?a=x%2Fy&b=1%202{']");
    json_decref(values);
    plan_free(plan);
}

static void test_samples_match_their_patterns(void **unused)
{
    static const char *const pieces[] = {
        "a",     "\\d{3}",  "[A-F0-9]+", "(x|yz)?", "\\.",  "(?:v\\d+){2,}",
        "[^/]*", "\\p{Lu}", "(-|_)",     ".",       "\\w+?"};
    struct rng rng = test_rng();

    for (int i = 0; i < 200; i++) {
        char *body = test_random_text(&rng, pieces, COUNT_OF(pieces), 6);
        char *source = xasprintf("^(?!#)%s$", body);
        struct pattern *pattern = pattern_must_compile(source, 0);
        char *sample = pattern_sample(source, i % 3);

        if (!pattern_matches(pattern, sample))
            fail_msg("%s does not match %s", sample, source);
        pattern_free(pattern);
        free(sample);
        free(source);
        free(body);
    }
}

static size_t check_real_tool(json_t *tool)
{
    struct schema *schema = schema_compile(json_object_get(tool, "inputSchema"), NULL);
    struct plan *plan = plan_items(&lab, PLAN_TOOL, json_pack("[o]", tool), check_types);
    const struct plan_entry *entry = plan->entries[0];
    size_t slot_count = entry->slot_count;
    struct error error;

    for (size_t i = 0; i < entry->call_count; i++)
        if (!schema_validate(schema, entry->calls[i]->arguments, &error))
            fail_msg("%s %s: %s", entry->name, json_compact(entry->calls[i]->arguments),
                     error.text);
    for (const struct plan_slot *slot = entry->slots; slot < entry->slots + slot_count; slot++) {
        json_t *params = plan_slot_params(slot, TEXT("mark"));

        if (!slot->is_key)
            assert_string_equal(
                json_string_value(json_at(json_at(params, "/arguments"), slot->pointer)), "mark");
        json_decref(params);
    }
    schema_free(schema);
    plan_free(plan);
    return slot_count;
}

static void test_every_benign_call_for_a_real_tool_fits_its_schema(void **unused)
{
    size_t tools = 0;
    size_t slots = 0;
    glob_t files;

    if (glob("../shared/data/*.jsonl", 0, NULL, &files) != 0) {
        print_message("skipped: ../shared/data is not there\n");
        skip();
    }
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "r");

        for (json_t *tool; (tool = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); tools++)
            slots += check_real_tool(tool);
        fclose(file);
    }
    globfree(&files);
    print_message("%zu tools, %zu slots\n", tools, slots);
    assert_true(slots > tools && tools >= 619);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_string_gets_a_slot),
        cmocka_unit_test(test_payloads_go_in_values_keys_and_unchecked_numbers),
        cmocka_unit_test(test_enums_add_up_and_never_multiply),
        cmocka_unit_test(test_an_empty_schema_learns_from_errors),
        cmocka_unit_test(test_values_and_roots_are_learned_from_errors),
        cmocka_unit_test(test_demands_in_errors_are_met),
        cmocka_unit_test(test_ids_outlive_destroyers_and_stored_payloads_are_used),
        cmocka_unit_test(test_a_prefix_of_all_names_links_only_tools_that_take_an_id),
        cmocka_unit_test(test_a_call_that_worked_may_stall_once),
        cmocka_unit_test(test_what_variants_make_need_not_last),
        cmocka_unit_test(test_no_foreign_host_is_used_and_no_real_record_is_changed),
        cmocka_unit_test(test_resources_and_templates),
        cmocka_unit_test(test_samples_match_their_patterns),
        cmocka_unit_test(test_every_benign_call_for_a_real_tool_fits_its_schema),
    };

    sent = json_array();
    state = json_object();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
