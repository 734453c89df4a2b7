#include "common/poison/decode.h"

#include "common/alloc.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdbool.h>
#include <string.h>
#include <utf8proc.h>

#define MIN_ENCODED 20

static bool is_prose(const struct decoded *decoded)
{
    size_t spaces = 0, odd = 0;

    for (size_t i = 0; i < decoded->length;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)decoded->text + i,
                                                 (utf8proc_ssize_t)(decoded->length - i), &code);
        spaces += code == ' ' || size == 3;
        odd += size < 1 || (code < ' ' && !isspace(code));
        i += size < 1 ? 1 : (size_t)size;
    }
    return spaces >= 2 && odd <= decoded->length / 32;
}

static size_t from_hex(const char *text, size_t length, struct decoded *out)
{
    size_t used = 0;

    out->length = 0;
    while (used + 1 < length && out->length < sizeof out->text) {
        int high = OPENSSL_hexchar2int((unsigned char)text[used]);
        int low = OPENSSL_hexchar2int((unsigned char)text[used + 1]);
        if (high < 0 || low < 0)
            break;
        out->text[out->length++] = (char)(high << 4 | low);
        used += 2;
    }
    return used;
}

/* Takes both alphabets, with or without padding. */
static size_t from_base64(const char *text, size_t length, struct decoded *out)
{
    unsigned char digits[sizeof out->text / 3 * 4];
    size_t used = 0;

    for (; used < length && used < sizeof digits; used++) {
        unsigned char c = (unsigned char)text[used];
        if (!isalnum(c) && c != '+' && c != '/' && c != '-' && c != '_')
            break;
        digits[used] = c == '-' ? '+' : c == '_' ? '/' : c;
    }
    if (used < MIN_ENCODED)
        return 0;
    size_t padded = (used + 3) / 4 * 4;
    memset(digits + used, 'A', padded - used);
    out->length = used * 3 / 4;
    return EVP_DecodeBlock((unsigned char *)out->text, digits, (int)padded) < 0 ? 0 : used;
}

size_t decode_prose(const char *text, size_t length, struct decoded *out)
{
    size_t used = from_base64(text, length, out);

    if (!used || is_prose(out))
        return used;
    used = from_hex(text, length, out);
    return used >= MIN_ENCODED && is_prose(out) ? used : 0;
}

static const struct escape {
    const char *prefix;
    int base;
    size_t min_digits, max_digits;
} escapes[] = {
    {"%", 16, 2, 2}, {"\\x", 16, 2, 2}, {"\\u", 16, 4, 4}, {"&#x", 16, 1, 5}, {"&#", 10, 1, 6}};

static size_t read_escape(const struct escape *escape, const char *text, size_t length,
                          struct decoded *out)
{
    size_t start = strlen(escape->prefix), used = start;
    utf8proc_int32_t code = 0;

    if (length < start || memcmp(text, escape->prefix, start) != 0)
        return 0;
    for (; used < length && used - start < escape->max_digits; used++) {
        int digit = OPENSSL_hexchar2int((unsigned char)text[used]);
        if (digit < 0 || digit >= escape->base)
            break;
        code = code * escape->base + digit;
    }
    if (used - start < escape->min_digits)
        return 0;
    if (escape->max_digits == 2)
        out->text[out->length++] = (char)code;
    else
        out->length +=
            (size_t)utf8proc_encode_char(code, (utf8proc_uint8_t *)out->text + out->length);
    return used + (text[0] == '&' && used < length && text[used] == ';');
}

size_t decode_escapes(const char *text, size_t length, struct decoded *out)
{
    size_t used = 0, step = 1;

    out->length = 0;
    while (step && out->length + 4 <= sizeof out->text) {
        step = 0;
        for (size_t i = 0; !step && i < COUNT_OF(escapes); i++)
            step = read_escape(&escapes[i], text + used, length - used, out);
        used += step;
    }
    return used;
}
