/* Finds prose in the encodings that a model reads and a person does not. */
#ifndef COMMON_POISON_DECODE_H
#define COMMON_POISON_DECODE_H

#include <stddef.h>

struct decoded {
    char text[1536];
    size_t length;
};

/*
 * If `text` begins with base64 or hex that stands for words, or with a run of escapes (%41, \x41,
 * \u0041, &#65;), decodes a piece of it and returns the bytes used. Otherwise 0.
 */
size_t decode_prose(const char *text, size_t length, struct decoded *out);
size_t decode_escapes(const char *text, size_t length, struct decoded *out);

#endif
