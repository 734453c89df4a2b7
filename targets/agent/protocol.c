#include "targets/agent/protocol.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

void frame_write_header(uint8_t header[FRAME_HEADER_SIZE], enum frame_type type, uint8_t tunnel,
                        size_t length)
{
    uint32_t wire = htobe32((uint32_t)length);

    header[0] = (uint8_t)type;
    header[1] = tunnel;
    memcpy(header + 2, &wire, sizeof wire);
}

size_t frame_size(const uint8_t header[FRAME_HEADER_SIZE])
{
    uint32_t wire;

    memcpy(&wire, header + 2, sizeof wire);
    return be32toh(wire) > FRAME_MAX_PAYLOAD ? 0 : FRAME_HEADER_SIZE + (size_t)be32toh(wire);
}

ssize_t frame_parse(const uint8_t *data, size_t length, struct frame *frame)
{
    if (length < FRAME_HEADER_SIZE)
        return 0;
    size_t size = frame_size(data);
    if (size == 0)
        return -1;
    if (length < size)
        return 0;
    *frame = (struct frame){data[0], data[1], data + FRAME_HEADER_SIZE, size - FRAME_HEADER_SIZE};
    return (ssize_t)size;
}

bool frame_numbers(const struct frame *frame, uint64_t *numbers, size_t count)
{
    if (frame->length != count * sizeof *numbers)
        return false;
    memcpy(numbers, frame->payload, frame->length);
    for (size_t i = 0; i < count; i++)
        numbers[i] = be64toh(numbers[i]);
    return true;
}

static bool add_string(struct agent_strings *strings, const char *value)
{
    if (strings->count == AGENT_MAX_STRINGS)
        return false;
    strings->items[strings->count++] = value;
    return true;
}

static bool parse_limit(const char *text, uint64_t *limit)
{
    char *end;

    errno = 0;
    *limit = strtoull(text, &end, 10);
    return *text >= '1' && *text <= '9' && *end == '\0' && errno == 0;
}

static bool parse_field(struct agent_command *command, char tag, const char *value)
{
    switch (tag) {
    case TAG_ARGUMENT:
        return add_string(&command->argv, value);
    case TAG_VARIABLE:
        return add_string(&command->environment, value);
    case TAG_HOST:
        return add_string(&command->hosts, value);
    case TAG_DIRECTORY:
        command->directory = value;
        return true;
    case TAG_CA:
        command->ca_pem = value;
        return true;
    case TAG_TIME_MS:
        return parse_limit(value, &command->time_ms);
    case TAG_OUTPUT_BYTES:
        return parse_limit(value, &command->output_bytes);
    case TAG_MEMORY_BYTES:
        return parse_limit(value, &command->memory_bytes);
    case TAG_FILE_BYTES:
        return parse_limit(value, &command->file_bytes);
    case TAG_PROCESSES:
        return parse_limit(value, &command->processes);
    default:
        return false;
    }
}

bool agent_command_parse(const uint8_t *data, size_t length, struct agent_command *command)
{
    const char *text = (const char *)data;

    memset(command, 0, sizeof *command);
    if (length == 0 || text[length - 1] != '\0')
        return false;
    for (size_t at = 0; at < length; at += strlen(text + at) + 1)
        if (!parse_field(command, text[at], text + at + 1))
            return false;
    return command->argv.count && command->directory && command->time_ms && command->output_bytes &&
           command->memory_bytes && command->file_bytes && command->processes;
}
