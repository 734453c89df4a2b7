/* From a host to the addresses that are dialled: looked up once, all checked, and then pinned. */
#ifndef TARGETS_EGRESS_ROUTE_H
#define TARGETS_EGRESS_ROUTE_H

#include "targets/egress/config.h"
#include "targets/egress/destination.h"

#include <curl/curl.h>

#define ROUTE_MAX_ADDRESSES 16

struct route {
    struct address addresses[ROUTE_MAX_ADDRESSES];
    size_t count;
    struct curl_slist *pins;
};

bool route_resolve(struct route *route, const struct destination *destination, struct error *error);
/* One forbidden address among them refuses the host. */
bool route_permitted(const struct route *route, const struct egress_config *config);
/* Makes the transfer dial these addresses and no other, and follow no redirect: the sandbox's next
 * hop is a new request, judged like the first. The route must outlive the transfer. */
void route_pin(struct route *route, const struct destination *destination, CURL *curl);
void route_free(struct route *route);

#endif
