#include "targets/executor/remote/streams.h"

#include "common/encoding.h"
#include "common/json.h"
#include "common/mcp/sse.h"
#include "common/text.h"

#include <arpa/inet.h>
#include <string.h>

/* A Connect message follows a byte of flags and four of length. */
#define ENVELOPE_SIZE 5
#define END_OF_STREAM 2
#define UNKNOWN_EXIT_CODE 255

static void transcript_add(struct transcript *transcript, bool is_stderr, const json_t *text)
{
    if (json_is_string(text) && !transcript->exited)
        buf_append(is_stderr ? &transcript->errors : &transcript->output, json_string_value(text),
                   json_string_length(text));
}

static void transcript_add_base64(struct transcript *transcript, bool is_stderr, const char *text)
{
    if (text && !transcript->exited)
        base64_decode(text, strlen(text), is_stderr ? &transcript->errors : &transcript->output);
}

static void transcript_exit(struct transcript *transcript, const json_t *code)
{
    json_int_t number = json_integer_value(code);

    if (!json_is_integer(code) || transcript->exited)
        return;
    transcript->exited = true;
    transcript->exit_code =
        number < 0 || number > UNKNOWN_EXIT_CODE ? UNKNOWN_EXIT_CODE : (int)number;
}

static void read_process_event(const json_t *event, struct transcript *transcript)
{
    const json_t *data = json_object_get(event, "data"), *end = json_object_get(event, "end");
    /* A zero is left out. */
    json_t *code = json_integer(json_get_integer(end, "exitCode", 0));

    transcript_add_base64(transcript, false, json_get_text(data, "stdout"));
    transcript_add_base64(transcript, true, json_get_text(data, "stderr"));
    transcript_exit(transcript, json_is_object(end) ? code : NULL);
    json_decref(code);
}

void stream_read_connect(const char *stream, size_t length, struct transcript *transcript)
{
    for (uint32_t size; length >= ENVELOPE_SIZE; length -= ENVELOPE_SIZE + size) {
        memcpy(&size, stream + 1, sizeof(size));
        if ((size = ntohl(size)) > length - ENVELOPE_SIZE)
            return;

        json_t *message = json_loadb(stream + ENVELOPE_SIZE, size, 0, NULL);
        const json_t *problem = json_object_get(message, "error");

        if (!(*stream & END_OF_STREAM))
            read_process_event(json_object_get(message, "event"), transcript);
        else if (problem)
            error_set(&transcript->problem, "%s", json_get_text_or(problem, "message", "unknown"));
        json_decref(message);
        stream += ENVELOPE_SIZE + size;
    }
}

static void read_line(void *context, const char *line, size_t length)
{
    struct transcript *transcript = context;
    json_t *event = json_loadb(line, length, JSON_ALLOW_NUL, NULL);
    const json_t *data = json_object_get(event, "data");

    if (text_equal(json_get_text(event, "stream"), "error"))
        error_set(&transcript->problem, "%s", json_get_text_or(data, "message", "unknown"));
    else
        transcript_add(transcript, text_equal(json_get_text(event, "stream"), "stderr"), data);
    transcript_exit(transcript, json_at(event, "/command/exitCode"));
    json_decref(event);
}

void stream_read_lines(const char *stream, size_t length, struct transcript *transcript)
{
    struct line_reader lines = LINE_READER_INIT(length + 1);

    line_reader_feed(&lines, stream, length, read_line, transcript);
    line_reader_feed(&lines, "\n", 1, read_line, transcript);
    line_reader_free(&lines);
}

static void read_event(void *context, const char *type, const char *data, size_t length)
{
    struct transcript *transcript = context;
    json_t *details = json_loadb(data, length, 0, NULL);

    if (text_equal(type, "exit"))
        transcript_exit(transcript, json_object_get(details, "exit_code"));
    else if (text_equal(type, "error"))
        error_set(&transcript->problem, "%s", json_get_text_or(details, "error", "unknown"));
    else if (text_equal(type, "stdout") || text_equal(type, "stderr"))
        transcript_add_base64(transcript, text_equal(type, "stderr"), data);
    json_decref(details);
}

void stream_read_events(const char *stream, size_t length, struct transcript *transcript)
{
    struct sse_reader reader;

    sse_reader_init(&reader, length + 1, read_event, transcript);
    sse_reader_feed(&reader, stream, length);
    sse_reader_free(&reader);
}

void stream_read_object(const char *stream, size_t length, struct transcript *transcript)
{
    json_t *reply = json_loadb(stream, length, JSON_ALLOW_NUL, NULL);

    transcript_add(transcript, false, json_object_get(reply, "stdout"));
    transcript_add(transcript, true, json_object_get(reply, "stderr"));
    transcript_exit(transcript, json_object_get(reply, "exit_code"));
    json_decref(reply);
}
