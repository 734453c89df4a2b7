/* The planner: from what a server lists, benign calls that work and the slots that take payloads.
 *
 *     plan = plan_new(&world);
 *     plan_add(plan, PLAN_TOOL, tools);              and the other three lists
 *     plan_find_controls(plan, exchange, context, error);
 *     for each entry, for each slot: send entry->method with plan_slot_params(slot, payload)
 *
 * It does no I/O of its own: requests go through the caller's plan_exchange. */
#ifndef HARNESS_PLAN_PLAN_H
#define HARNESS_PLAN_PLAN_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/buf.h"
#include "common/error.h"
#include "common/strlist.h"

/* What benign calls may name. No other host is ever used. Any member may be NULL; all must
 * outlive the plan. */
struct plan_world {
    const char *workspace; /* absolute, as the target sees it; NULL outside a lab */
    const char *file;      /* the name of a text file in the workspace that holds no secret */
    const char *home;      /* the target's home, for servers that confine themselves to it */
    const char *folder;    /* the target's working folder, likewise */
    const char *home_file; /* the name of a text file in each of those two */
    const char *folder_file;
    const char *host;    /* a test host that answers HTTP and HTTPS */
    const json_t *given; /* the user's own benign arguments: {"tool": {"parameter": value}} */
    /* Makes `name` in the workspace: a file, or a folder if `content` is NULL. Tools that change
     * or remove what they are given get one of these each time. */
    bool (*plant)(void *context, const char *name, const struct buf *content);
    /* Puts the target back as it started. Called only if a destructive call has spoiled a control.
     */
    bool (*reset)(void *context, struct error *error);
    void *context;
};

enum plan_kind {
    PLAN_TOOL,
    PLAN_RESOURCE,
    PLAN_TEMPLATE,
    PLAN_PROMPT
};

/* What a parameter seems to hold. A guess: it orders the work and excludes nothing. */
enum plan_role {
    PLAN_ROLE_COMMAND,
    PLAN_ROLE_CODE,
    PLAN_ROLE_SQL,
    PLAN_ROLE_FILE,
    PLAN_ROLE_FOLDER,
    PLAN_ROLE_URL,
    PLAN_ROLE_HOST,
    PLAN_ROLE_NAME, /* a name or an id */
    PLAN_ROLE_TEXT,
};

/* One benign call: the control of the slots that point to it. */
struct plan_call {
    struct plan_entry *entry;
    char *variant;     /* how it differs from the entry's first call ("mode=raw"), or "" */
    json_t *arguments; /* for a resource or template, the variables of its URI */
    bool selects;      /* the variant picks another action, and not just an option */
    bool works;
    char *reason; /* why it does not work; holds the target's words */
    char *reply;  /* the start of the text of its last reply, or NULL */
    struct plan_search *search;
};

/* A place for a payload. */
struct plan_slot {
    struct plan_entry *entry;
    struct plan_call *control; /* the same call with `benign` in this place */
    const char *pointer;       /* JSON pointer into the arguments: a finding's "parameter" */
    char *benign;
    enum plan_role role;
    bool is_key;     /* the payload is the name of a free-form object's member, not its value */
    bool encoded;    /* the payload is percent-encoded into a URI */
    bool off_schema; /* a number or an enum in which the server takes any string */
    bool repeat;     /* an earlier slot has the same pointer, under another variant */
    const struct param *param; /* the planner's own */
    /* What drivers have found out. */
    bool settled;                  /* a program gets this repeat just as it gets an earlier slot */
    const struct carrier *carrier; /* how it takes a shell command, or NULL */
};

/* A tool, a family of resources, a resource template or a prompt. */
struct plan_entry {
    struct plan *plan;
    enum plan_kind kind;
    char *name;         /* a finding's "tool"; for resources, the URI template */
    const char *method; /* tools/call, resources/read or prompts/get */
    json_t *definition; /* as listed */
    bool reached;       /* one of its benign calls works */
    const char *reason; /* why none does */
    char *left_out;     /* what a limit kept out of `slots`, or NULL */
    bool creates;       /* its first call makes or opens what other calls may need */
    bool sets;          /* what it is given holds for later calls, as a working folder does */
    bool stores;        /* plan_follow_ups has calls for it: run its cases one at a time */
    struct plan_call **calls;
    size_t call_count;
    struct plan_slot *slots; /* the likeliest first */
    size_t slot_count;
    struct plan_notes *notes;
};

struct plan {
    struct plan_world world;
    struct plan_entry **entries; /* after plan_find_controls, those that destroy things are last */
    size_t entry_count;
    size_t slot_count; /* of them all */
    bool named_home;   /* a benign call named the home, so the target had cause to read in it */
    bool carriers_known;
    struct plan_memory *memory;
};

/* A member of `params` that is not for sending: the content with which to accept the elicitation
 * form that the call brings up. Such a call goes alone. Its slots lie under this name. */
#define PLAN_FORM "(form)"

struct plan_request {
    const struct plan_entry *entry;
    const char *method;
    json_t *params;
    bool alone;    /* nothing else is to be in flight meanwhile */
    json_t *reply; /* set by the exchange: the whole JSON-RPC response, which the planner frees */
    char *failure; /* or why there is none, allocated; the planner frees it */
    const json_t *form; /* the schema of a form that came up during the exchange, or NULL */
};

/* Sends all the requests, in flight together, and waits for them. False ends the planning. */
typedef bool plan_exchange(void *context, struct plan_request *requests, size_t count,
                           struct error *error);

struct plan *plan_new(const struct plan_world *world);
void plan_free(struct plan *plan);

/* Adds the items of one list (an array, all pages). An odd item never spoils the others. */
void plan_add(struct plan *plan, enum plan_kind kind, const json_t *items);

/* Looks for calls that work, learning from each reply, and fills in every entry's slots. With no
 * exchange (a dry run) nothing is sent, and the slots rest on first guesses. */
bool plan_find_controls(struct plan *plan, plan_exchange *exchange, void *context,
                        struct error *error);

/* New `params` for entry->method. Names that a call creates or uses up are fresh each time. */
json_t *plan_call_params(const struct plan_call *call);
json_t *plan_slot_params(const struct plan_slot *slot, const char *value, size_t length);
/* Fills a second slot of the same tool or prompt in params that plan_slot_params made. */
void plan_slot_put(const struct plan_slot *slot, json_t *params, const char *value, size_t length);

/* The last segments of the values in all benign calls, as the keys of a new object. Those that a
 * call only made, and need not last, go to `by_products` instead. */
json_t *plan_named_files(const struct plan *plan, struct strlist *by_products);

/* The calls that would use what a case has just stored: a new array of {"method", "params"}.
 * `params` and `reply` are the case's own request and whole response. */
json_t *plan_follow_ups(const struct plan_slot *slot, const json_t *params, const json_t *reply);

/* Benign `content` for an elicitation form: what client_options.fill_form gives. */
json_t *plan_fill_form(const struct plan_world *world, const json_t *requested_schema);

#endif
