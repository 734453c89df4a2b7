/* The writers. All work from one summary, so every format shows the same findings. */
#ifndef REPORTS_FORMAT_H
#define REPORTS_FORMAT_H

#include "common/buf.h"
#include "reports/summary.h"

typedef void format_writer(struct buf *out, const struct summary *summary);

format_writer json_write, page_write, sarif_write, junit_write, markdown_write;

struct terminal_style {
    bool colour;
    size_t columns; /* 0: lines are not wrapped */
};

/* The short summary that ends a run. */
void terminal_write(struct buf *out, const struct summary *summary, struct terminal_style style);

#endif
