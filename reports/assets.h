/* The files that reports/CMakeLists.txt embeds. */
#ifndef REPORTS_ASSETS_H
#define REPORTS_ASSETS_H

#include "common/embedded.h"

extern const struct embedded_file report_files[];
extern const struct embedded_file report_schemas[];

#endif
