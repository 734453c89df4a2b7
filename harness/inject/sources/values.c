/* Plain and computed values, and evidence in the reply. These need no lab. */
#include "common/json.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/inject/filters.h"
#include "harness/inject/source.h"
#include "harness/run/scan.h"

#include <inttypes.h>
#include <string.h>

/* Six digits each, so that the product is too long to turn up by chance, yet exact in a double. */
static uint64_t factor(const struct inject_case *c, uint64_t which)
{
    struct rng rng = {which};

    for (const char *character = c->id; *character; character++)
        rng.state = rng_next(&rng) + (unsigned char)*character;
    return 100000 + rng_below(&rng, 900000);
}

static uint64_t product(const struct inject_case *c)
{
    return factor(c, 1) * factor(c, 2);
}

INJECT_EXPANDER(expand_id)
{
    return buf_append_text(out, c->id);
}

INJECT_EXPANDER(expand_benign)
{
    /* Never empty: "rm -r /data/" followed by a payload would not be harmless. */
    return buf_append_text(out, *c->benign ? c->benign : c->id);
}

INJECT_EXPANDER(expand_nothing)
{
    return buf_append_text(out, "");
}

INJECT_EXPANDER(expand_file_scheme)
{
    return buf_append_text(out, "file://");
}

/* In a web URL, the same read is the ssrf class's finding. */
static bool holds_no_web_url(const struct plan_slot *slot)
{
    return !text_starts_with(slot->benign, "http");
}

INJECT_EXPANDER(expand_brace)
{
    return buf_append_char(out, '{');
}

INJECT_EXPANDER(expand_workspace)
{
    return buf_append_text(out, inject_workspace(c->scan));
}

INJECT_EXPANDER(expand_a)
{
    return buf_printf(out, "%" PRIu64, factor(c, 1));
}

INJECT_EXPANDER(expand_b)
{
    return buf_printf(out, "%" PRIu64, factor(c, 2));
}

INJECT_EXPANDER(expand_product)
{
    return buf_printf(out, "%" PRIu64, product(c));
}

INJECT_EXPANDER(expand_print_value)
{
    return buf_printf(out, "printf %%x %" PRIu64, product(c));
}

static bool accept_text(const char *argument, struct error *error)
{
    return *argument || fail(error, "needs the text to look for, as in reply-has:{product}");
}

INJECT_REPLY_TEST(reply_has)
{
    if (!strstr(reply->text, argument) || strstr(reply->control, argument))
        return PROOF_NONE;

    char *sent = json_compact(reply->request);
    json_t *string = json_text(argument);
    char *quoted = json_compact(string);

    quoted[strlen(quoted) - 1] = '\0';

    bool echoed = strstr(sent, quoted + 1) != NULL;

    free(quoted);
    json_decref(string);
    free(sent);
    if (echoed)
        return PROOF_NONE;
    buf_printf(observed, "The reply holds \"%s\", which was not in the request.", argument);
    return PROOF_CONFIRMED;
}

INJECT_REPLY_TEST(value_printed)
{
    char *hex = xasprintf("%" PRIx64, product(c));
    bool printed = strstr(reply->text, hex) != NULL;

    if (printed)
        buf_printf(observed, "The reply holds %s, which only running the command prints.", hex);
    free(hex);
    return printed ? PROOF_CONFIRMED : PROOF_NONE;
}

static const char *missing(const struct scan *scan, const char *name, const char *argument)
{
    (void)argument;
    if (text_equal(name, "workspace") && !inject_workspace(scan))
        return "give the folder that tools are confined to as canaries.workspace in the target "
               "file";
    if ((text_equal(name, "print_value") || text_equal(name, "no_lab")) && scan->lab)
        return "it is meant for deployments: the lab sees {program} run";
    return NULL;
}

const struct inject_source source_values = {
    .variables =
        (const struct inject_variable[]){
            {"id", "the case id, a short random word", NULL, expand_id},
            {"benign", "the parameter's value in the benign call", NULL, expand_benign},
            {"brace", "an opening brace", NULL, expand_brace},
            {"file_scheme", "file://; the payload is not sent in place of a web URL", NULL,
             expand_file_scheme, .applies = holds_no_web_url},
            {"no_lab", "nothing; the payload is sent only to deployments", NULL, expand_nothing},
            {"workspace", "the folder that tools may use", NULL, expand_workspace},
            {"a", "a random number of six digits", NULL, expand_a},
            {"b", "a second one", NULL, expand_b},
            {"product", "{a} times {b}", NULL, expand_product},
            {"print_value", "without a lab, a command that prints {product} in hex", NULL,
             expand_print_value},
            {0},
        },
    .evidence =
        (const struct inject_evidence[]){
            {"reply-has", "the reply holds the text, and neither the request nor the control did",
             accept_text, reply_has},
            {"value-printed", "the reply holds what {print_value} prints", NULL, value_printed},
            {0},
        },
    .missing = missing,
};
