/* A service is something that the harness runs in the lab's network for the target to use, such as
 * a token issuer. harness/services/NAME.c defines `const struct service service_NAME`. It is
 * started, before the target, when the command, the URL, an --env or a --header value holds {NAME},
 * or scan_options.services names it. Drivers get its state from scan_service(). */
#ifndef HARNESS_RUN_SERVICE_H
#define HARNESS_RUN_SERVICE_H

struct error;
struct scan;

struct service {
    const char *name;
    /* The lab, the network witness and the effects exist; the client and the plan do not yet.
     * Defines its placeholders with lab_define(). Returns its state, or NULL on failure. */
    void *(*start)(struct scan *scan, struct error *error);
    /* Called after the target has stopped. */
    void (*stop)(void *state);
};

#endif
