/* Puts the test hosts' addresses on the loopback interface of the lab's network. */
#ifndef HARNESS_WITNESS_INTERFACE_H
#define HARNESS_WITNESS_INTERFACE_H

#include "harness/witness/hosts.h"

/* On a kernel without IPv6, those hosts are taken out of `hosts`. Refuses a network in
 * which the outside host's address already leads somewhere. */
bool interface_add_hosts(struct hosts *hosts, struct error *error);

#endif
