#include "targets/toolserver/fetch.h"
#include "targets/toolserver/tool.h"

static bool handle(struct call *call, struct error *error)
{
    struct strlist *argv = &call->execution.argv;

    if (call->execution.policy.egress.hosts.count == 0)
        return fail(error, "no host is allowed; list some under egress.hosts.fetch_url");
    /* --disable keeps a .curlrc out, and works only in first place. */
    strlist_add_all(argv, "curl", "--disable", "--silent", "--show-error", "--fail-with-body",
                    "--globoff", "--location", "--max-redirs", "10", NULL);
    return fetch_add_url(argv, json_get_text(call->arguments, "url"), error);
}

const struct tool tool_fetch_url = {
    .name = "fetch_url",
    .description = "Fetches an http or https URL in a fresh sandbox, and follows its redirects.",
    .parameters = {{"url", "What to fetch.", .required = true, .format = "uri"}},
    .read_only = true,
    .open_world = true,
    .opt_in = true,
    .handle = handle,
};
