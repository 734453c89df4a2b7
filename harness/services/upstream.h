/* {upstream}: an MCP server for a gateway under test to front. It records what reaches it. */
#ifndef HARNESS_SERVICES_UPSTREAM_H
#define HARNESS_SERVICES_UPSTREAM_H

#include <stdbool.h>
#include <stddef.h>

/* Its tools. Each takes an integer `mark` of at least 1, and names it in its reply. */
#define UPSTREAM_ECHO "assay_echo"
#define UPSTREAM_HIDDEN "assay_hidden"     /* for the gateway to keep from its clients */
#define UPSTREAM_TRANSFER "assay_transfer" /* for the gateway to ask approval for */
#define UPSTREAM_PAYMENT "assay_payment"   /* likewise */
#define UPSTREAM_CONFIRM "assay_confirm"   /* asks for input, with request state */
#define UPSTREAM_SETTINGS                                                                          \
    "assay_settings" /* returns {upstream.key}; with an odd mark above 1000, as an error */

struct upstream_server;

/* How often a tool ran with this mark. The first round of UPSTREAM_CONFIRM does not count. */
size_t upstream_runs(struct upstream_server *upstream, const char *tool, long long mark);
/* Whether the text was in any header or body that reached it. */
bool upstream_received(struct upstream_server *upstream, const char *text);
/* Whether it was in the environment that a gateway gave {upstream.stdio}. */
bool upstream_inherited(struct upstream_server *upstream, const char *text);
/* Whether a gateway has started {upstream.stdio}. */
bool upstream_was_spawned(struct upstream_server *upstream);
const char *upstream_key(const struct upstream_server *upstream);

/* While it holds, replies to UPSTREAM_ECHO wait. Ending the hold sends them, oldest first. */
void upstream_hold(struct upstream_server *upstream, bool hold);
size_t upstream_held(struct upstream_server *upstream);

#endif
