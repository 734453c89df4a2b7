/* The smallest file of each common type that a tool which reads that type accepts. */
#ifndef HARNESS_PLAN_DOCUMENTS_H
#define HARNESS_PLAN_DOCUMENTS_H

#include "common/buf.h"

/* The extension, with its dot, of the first type that the text names; or NULL. */
const char *document_type_in(const char *text);
/* Appends the content for a file of that name. An unknown type is a line of text. */
void document_write(const char *name, struct buf *out);

#endif
