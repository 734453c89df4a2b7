#include "common/text.h"
#include "targets/executor/scheduler.h"

#define ENTRY(name) extern const struct backend backend_##name;
#include "backends.inc"
#undef ENTRY

#define ENTRY(name) &backend_##name,
static const struct backend *const backends[] = {
#include "backends.inc"
};
#undef ENTRY

#define GIB ((int64_t)1 << 30)

enum {
    DAY_MS = 24 * 60 * 60 * 1000,
    MAX_SANDBOXES = 1024
};

static const struct sandbox_limits default_limits = {
    .time_ms = 30000,
    .output_bytes = 1 << 20,
    .memory_bytes = 512 << 20,
    .file_bytes = 256 << 20,
    .processes = 128,
};

static const struct backend *find_backend(const char *name, struct error *error)
{
    struct strlist names = {0};

    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (text_equal(backends[i]->name, name))
            return backends[i];
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        strlist_add(&names, backends[i]->name);

    char *known = strlist_join(&names, ", ");

    error_set(error, "there is no back end \"%s\"; choose from %s", name, known);
    free(known);
    strlist_free(&names);
    return NULL;
}

static bool read_limits(struct jsonfile *config, struct sandbox_limits *limits, struct error *error)
{
    const struct field fields[] = {
        {"timeMs", FIELD_INTEGER, &limits->time_ms, .min = 1, .max = DAY_MS},
        {"outputBytes", FIELD_INTEGER, &limits->output_bytes, .min = 1, .max = 64 << 20},
        {"memoryBytes", FIELD_INTEGER, &limits->memory_bytes, .min = 16 << 20, .max = 1024 * GIB},
        {"fileBytes", FIELD_INTEGER, &limits->file_bytes, .min = 1 << 20, .max = 1024 * GIB},
        {"processes", FIELD_INTEGER, &limits->processes, .min = 4, .max = 1 << 16},
        {0},
    };

    *limits = default_limits;
    return !json_at(config->root, "/executor/limits") ||
           jsonfile_read(config, "/executor/limits", fields, error);
}

static bool check_backend_names(struct jsonfile *config, json_t *settings, struct error *error)
{
    struct error cause;
    const char *name;
    json_t *value;

    json_object_foreach (settings, name, value)
        if (!find_backend(name, &cause))
            return jsonfile_fail(config, "/executor/backends", error, "%s", cause.text);
    return true;
}

static bool read_config(struct executor *executor, const struct executor_options *options,
                        struct error *error)
{
    struct jsonfile *config = options->config;
    const char *name = "bubblewrap";
    json_t *settings = NULL;
    struct error cause;
    const struct field fields[] = {
        {"backend", FIELD_TEXT, &name},
        {"backends", FIELD_OBJECT, &settings},
        {"capacity", FIELD_INTEGER, &executor->capacity, .min = 1, .max = MAX_SANDBOXES},
        {"pool", FIELD_INTEGER, &executor->pool, .max = MAX_SANDBOXES},
        {"queue", FIELD_INTEGER, &executor->queue_limit, .max = 1 << 16},
        {"queueMs", FIELD_INTEGER, &executor->queue_ms, .min = 1, .max = DAY_MS},
        {"startMs", FIELD_INTEGER, &executor->start_ms, .min = 1, .max = DAY_MS},
        {"environment", FIELD_MAP, &executor->environment},
        {"limits", FIELD_OBJECT},
        {"mounts", FIELD_ARRAY}, /* read by the local back ends */
        {0},
    };

    if (!json_object_get(config->root, "executor"))
        json_ensure_object(config->root, "executor");
    if (!jsonfile_read(config, "/executor", fields, error) ||
        !read_limits(config, &executor->options.limits, error) ||
        !check_backend_names(config, settings, error))
        return false;
    if (!find_backend(name, &cause))
        return jsonfile_fail(config, "/executor/backend", error, "%s", cause.text);
    executor->backend = find_backend(options->backend ? options->backend : name, error);
    if (!executor->backend)
        return false;
    if (executor->pool > 0 && !executor->backend->poolable)
        return jsonfile_fail(config, "/executor/pool", error,
                             "%s needs a call's policy to create a sandbox, so it has no pool",
                             executor->backend->name);
    if (executor->pool > executor->capacity)
        return jsonfile_fail(config, "/executor/pool", error, "is more than the capacity");
    if (executor->pool < 0)
        executor->pool = executor->backend->default_pool;
    if (options->single_call)
        executor->pool = 0;
    return true;
}

static bool open_backend(struct executor *executor, struct error *error)
{
    const char *name = executor->backend->name;
    json_t *section = json_object_get(executor->options.config->root, "executor");
    char *pointer = xasprintf("/executor/backends/%s", name);

    if (!json_at(executor->options.config->root, pointer))
        json_ensure_object(json_ensure_object(section, "backends"), name);
    executor->options.pointer = pointer;
    executor->backend_state = executor->backend->open(&executor->options, error);
    executor->options.pointer = NULL;
    free(pointer);
    if (executor->backend_state || executor->options.bad_config)
        return executor->backend_state != NULL;
    return fail_within(error, "the %s back end cannot start", name);
}

struct executor *executor_open(const struct executor_options *options, bool *bad_config,
                               struct error *error)
{
    struct executor *executor = xmalloc(sizeof(*executor));

    *executor = (struct executor){
        .options = {options->base, options->workspace, options->read_only,
                    .config = options->config},
        .capacity = 8,
        .pool = -1,
        .queue_limit = 256,
        .queue_ms = 60000,
        .start_ms = 120000,
    };
    TAILQ_INIT(&executor->sandboxes);
    TAILQ_INIT(&executor->queue);
    *bad_config = !read_config(executor, options, error);
    if (*bad_config || !open_backend(executor, error)) {
        *bad_config |= executor->options.bad_config;
        free(executor);
        return NULL;
    }
    executor_schedule(executor);
    return executor;
}

static bool is_warm(const struct sandbox *sandbox)
{
    return !sandbox->execution && !sandbox->doomed;
}

/* The oldest warm sandbox is the likeliest to be ready. */
static struct sandbox *obtain_sandbox(struct executor *executor)
{
    struct sandbox *sandbox;

    TAILQ_FOREACH (sandbox, &executor->sandboxes, link)
        if (is_warm(sandbox))
            return sandbox;
    return executor->sandbox_count < executor->capacity ? sandbox_new(executor) : NULL;
}

static void fill_pool(struct executor *executor)
{
    struct sandbox *sandbox;
    int64_t warm = 0;

    TAILQ_FOREACH (sandbox, &executor->sandboxes, link)
        warm += is_warm(sandbox);
    for (; warm < executor->pool && executor->sandbox_count < executor->capacity; warm++)
        sandbox_new(executor);
}

void executor_schedule(struct executor *executor)
{
    struct sandbox *sandbox;

    if (executor->closing)
        return;
    while (!TAILQ_EMPTY(&executor->queue) && (sandbox = obtain_sandbox(executor)))
        execution_take(TAILQ_FIRST(&executor->queue), sandbox);
    if (!executor->pool_paused)
        fill_pool(executor);
}

void executor_close(struct executor *executor)
{
    struct sandbox *sandbox;

    if (!executor)
        return;
    executor->closing = true;
    while (!TAILQ_EMPTY(&executor->queue))
        execution_cancel(TAILQ_FIRST(&executor->queue));
    TAILQ_FOREACH (sandbox, &executor->sandboxes, link) {
        if (sandbox->execution)
            execution_cancel(sandbox->execution);
        sandbox_doom(sandbox);
    }
    while (executor->sandbox_count + executor->unfinished > 0)
        if (event_base_loop(executor->options.base, EVLOOP_ONCE) != 0)
            break;
    executor->backend->close(executor->backend_state);
    free(executor);
}
