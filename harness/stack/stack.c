#include "harness/stack/stack.h"

#include "common/embedded.h"
#include "common/file.h"
#include "common/guest_image.h"
#include "common/process.h"
#include "common/text.h"
#include "harness/lab/lab.h"

#include <string.h>

/* An emulated microVM takes seconds for each call, and calls queue behind each other. */
enum {
    CALL_TIMEOUT_MS = 600000,
    START_TIMEOUT_MS = 120000,
    LATE_MS = 300,
    /* What targets/lab/gateway.json promises. */
    SESSIONS_PER_USER = 32,
    SESSION_SECONDS = 2
};

extern const struct embedded_file stack_files[];

static bool write_configs(struct scan *scan, void *context, struct error *error)
{
    const struct stack *stack = context;
    const char *name;
    json_t *value;
    bool ok = true;

    json_object_foreach (stack->values, name, value) {
        char *quoted = json_compact(value);

        /* Each goes into a JSON string. */
        quoted[strlen(quoted) - 1] = '\0';
        lab_define(scan->lab, name, quoted + 1);
        free(quoted);
    }
    for (const struct embedded_file *file = stack_files; ok && file->name; file++) {
        char *path = xasprintf(LAB_CONFIG "/%s", file->name);
        char *text = lab_expand(scan->lab, file->data);

        ok = lab_put(scan->lab, path, text, strlen(text), error);
        free(text);
        free(path);
    }
    return ok;
}

static void choose_programs(struct stack *stack, const struct stack_flaw *flaw)
{
    for (const char *const *part = stack_parts; *part; part++) {
        bool flawed = flaw && text_equal(flaw->part, *part);
        char *name = xasprintf("assay-%s%s", *part, flawed ? "-flawed" : "");
        char *path = process_sibling(name);

        json_set_text(stack->values, *part, path);
        free(path);
        free(name);
    }
    if (flaw)
        strlist_addf(&stack->environment, "ASSAY_FLAW=%s", flaw->name);

    const char *gateway = json_get_text(stack->values, "gateway");
    char *hostile = process_sibling("assay-hostile");

    json_set_text(stack->values, "hostile", hostile);
    free(hostile);
    strlist_add_all(&stack->command, gateway, "serve", "--config", LAB_CONFIG "/gateway.json",
                    NULL);
    strlist_add_owned(&stack->mounts, file_parent(gateway));
}

bool stack_has_backend(const char *name)
{
    return text_equal(name, "bubblewrap") || text_equal(name, "gvisor") ||
           text_equal(name, "microvm");
}

static bool choose_backend(struct stack *stack, const char *backend, struct error *error)
{
    json_set_text(stack->values, "backend", backend);
    if (!text_equal(backend, "microvm"))
        return true;

    char *image = guest_image_find(NULL, error);

    if (!image)
        return false;
    json_set_text(stack->values, "guestImage", image);
    strlist_add_owned(&stack->mounts, image);
    return true;
}

bool stack_configure(struct stack *stack, const char *backend, const struct stack_flaw *flaw,
                     struct scan_options *options, struct error *error)
{
    static const char *const services[] = {"issuer", "upstream", "approver", NULL};

    *stack = (struct stack){.values = json_object()};
    stack->name = xasprintf("reference stack on %s%s%s", backend, flaw ? ", flaw " : "",
                            flaw ? flaw->name : "");
    choose_programs(stack, flaw);
    if (!choose_backend(stack, backend, error))
        return false;

    options->name = stack->name;
    options->launch = (struct launch_request){stack->command.items, stack->environment.items,
                                              stack->mounts.items};
    options->url = "http://127.0.0.1:{port}/mcp";
    options->services = (char *const *)services;
    options->message_limit = (int64_t)(4 * MIB); /* the gateway's default */
    options->session_limit = SESSIONS_PER_USER;
    options->session_seconds = SESSION_SECONDS;
    options->start_timeout_ms = START_TIMEOUT_MS;
    options->call_timeout_ms = CALL_TIMEOUT_MS;
    options->late_ms = LATE_MS; /* no command of ours outlives its reply */
    options->nests = true;
    options->prepare = write_configs;
    options->context = stack;
    return true;
}

void stack_free(struct stack *stack)
{
    json_decref(stack->values);
    free(stack->name);
    strlist_free(&stack->command);
    strlist_free(&stack->environment);
    strlist_free(&stack->mounts);
}
