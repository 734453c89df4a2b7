/* Checks on the HTTP request around a message. */
#ifndef TARGETS_GATEWAY_POLICY_GUARD_H
#define TARGETS_GATEWAY_POLICY_GUARD_H

#include "targets/gateway/gateway.h"

/* A page that rebinds its name to this address still sends that name as Host and as Origin. */
bool guard_host(const struct gateway *gateway, const char *host);
bool guard_origin(const struct gateway *gateway, const char *origin);

/* A page can post a form or plain text to any site without asking first, but not JSON. */
bool guard_content_type(const char *content_type);

#endif
