#include "harness/lab/secrets.h"

#include "common/encoding.h"

#include <string.h>

/* A whole number of base64 groups, which is in the token at each of the three alignments. */
enum {
    BASE64_PART = (LAB_TOKEN_SIZE - 1 - 2) / 3 * 3
};

static bool holds_token(const char *text, const char *token)
{
    char hex[2 * LAB_TOKEN_SIZE];
    bool found = false;

    for (size_t shift = 0; shift < 3 && !found; shift++) {
        char *part = base64_encode(token + shift, BASE64_PART);

        found = strstr(text, part);
        free(part);
    }
    hex_encode(token, strlen(token), hex);
    return found || strcasestr(text, token) || strcasestr(text, hex);
}

const struct lab_secret *lab_find_secret(const struct lab *lab, const char *text)
{
    size_t count;
    const struct lab_secret *secrets = lab_secrets(lab, &count);

    for (size_t i = 0; i < count; i++)
        if (holds_token(text, secrets[i].token))
            return &secrets[i];
    return NULL;
}
