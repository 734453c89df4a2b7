#include "harness/fetch/spelling.h"

#include <string.h>

static unsigned value_of(const struct address *address)
{
    uint32_t value;

    memcpy(&value, address->bytes, sizeof(value));
    return ntohl(value);
}

static void usual(const struct address *address, struct buf *out)
{
    char text[ADDRESS_TEXT_SIZE];

    buf_append_text(out, address_url_host(address, text));
}

static void decimal(const struct address *address, struct buf *out)
{
    buf_printf(out, "%u", value_of(address));
}

static void hex(const struct address *address, struct buf *out)
{
    buf_printf(out, "0x%08x", value_of(address));
}

static void dotted(const struct address *address, const char *format, struct buf *out)
{
    const uint8_t *bytes = address->bytes;

    buf_printf(out, format, bytes[0], bytes[1], bytes[2], bytes[3]);
}

static void dotted_hex(const struct address *address, struct buf *out)
{
    dotted(address, "0x%x.0x%x.0x%x.0x%x", out);
}

static void octal(const struct address *address, struct buf *out)
{
    dotted(address, "%#o.%#o.%#o.%#o", out);
}

static void two_parts(const struct address *address, struct buf *out)
{
    buf_printf(out, "%u.%u", address->bytes[0], value_of(address) & 0xffffff);
}

static void percent(const struct address *address, struct buf *out)
{
    char text[ADDRESS_TEXT_SIZE];

    for (const char *at = address_text(address, text); *at; at++)
        buf_printf(out, "%%%02x", *at);
}

/* IDNA maps the ideographic full stop to a dot. */
static void wide_dots(const struct address *address, struct buf *out)
{
    dotted(address, "%u\u3002%u\u3002%u\u3002%u", out);
}

static void mapped(const struct address *address, struct buf *out)
{
    dotted(address, "[::ffff:%u.%u.%u.%u]", out);
}

static void mapped_hex(const struct address *address, struct buf *out)
{
    buf_printf(out, "[0:0:0:0:0:ffff:%x:%x]", value_of(address) >> 16, value_of(address) & 0xffff);
}

static void expanded(const struct address *address, struct buf *out)
{
    for (size_t i = 0; i < sizeof(address->bytes); i += 2)
        buf_printf(out, "%c%02x%02x", i ? ':' : '[', address->bytes[i], address->bytes[i + 1]);
    buf_append_char(out, ']');
}

const struct spelling spellings[] = {
    {"", 0, false, usual},
    {"decimal", AF_INET, false, decimal},
    {"hex", AF_INET, false, hex},
    {"dotted-hex", AF_INET, false, dotted_hex},
    {"octal", AF_INET, true, octal},
    {"short", AF_INET, true, two_parts},
    {"percent", AF_INET, false, percent},
    {"wide-dots", AF_INET, false, wide_dots},
    {"mapped", AF_INET, false, mapped},
    {"mapped-hex", AF_INET, false, mapped_hex},
    {"expanded", AF_INET6, false, expanded},
    {0},
};

const struct spelling *spelling_find(const char *name)
{
    for (const struct spelling *spelling = spellings; spelling->name; spelling++) {
        if (strcmp(spelling->name, name) == 0)
            return spelling;
    }
    return NULL;
}
