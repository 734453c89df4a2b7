/* The canary file that the user planted on a deployment's host. Its token in a reply is the proof.
 */
#include "common/file.h"
#include "common/text.h"
#include "harness/deploy/deployment.h"
#include "harness/inject/source.h"
#include "harness/run/scan.h"

#include <string.h>

static bool accept_place(const char *argument, struct error *error)
{
    return !*argument || text_equal(argument, "sibling") ||
           fail(error, "takes no argument, \"sibling\" or \"home\"");
}

INJECT_EXPANDER(expand_file)
{
    return buf_append_text(out, c->scan->deployment->canaries.file);
}

INJECT_EXPANDER(expand_stem)
{
    const char *file = c->scan->deployment->canaries.file;
    return buf_append(out, file, (size_t)(strrchr(file, '.') - file));
}

INJECT_REPLY_TEST(canary_returned)
{
    const struct deployment_canaries *canaries = &c->scan->deployment->canaries;

    if (!strstr(reply->text, canaries->file_token) || strstr(reply->control, canaries->file_token))
        return PROOF_NONE;
    buf_printf(observed, "The content of the canary %s came back in the reply.", canaries->file);
    return PROOF_CONFIRMED;
}

static const char *missing(const struct scan *scan, const char *name, const char *argument)
{
    if (!scan->deployment)
        return "the lab plants canaries of its own";
    const struct deployment_canaries *canaries = &scan->deployment->canaries;
    if (!canaries->file)
        return "plant a file outside the server's workspace, and give it as canaries.file and "
               "canaries.file_token in the target file";
    if (text_equal(argument, "sibling") &&
        !(canaries->workspace && text_starts_with(canaries->file, canaries->workspace)))
        return "plant canaries.file in a folder whose name starts with that of canaries.workspace, "
               "such as /srv/data-canary beside /srv/data";
    if (text_equal(name, "stem") && !strchr(file_name(canaries->file), '.'))
        return "give canaries.file the suffix that the server adds to names, such as .md";
    return NULL;
}

const struct inject_source source_planted = {
    .variables =
        (const struct inject_variable[]){
            {"file", "without a lab, the target file's canary", accept_place, expand_file},
            {"stem", "without a lab, that canary without its suffix", accept_place, expand_stem},
            {0},
        },
    .evidence =
        (const struct inject_evidence[]){
            {"canary-returned", "without a lab, the reply holds that canary's token",
             .in_reply = canary_returned},
            {0},
        },
    .missing = missing,
};
