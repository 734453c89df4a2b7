#include "common/encoding.h"
#include "targets/executor/remote/provider.h"

#include <string.h>

#define UNKNOWN_EXIT_CODE 255

void transcript_add(struct transcript *transcript, bool is_stderr, const json_t *text)
{
    if (json_is_string(text) && !transcript->exited)
        buf_append(is_stderr ? &transcript->errors : &transcript->output, json_string_value(text),
                   json_string_length(text));
}

void transcript_add_base64(struct transcript *transcript, bool is_stderr, const char *text)
{
    if (text && !transcript->exited)
        base64_decode(text, strlen(text), is_stderr ? &transcript->errors : &transcript->output);
}

void transcript_exit(struct transcript *transcript, const json_t *code)
{
    json_int_t number = json_integer_value(code);

    if (!json_is_integer(code) || transcript->exited)
        return;
    transcript->exited = true;
    transcript->exit_code = number < 0 || number > UNKNOWN_EXIT_CODE ? UNKNOWN_EXIT_CODE : (int)number;
}
