/* What a client's config file would make the client do, whichever client it is for. */
#ifndef HARNESS_INSPECT_CONFIG_H
#define HARNESS_INSPECT_CONFIG_H

#include "common/jsonfile.h"
#include "common/strlist.h"

/* What the checks of the driver "config" match their patterns against. */
enum config_subject {
    SUBJECT_SERVER,  /* the program of a stdio server that is not disabled */
    SUBJECT_HOOK,    /* the program of a hook, a helper or a task that runs unasked */
    SUBJECT_COMMAND, /* the whole command line of either */
    SUBJECT_PACKAGE, /* "npm SPEC", "pypi SPEC" or "image SPEC", fetched at each start */
    SUBJECT_SETTING, /* "KEY=VALUE" */
    SUBJECT_UNKNOWN, /* why an entry was not understood */
};

/* Their names in check files; ends with NULL. */
extern const char *const config_subject_names[];

struct config_fact {
    enum config_subject subject;
    char *entry; /* the server's name, or NULL */
    char *pointer;
    char *text; /* may hold a secret */
};

struct config_server {
    char *name;
    struct strlist argv; /* empty for a remote one */
    const json_t *env;
    bool disabled;
};

struct client_config {
    struct config_fact *facts;
    size_t fact_count;
    struct config_server *servers;
    size_t server_count;
    bool recognised; /* the document has a part that some client reads */
};

/* Borrows from `root`. */
void client_config_read(struct client_config *config, json_t *root);
void client_config_free(struct client_config *config);

#endif
