#include "harness/inspect/config.h"

#include "common/text.h"
#include "harness/inspect/package.h"

#include <string.h>

#define MAX_POINTER 1024
#define MAX_KEY 128

const char *const config_subject_names[] = {"server",  "hook",    "command", "package",
                                            "setting", "unknown", NULL};

struct reader {
    struct client_config *config;
    struct buf pointer;
    const char *entry;
};

typedef void part_reader(struct reader *reader, const char *key, json_t *value);

static void add_fact(struct reader *reader, enum config_subject subject, char *owned_text)
{
    struct client_config *config = reader->config;

    *ARRAY_PUSH(config->facts, config->fact_count) =
        (struct config_fact){subject, reader->entry ? xstrndup(reader->entry, MAX_KEY) : NULL,
                             xstrdup(buf_text(&reader->pointer)), owned_text};
}

static void read_member(struct reader *reader, const char *key, json_t *value, part_reader *read)
{
    size_t outer = reader->pointer.length;

    json_pointer_append(&reader->pointer, key);
    read(reader, key, value);
    buf_truncate(&reader->pointer, outer);
}

static void read_each(struct reader *reader, json_t *container, part_reader *read)
{
    const char *key;
    json_t *member;
    size_t i;

    json_object_foreach (container, key, member)
        read_member(reader, key, member, read);
    json_array_foreach (container, i, member) {
        char index[24];

        snprintf(index, sizeof(index), "%zu", i);
        read_member(reader, index, member, read);
    }
}

/* An array's strings take its key, or the option that comes before them. */
static void read_setting(struct reader *reader, const char *key, json_t *value)
{
    size_t outer = reader->pointer.length, i;
    const char *option = NULL;
    json_t *member;

    if (json_is_string(value) || json_is_true(value)) {
        const char *text = json_is_true(value) ? "true" : json_string_value(value);

        add_fact(reader, SUBJECT_SETTING, xasprintf("%.*s=%s", MAX_KEY, key, text));
    } else if (json_is_object(value)) {
        read_each(reader, value, read_setting);
    }
    json_array_foreach (value, i, member) {
        buf_printf(&reader->pointer, "/%zu", i);
        read_setting(reader, option && option[0] == '-' && !strchr(option, '=') ? option : key,
                     member);
        buf_truncate(&reader->pointer, outer);
        option = json_string_value(member);
    }
}

/* A command line may begin with NAME=VALUE, which is no part of what gets shown. */
static char *program_of(const char *line)
{
    size_t length = strcspn(line, " \t\n");

    while (line[length] && memchr(line, '=', length)) {
        line += length + 1;
        length = strcspn(line, " \t\n");
    }
    return xstrndup(line, strcspn(line, "= \t\n"));
}

static void add_command(struct reader *reader, const struct strlist *argv)
{
    char *line = strlist_join(argv, " ");
    struct strlist packages = {0};

    add_fact(reader, SUBJECT_COMMAND, line);
    package_find(line, &packages);
    for (size_t i = 0; i < packages.count; i++)
        add_fact(reader, SUBJECT_PACKAGE, xstrdup(packages.items[i]));
    strlist_free(&packages);
}

/* Takes a string, an array of strings, or nothing. */
static bool add_words(struct strlist *argv, const json_t *words)
{
    bool ok = !words || json_is_null(words) || json_is_array(words) || json_is_string(words);
    json_t *word;
    size_t i;

    if (json_is_string(words))
        strlist_add(argv, json_string_value(words));
    json_array_foreach (words, i, word) {
        if (json_is_string(word))
            strlist_add(argv, json_string_value(word));
        else if (json_is_number(word))
            strlist_add_owned(argv, json_compact(word));
        else
            ok = false;
    }
    return ok;
}

static void add_hook(struct reader *reader, const json_t *command, const json_t *arguments)
{
    struct strlist argv = {0};

    if (!add_words(&argv, command) || !add_words(&argv, arguments))
        add_fact(reader, SUBJECT_UNKNOWN, xstrdup("its command is not text"));
    if (argv.count) {
        add_fact(reader, SUBJECT_HOOK, program_of(argv.items[0]));
        add_command(reader, &argv);
    }
    strlist_free(&argv);
}

static void read_helper(struct reader *reader, const char *key, json_t *value)
{
    add_hook(reader, value, NULL);
    read_setting(reader, key, value);
}

static void read_hooks(struct reader *reader, const char *key, json_t *value)
{
    if (text_equal(key, "command"))
        read_helper(reader, key, value);
    else
        read_each(reader, value, read_hooks);
}

static void read_task(struct reader *reader, const char *key, json_t *task)
{
    if (!text_equal(json_string_value(json_at(task, "/runOptions/runOn")), "folderOpen"))
        return;
    add_hook(reader, json_object_get(task, "command"), json_object_get(task, "args"));
    read_setting(reader, key, task);
}

static void read_server(struct reader *reader, const char *name, json_t *entry)
{
    struct config_server *server =
        ARRAY_PUSH(reader->config->servers, reader->config->server_count);
    json_t *command = json_object_get(entry, "command");
    json_t *launch = json_is_object(command) ? command : entry; /* Zed's older form */
    json_t *helper = json_object_get(entry, "headersHelper");
    bool remote = json_get_text(entry, "url") || json_get_text(entry, "serverUrl") ||
                  json_get_text(entry, "httpUrl");

    reader->entry = name;
    server->name = xstrdup(name);
    server->env = json_object_get(launch, json_object_get(launch, "env") ? "env" : "environment");
    server->disabled = json_is_true(json_object_get(entry, "disabled")) ||
                       json_is_false(json_object_get(entry, "enabled"));
    if (!add_words(&server->argv, launch == entry ? command : json_object_get(launch, "path")) ||
        (server->argv.count && !add_words(&server->argv, json_object_get(launch, "args"))))
        add_fact(reader, SUBJECT_UNKNOWN, xstrdup("its command or an argument is not text"));
    else if (!(server->argv.count && *server->argv.items[0]) && !remote)
        add_fact(reader, SUBJECT_UNKNOWN, xstrdup("it has neither a command nor a URL"));
    if (server->argv.count && !server->disabled)
        add_fact(reader, SUBJECT_SERVER, program_of(server->argv.items[0]));
    if (server->argv.count)
        add_command(reader, &server->argv);
    if (helper)
        read_member(reader, "headersHelper", helper, read_helper);
    read_setting(reader, "server", entry);
    reader->entry = NULL;
}

static void read_servers(struct reader *reader, const char *key, json_t *servers)
{
    reader->config->recognised = true;
    if (!json_is_object(servers))
        add_fact(reader, SUBJECT_UNKNOWN, xasprintf("\"%s\" does not map names to servers", key));
    read_each(reader, servers, read_server);
}

static bool is_server(const json_t *value)
{
    return json_object_get(value, "command") || json_get_text(value, "url");
}

static void read_section(struct reader *reader, const char *key, json_t *value);

/* Some clients put servers right here, and others a section that holds them. */
static void read_server_or_section(struct reader *reader, const char *key, json_t *value)
{
    if (is_server(value) && !text_ends_with(key, "ervers") && !text_equal(key, "statusLine")) {
        reader->config->recognised = true;
        read_server(reader, key, value);
    } else {
        read_section(reader, key, value);
    }
}

static void read_sections(struct reader *reader, const char *key, json_t *value)
{
    read_each(reader, value, text_equal(key, "mcp") ? read_server_or_section : read_section);
}

static void read_projects(struct reader *reader, const char *key, json_t *value)
{
    (void)key;
    read_each(reader, value, read_sections);
}

static void read_tasks(struct reader *reader, const char *key, json_t *value)
{
    read_each(reader, value, json_is_array(value) ? read_task : read_section);
    (void)key;
}

static const struct {
    const char *keys; /* each between spaces */
    part_reader *read;
} sections[] = {
    {" mcpServers servers mcp.servers mcp_servers context_servers ", read_servers},
    {" mcp customizations vscode settings ", read_sections},
    {" projects ", read_projects},
    {" tasks ", read_tasks},
    {" hooks statusLine ", read_hooks},
    {" apiKeyHelper awsAuthRefresh awsCredentialExport otelHeadersHelper notify initializeCommand ",
     read_helper},
    {" env inputs model_providers enableAllProjectMcpServers enabledMcpjsonServers permissions "
     "approval_policy sandbox_mode chat.tools.autoApprove chat.tools.global.autoApprove ",
     read_setting},
};

static void read_section(struct reader *reader, const char *key, json_t *value)
{
    char *word = xasprintf(" %s ", key);

    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (!strchr(key, ' ') && strstr(sections[i].keys, word))
            sections[i].read(reader, key, value);
    free(word);
}

void client_config_read(struct client_config *config, json_t *root)
{
    struct reader reader = {config, BUF_INIT(MAX_POINTER)};

    *config = (struct client_config){0};
    if (json_is_object(root))
        read_each(&reader, root, read_server_or_section);
    config->recognised |= config->fact_count > 0;
    buf_free(&reader.pointer);
}

void client_config_free(struct client_config *config)
{
    for (size_t i = 0; i < config->fact_count; i++) {
        free(config->facts[i].entry);
        free(config->facts[i].pointer);
        free(config->facts[i].text);
    }
    for (size_t i = 0; i < config->server_count; i++) {
        free(config->servers[i].name);
        strlist_free(&config->servers[i].argv);
    }
    free(config->facts);
    free(config->servers);
}
