/* URLs and the egress policy. The input is a host pattern, a space and a URL.
 * Parser: targets/egress/destination.c targets/egress/allowlist.c targets/egress/ranges.c */
#include "common/text.h"
#include "fuzzers/fuzz.h"
#include "targets/egress/allowlist.h"
#include "targets/egress/ranges.h"

#include <curl/curl.h>
#include <string.h>

static void check_against_libcurl(const struct destination *destination)
{
    char *url = destination_url(destination);
    CURLU *parsed = curl_url();
    char *host = NULL, *port = NULL;
    struct address ours, theirs;

    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK) {
        curl_url_get(parsed, CURLUPART_HOST, &host, 0);
        curl_url_get(parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
        bool same = address_parse(destination->host, &ours)
                        ? address_parse(host, &theirs) && address_equal(&ours, &theirs)
                        : text_equal(host, destination->host);
        FUZZ_PROPERTY(same && strtol(port, NULL, 10) == destination->port, 918,
                      "the host that the policy approved is the host that libcurl would dial");
    }
    curl_free(port);
    curl_free(host);
    curl_url_cleanup(parsed);
    free(url);
}

/* Apart from the policy's own matching: the pattern's name must end the host, at a label. */
static bool is_within(const char *host, const char *pattern)
{
    const char *name = pattern + (pattern[0] == '*');
    size_t length = strcspn(name, ":"), host_length = strlen(host);

    length -= length > 0 && name[length - 1] == '.';
    return length <= host_length && (pattern[0] == '*' || length == host_length) &&
           strncasecmp(host + host_length - length, name, length) == 0;
}

static void check_address(const struct address *address)
{
    const uint8_t *bytes = address->bytes;
    bool inward = address->family == AF_INET ? bytes[0] == 0 || bytes[0] == 10 || bytes[0] == 127 ||
                                                   (bytes[0] == 169 && bytes[1] == 254)
                                             : bytes[0] == 0 || bytes[0] >= 0xfc;

    FUZZ_PROPERTY(!(address_is_public(address) && inward), 918, "no internal address is public");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *pattern = xstrndup((const char *)data, size);
    char *url = strchrnul(pattern, ' ');
    struct destination destination;
    struct address address;

    if (*url)
        *url++ = '\0';
    bool valid = host_pattern_check(pattern, NULL);
    if (destination_from_url(url, &destination, NULL)) {
        bool permitted = allowlist_permits(&(struct strlist){&pattern, 1}, &destination);
        check_against_libcurl(&destination);
        FUZZ_PROPERTY(valid || !permitted, 184, "a malformed pattern allows nothing");
        if (address_parse(destination.host, &address))
            check_address(&address);
        else
            FUZZ_PROPERTY(!permitted || is_within(destination.host, pattern), 918,
                          "an allowed name is the pattern's, or lies below it");
    }
    free(pattern);
    return 0;
}
