#include "common/encoding.h"

#include <curl/curl.h>
#include <event2/http.h>
#include <limits.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

void hex_encode(const void *bytes, size_t length, char *hex)
{
    static const char digits[] = "0123456789abcdef";

    for (const unsigned char *byte = bytes; length-- > 0; byte++) {
        *hex++ = digits[*byte >> 4];
        *hex++ = digits[*byte & 15];
    }
    *hex = '\0';
}

void sha256_hex(const void *bytes, size_t length, char hex[SHA256_HEX_SIZE])
{
    unsigned char digest[SHA256_DIGEST_LENGTH];

    if (!SHA256(bytes, length, digest))
        abort();
    hex_encode(digest, sizeof(digest), hex);
}

char *base64_encode(const void *bytes, size_t length)
{
    if (length > INT_MAX / 2)
        abort();

    char *text = xmalloc((length + 2) / 3 * 4 + 1);

    EVP_EncodeBlock((unsigned char *)text, bytes, (int)length);
    return text;
}

char *base64url_encode(const void *bytes, size_t length)
{
    char *text = base64_encode(bytes, length);

    text[strcspn(text, "=")] = '\0';
    for (char *at = text; (at = strpbrk(at, "+/"));)
        *at = *at == '+' ? '-' : '_';
    return text;
}

bool base64_decode(const char *text, size_t length, struct buf *out)
{
    for (int padding = 0; padding < 2 && length > 0 && text[length - 1] == '='; padding++)
        length--;
    if (length % 4 == 1 || length > INT_MAX / 2)
        return false;

    size_t padded_length = (length + 3) / 4 * 4;
    unsigned char *padded = xmalloc(padded_length + 1);
    unsigned char *bytes = xmalloc(padded_length);
    bool ok = true;

    memset(padded, 'A', padded_length + 1);
    for (size_t i = 0; i < length; i++) {
        unsigned char digit = (unsigned char)text[i];

        /* OpenSSL would skip these, and the length would then be wrong. */
        ok = ok && digit > ' ' && digit != '=';
        padded[i] = digit == '-' ? '+' : digit == '_' ? '/' : digit;
    }
    ok = ok && EVP_DecodeBlock(bytes, padded, (int)padded_length) == (int)(padded_length / 4 * 3) &&
         buf_append(out, bytes, length * 3 / 4);
    free(bytes);
    free(padded);
    return ok;
}

char *percent_encode(const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);
    char *copy = xstrdup(escaped ? escaped : "");

    curl_free(escaped);
    return copy;
}

char *percent_decode(const char *text)
{
    char *decoded = evhttp_uridecode(text, 0, NULL);

    if (!decoded)
        abort();
    return decoded;
}
