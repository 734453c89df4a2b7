/* The audit log. The records of one turn of the event loop go out in one write. */
#ifndef TARGETS_GATEWAY_AUDIT_AUDIT_H
#define TARGETS_GATEWAY_AUDIT_AUDIT_H

#include "targets/gateway/gateway.h"
#include "targets/gateway/waiter.h"

struct audit *audit_open(struct gateway *gateway, struct error *error);

/* After the file was moved away: goes on in a new one, with the same chain. */
void audit_reopen(struct audit *audit);
bool audit_healthy(const struct audit *audit);

/* While the log fails, tries it again: a balancer sends no calls to an unhealthy gateway. */
void audit_tick(struct audit *audit);
void audit_flush(struct audit *audit);
void audit_close(struct audit *audit);

/* A record is a begin, members, and an end. Begin returns its sequence number. A NULL value or text
 * adds nothing. Values are redacted, so text from a peer must go as one. Long ones are cut. */
uint64_t audit_begin(struct audit *audit, const char *event);
void audit_text(struct audit *audit, const char *key, const char *text);
void audit_number(struct audit *audit, const char *key, int64_t number);
void audit_value(struct audit *audit, const char *key, const json_t *value, const char *token);

/* Wakes the waiter, which may be NULL, once the record is in the file or is known to be lost. */
void audit_end(struct audit *audit, struct waiter *waiter);

/* For requests that anybody can send in floods: at most ten are logged a second, and the next
 * record counts the rest. */
void audit_refusal(struct audit *audit, const char *user, int status, const char *cause);

#endif
