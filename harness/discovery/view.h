/* What one client is shown of a server: the text that it would hand to a model. */
#ifndef HARNESS_DISCOVERY_VIEW_H
#define HARNESS_DISCOVERY_VIEW_H

#include "harness/client/client.h"

/* The parts of a view are the four lists, by `enum client_list`, and then this one. */
#define VIEW_GREETING (LIST_PROMPTS + 1)
#define VIEW_PARTS (VIEW_GREETING + 1)

struct view {
    json_t *parts[VIEW_PARTS]; /* each maps a name to its definition */
    bool public_cache[VIEW_PARTS];
};

extern const char *const view_part_names[VIEW_PARTS];

void view_from_lists(struct view *view, const struct client *client, const struct listing *lists);
/* Lists everything anew. False if the tools could not be listed; free the view either way. */
bool view_read(struct view *view, struct client *client, struct error *error);
void view_free(struct view *view);

#endif
