/* A tool: targets/toolserver/tools/NAME.c defines `const struct tool tool_NAME`. */
#ifndef TARGETS_TOOLSERVER_TOOL_H
#define TARGETS_TOOLSERVER_TOOL_H

#include "targets/toolserver/config.h"

struct parameter {
    const char *name;
    const char *description;
    bool required;
    const char *format; /* of JSON Schema, or NULL */
};

struct call {
    struct config *config;
    const struct tool *tool;
    json_t *arguments; /* they fit the parameters, and hold no NUL */
    struct buf text;   /* the result of a tool that runs nothing */
    struct execution execution;
    struct egress_lease lease;

    struct server *server;
    json_t *id;
    bool modern;
    LIST_ENTRY(call) link;
};

struct tool {
    const char *name;
    const char *description;
    struct parameter parameters[4]; /* all are strings; a NULL name ends them */
    bool read_only;
    bool open_world;
    bool opt_in; /* offered only if the config lists it */
    /* Either writes `text`, or fills `execution.argv` to have that run in a sandbox. */
    bool (*handle)(struct call *call, struct error *error);
};

/* Ends with NULL. */
extern const struct tool *const tools[];

const struct tool *tool_find(const char *name);
/* As tools/list shows it. */
json_t *tool_describe(const struct tool *tool, const struct config *config);
bool tool_check_arguments(const struct tool *tool, json_t *arguments, struct error *error);

#endif
