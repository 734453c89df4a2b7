/* Between the tool server and the proxy, on SOCK_SEQPACKET sockets.
 *
 * The proxy's first message on the control socket is its CA certificate. Each message to it is a
 * grant: host patterns, each followed by a space, then a NUL, with two descriptors. One is the
 * socket to accept on. On the other the proxy writes notes, and its closing revokes the grant. */
#ifndef TARGETS_EGRESS_PROTOCOL_H
#define TARGETS_EGRESS_PROTOCOL_H

#include <sys/socket.h>

enum {
    CONTROL_FD = 3,
    CONTROL_MESSAGE_SIZE = 32768,
};

/* A note is one of these letters, then a host. */
enum note {
    NOTE_CONTACTED = 'c',
    NOTE_REFUSED = 'r',
};

struct grant_fds {
    int listener;
    int notes;
};

union grant_ancillary {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(struct grant_fds))];
};

#endif
