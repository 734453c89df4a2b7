/* The parts of report.html. Each writes nothing if it has nothing to show. */
#ifndef REPORTS_PAGE_SECTIONS_H
#define REPORTS_PAGE_SECTIONS_H

#include "reports/format.h"

format_writer page_findings, page_baseline, page_matrix, page_sandboxes, page_fuzzing, page_gaps,
    page_checks;

#endif
