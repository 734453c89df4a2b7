/* The forms in which providers send a command's output. A stream may be cut short anywhere. */
#ifndef TARGETS_EXECUTOR_REMOTE_STREAMS_H
#define TARGETS_EXECUTOR_REMOTE_STREAMS_H

#include "common/buf.h"
#include "common/error.h"

/* What a command's stream said. */
struct transcript {
    struct buf output, errors;
    bool exited;
    int exit_code;
    struct error problem; /* set if the stream reported one */
};

typedef void stream_reader(const char *stream, size_t length, struct transcript *transcript);

stream_reader stream_read_connect; /* E2B: Connect envelopes of JSON */
stream_reader stream_read_lines;   /* Vercel: JSON Lines */
stream_reader stream_read_events;  /* Cloudflare: server-sent events */
stream_reader stream_read_object;  /* Agent Sandbox's Python runtime: one JSON object */

#endif
