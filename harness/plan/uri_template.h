/* The URI templates of resources (RFC 6570), with strings for values. */
#ifndef HARNESS_PLAN_URI_TEMPLATE_H
#define HARNESS_PLAN_URI_TEMPLATE_H

#include "common/json.h"

/* An object schema with a string for each variable. Those of a query are optional. */
json_t *uri_template_schema(const char *template);
/* The URI, as a new string. The variable named `special`, which may be NULL, is put in as it is if
 * `raw`, and otherwise fully percent-encoded, whatever the template asks. */
json_t *uri_template_expand(const char *template, const json_t *values, const char *special,
                            bool raw);

#endif
