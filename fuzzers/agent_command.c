/* The RUN payload, as the guest agent reads it.
 * Parser: targets/agent/protocol.c
 * Except: frame_write_header frame_size frame_parse frame_numbers */
#include "fuzzers/fuzz.h"
#include "targets/agent/protocol.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct agent_command command;

    if (!agent_command_parse(data, size, &command))
        return 0;
    FUZZ_PROPERTY(command.time_ms && command.output_bytes && command.memory_bytes &&
                      command.file_bytes && command.processes,
                  770, "no command runs without every limit");
    FUZZ_PROPERTY(command.argv.items[0] && !command.argv.items[command.argv.count], 170,
                  "the arguments name a program and end with NULL");
    for (size_t i = 0; i < command.argv.count; i++) {
        const char *argument = command.argv.items[i];

        FUZZ_PROPERTY(argument + strlen(argument) < (const char *)data + size, 125,
                      "each argument lies within the payload");
    }
    return 0;
}
