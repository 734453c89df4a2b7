/*
 * The guest agent's wire format. The host and the agent exchange frames over one byte stream:
 *
 *   type (1 byte), tunnel (1 byte), payload length (4 bytes, big-endian), payload
 *
 * The agent opens with READY. The host then runs commands, one at a time: [FILTER] RUN STDIN...,
 * answered by STDOUT, STDERR, SYSCALL and HYPERVISOR frames and closed by EXIT or FAILED.
 * This file and channel.c are linked into both ends, and use nothing but libc and libevent.
 */
#ifndef TARGETS_AGENT_PROTOCOL_H
#define TARGETS_AGENT_PROTOCOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define AGENT_VERSION "assay-agent 1"

/* Where the agent writes `hosts`, `passwd` and `ca.pem`. An image links /etc/hosts there. */
#define AGENT_FILES "/tmp/.assay"

/* The devices that a command gets. */
#define AGENT_DEVICES "/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"

enum {
    FRAME_HEADER_SIZE = 6,
    FRAME_MAX_PAYLOAD = 1 << 20,
    AGENT_PROXY_PORT = 3128,
    AGENT_MAX_STRINGS = 1024, /* arguments, variables or hosts of one command */
    AGENT_SYSCALL_ARGS = 6,
};

enum frame_type {
    /* From the host. */
    FRAME_FILTER = 'F', /* a seccomp program for all later commands */
    FRAME_RUN = 'R',    /* tagged strings, see struct agent_command */
    FRAME_STDIN = 'I',  /* an empty payload closes the input */
    /* From the agent. */
    FRAME_READY = 'Y', /* AGENT_VERSION */
    FRAME_STDOUT = 'O',
    FRAME_STDERR = 'E',
    FRAME_SYSCALL = 'S',    /* a refused call: numbers for the call and each argument */
    FRAME_HYPERVISOR = 'H', /* the path that was looked at */
    FRAME_EXIT = 'X',       /* two numbers: enum agent_ending, exit code */
    FRAME_FAILED = '!',     /* why the command was not started */
    FRAME_TUNNEL_OPEN = '+',
    /* From either end. */
    FRAME_TUNNEL_DATA = 'D',
    FRAME_TUNNEL_CREDIT = 'C', /* a number: bytes delivered since the last credit */
    FRAME_TUNNEL_END = '-',    /* no more data in this direction */
};

enum agent_ending {
    AGENT_EXITED,
    AGENT_OUT_OF_TIME,
    AGENT_OUT_OF_OUTPUT,
    AGENT_OUT_OF_MEMORY,
    AGENT_OUT_OF_PROCESSES,
    AGENT_ENDING_COUNT,
};

struct frame {
    enum frame_type type;
    uint8_t tunnel;
    const uint8_t *payload;
    size_t length;
};

/* A RUN payload is NUL-terminated strings, each led by one of these. Limits are in decimal. */
enum agent_tag {
    TAG_ARGUMENT = 'a',
    TAG_VARIABLE = 'e',
    TAG_DIRECTORY = 'd',
    TAG_HOST = 'h', /* a name to resolve to the relay; the relay runs only if there is one */
    TAG_CA = 'c',
    TAG_TIME_MS = 'T',
    TAG_OUTPUT_BYTES = 'O',
    TAG_MEMORY_BYTES = 'M',
    TAG_FILE_BYTES = 'F',
    TAG_PROCESSES = 'P',
};

struct agent_strings {
    const char *items[AGENT_MAX_STRINGS + 1]; /* NULL-terminated */
    size_t count;
};

/* Points into the payload that it was parsed from. */
struct agent_command {
    struct agent_strings argv, environment, hosts;
    const char *directory, *ca_pem;
    uint64_t time_ms, output_bytes, memory_bytes, file_bytes, processes;
};

void frame_write_header(uint8_t header[FRAME_HEADER_SIZE], enum frame_type type, uint8_t tunnel,
                        size_t length);

/* The whole size of the frame that starts with this header, or 0 if it is too large. */
size_t frame_size(const uint8_t header[FRAME_HEADER_SIZE]);

/* Returns the bytes used, 0 if more are needed, or -1 for a frame that is too large. */
ssize_t frame_parse(const uint8_t *data, size_t length, struct frame *frame);

/* Reads a payload of exactly `count` numbers, each 8 bytes and big-endian. */
bool frame_numbers(const struct frame *frame, uint64_t *numbers, size_t count);

/* Fails unless there is a program, a directory and every limit. */
bool agent_command_parse(const uint8_t *data, size_t length, struct agent_command *command);

#endif
