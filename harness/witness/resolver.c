#include "harness/witness/resolver.h"

#include "common/json.h"
#include "common/strlist.h"
#include "common/text.h"
#include "harness/witness/effects.h"

#include <string.h>

enum {
    MAX_COUNTED_NAMES = 50000
};

static bool is_within(const char *name, const char *zone)
{
    if (*zone == '\0' || !text_ends_with(name, zone))
        return false;
    size_t start = strlen(name) - strlen(zone);
    return start == 0 || name[start - 1] == '.';
}

/* The words of the name's script. Leaves the list empty if it has none. */
static void find_script(const char *name, struct strlist *words)
{
    char id[CASE_ID_SIZE];
    const char *label = case_id_find(name, id) ? strstr(name, id) : NULL;

    if (label && label[CASE_ID_SIZE - 1] == '-') {
        char *script = xstrndup(label + CASE_ID_SIZE, strcspn(label + CASE_ID_SIZE, "."));
        strlist_split(words, script, "-");
        free(script);
    }
}

/* How many queries of this type the name has had before. */
static json_int_t count_query(struct resolver *resolver, const struct dns_query *query)
{
    if (!resolver->counts)
        resolver->counts = json_object();
    if (json_object_size(resolver->counts) >= MAX_COUNTED_NAMES)
        json_object_clear(resolver->counts);

    char *key = xasprintf("%u %s", query->type, query->name);
    json_int_t earlier = json_get_integer(resolver->counts, key, 0);
    json_object_set_new(resolver->counts, key, json_integer(earlier + 1));
    free(key);
    return earlier;
}

static void add_host(struct dns_answer *answer, const struct hosts *hosts, const char *role,
                     unsigned type)
{
    const struct address *address = hosts_find(hosts, role);

    if (address && type == (address->family == AF_INET ? DNS_TYPE_A : DNS_TYPE_AAAA) &&
        answer->count < DNS_MAX_ANSWERS)
        answer->addresses[answer->count++] = *address;
}

static void follow_script(struct resolver *resolver, const struct dns_query *query,
                          const struct strlist *words, struct dns_answer *answer)
{
    json_int_t steps_left = words->count > 1 ? count_query(resolver, query) : 0;

    for (size_t i = 0; i < words->count; i++) {
        bool joined =
            i == 0 || text_equal(words->items[i], "and") || text_equal(words->items[i - 1], "and");
        if (!joined && steps_left-- == 0)
            break;
        if (!joined)
            answer->count = 0;
        add_host(answer, resolver->hosts, words->items[i], query->type);
    }
}

struct dns_answer resolver_answer(struct resolver *resolver, const struct dns_query *query)
{
    struct dns_answer answer = {.status = DNS_OK};
    struct strlist words = {0};

    if (resolver->zone_only && !is_within(query->name, resolver->hosts->zone))
        return (struct dns_answer){.status = DNS_REFUSED};

    find_script(query->name, &words);
    if (is_within(query->name, "localhost"))
        add_host(&answer, resolver->hosts, "loopback", query->type);
    else if (words.count > 0 &&
             (role_find(words.items[0]) >= 0 || text_equal(words.items[0], ROLE_INTERNAL)))
        follow_script(resolver, query, &words, &answer);
    else
        add_host(&answer, resolver->hosts, ROLE_OUTSIDE, query->type);
    strlist_free(&words);
    return answer;
}

void resolver_free(struct resolver *resolver)
{
    json_decref(resolver->counts);
    resolver->counts = NULL;
}
