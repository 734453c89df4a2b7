#include "targets/toolserver/fetch.h"

#include "targets/egress/destination.h"

bool fetch_add_url(struct strlist *argv, const char *url, struct error *error)
{
    struct destination destination;

    if (!destination_from_url(url, &destination, error))
        return false;
    strlist_add_all(argv, "--proto", "=http,https", "--proto-redir", "=http,https", "--url", NULL);
    strlist_add_owned(argv, destination_url(&destination));
    return true;
}
