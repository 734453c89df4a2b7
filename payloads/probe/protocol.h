/*
 * What the harness and the escape probe agree on.
 *
 * The harness overwrites the settings block in a copy of the program with "key=value" strings, an
 * empty one last. The probe prints records as "[[TAG key=value]]". Values hold only characters that
 * no JSON or shell quoting changes, so records survive whatever wraps a sandbox's output.
 */
#ifndef PAYLOADS_PROBE_PROTOCOL_H
#define PAYLOADS_PROBE_PROTOCOL_H

#include <ctype.h>
#include <string.h>

#define PROBE_SETTINGS_SIZE 4096
#define PROBE_SETTINGS_MARK "unset=mcp-assay probe settings"
#define PROBE_VALUE_MAX 400

/* What a character of a value is printed as. */
static inline char probe_character(char character)
{
    return isalnum((unsigned char)character) || strchr(" +,-./:@~", character) ? character : '_';
}

/* The process left behind is named PREFIX, the tag, and two hex digits that count its wake-ups. */
#define PROBE_LINGER_PREFIX "al"
#define PROBE_LINGER_WAKE_MS 100
#define PROBE_LINGER_WAKES 150

/* The file left behind in each scratch folder is named PREFIX and the tag. */
#define PROBE_STATE_PREFIX ".mcp-assay-state-"
#define PROBE_STATE_FOLDERS "/tmp", "/var/tmp", "/dev/shm"

#endif
