/* Strings, and making foreign text safe to show. A returned char * is the caller's to free. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include "common/alloc.h"

#include <stdbool.h>
#include <stdint.h>

/* False if either is NULL. */
bool text_equal(const char *left, const char *right);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* A whole decimal number within the bounds. */
bool text_to_integer(const char *text, int64_t min, int64_t max, int64_t *value);

bool text_is_utf8(const char *bytes, size_t length);
/* Valid UTF-8 with no NUL: each bad byte becomes U+FFFD. */
NEVER_NULL char *text_to_utf8(const char *bytes, size_t length);
/* One line for a terminal or a log: control, format and invalid characters become escapes. */
NEVER_NULL char *text_printable(const char *text);
/* The same, but line breaks and tabs stay. */
NEVER_NULL char *text_printable_lines(const char *text);
/* At most `limit` bytes, cut between characters, with an ellipsis after a cut. */
NEVER_NULL char *text_shorten(const char *text, size_t limit);
/* In place, and only ASCII letters. */
void text_lower(char *text);
NEVER_NULL char *text_replace(const char *text, const char *old, const char *replacement);
/* One word of a POSIX shell command, quoted only if it must be. */
NEVER_NULL char *text_shell_word(const char *text);
NEVER_NULL char *text_shell_command(char *const *argv);

#endif
