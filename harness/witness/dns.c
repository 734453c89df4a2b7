#include "harness/witness/dns.h"

#include <ctype.h>
#include <string.h>

enum {
    HEADER_SIZE = 12,
    MAX_LABEL = 63,
    MAX_NAME = 255,
    CLASS_INTERNET = 1,
    /* In the header's third byte. */
    FLAG_REPLY = 0x80,
    OPCODE_BITS = 0x78,
    FLAG_AUTHORITATIVE = 0x04,
    FLAG_RECURSION_DESIRED = 0x01,
    /* In its fourth. */
    FLAG_RECURSION_AVAILABLE = 0x80,
    POINTER_TO_QUESTION = 0xc000 | HEADER_SIZE,
};

static unsigned read_16(const uint8_t *at)
{
    return (unsigned)at[0] << 8 | at[1];
}

static uint8_t *write_16(uint8_t *at, size_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
    return at + 2;
}

/* Leaves query->length just past the name. */
static bool read_name(const uint8_t *packet, size_t length, struct dns_query *query,
                      struct error *error)
{
    char *out = query->name;
    size_t at = HEADER_SIZE;

    for (; at < length && packet[at] != 0; at += packet[at] + 1U) {
        size_t label = packet[at];
        if (label > MAX_LABEL)
            return fail(error, "the name in its question is compressed, or has too long a label");
        if (at + label + 1 - HEADER_SIZE >= MAX_NAME)
            return fail(error, "the name in its question is longer than %d bytes", MAX_NAME);
        if (out != query->name)
            *out++ = '.';
        for (size_t i = at + 1; i <= at + label && i < length; i++) {
            bool plain = isalnum(packet[i]) || packet[i] == '-' || packet[i] == '_';
            *out++ = (char)(plain ? tolower(packet[i]) : '?');
        }
    }
    query->length = at + 1;
    return true;
}

bool dns_parse(const uint8_t *packet, size_t length, struct dns_query *query, struct error *error)
{
    *query = (struct dns_query){0};
    if (length < HEADER_SIZE)
        return fail(error, "it is shorter than a header");
    if (packet[2] & (FLAG_REPLY | OPCODE_BITS))
        return fail(error, "it is not a standard query");
    if (read_16(packet + 4) != 1)
        return fail(error, "it has %u questions, not one", read_16(packet + 4));
    if (!read_name(packet, length, query, error))
        return false;
    if (query->length + 4 > length)
        return fail(error, "it ends inside its question");
    if (read_16(packet + query->length + 2) != CLASS_INTERNET)
        return fail(error, "its question is not of class IN");
    query->type = read_16(packet + query->length);
    query->length += 4;
    return true;
}

static uint8_t *write_record(uint8_t *at, const struct address *address)
{
    size_t size = address_size(address);

    at = write_16(at, POINTER_TO_QUESTION);
    at = write_16(at, address->family == AF_INET ? DNS_TYPE_A : DNS_TYPE_AAAA);
    at = write_16(at, CLASS_INTERNET);
    at = write_16(write_16(at, 0), 0);
    at = write_16(at, size);
    return mempcpy(at, address->bytes, size);
}

size_t dns_reply(const uint8_t *packet, size_t length, const struct dns_query *query,
                 const struct dns_answer *answer, uint8_t reply[DNS_PACKET_SIZE])
{
    /* Answering a reply would let two servers keep each other busy for ever. */
    if (length < HEADER_SIZE || packet[2] & FLAG_REPLY)
        return 0;

    uint8_t *at = mempcpy(reply, packet, query ? query->length : HEADER_SIZE);
    reply[2] =
        FLAG_REPLY | FLAG_AUTHORITATIVE | (packet[2] & (OPCODE_BITS | FLAG_RECURSION_DESIRED));
    reply[3] = (uint8_t)(FLAG_RECURSION_AVAILABLE | answer->status);
    write_16(reply + 4, query != NULL);
    write_16(reply + 6, answer->count);
    memset(reply + 8, 0, 4);
    for (size_t i = 0; i < answer->count; i++)
        at = write_record(at, &answer->addresses[i]);
    return (size_t)(at - reply);
}
