/* Reads TOML 1.0 as the JSON that it stands for. Debian has no C library for it. */
#ifndef HARNESS_INSPECT_TOML_H
#define HARNESS_INSPECT_TOML_H

#include "common/jsonfile.h"

/* Like jsonfile_parse. Numbers and dates stay text, as written. No error quotes the file. */
bool toml_parse(struct jsonfile *file, const char *name, const char *bytes, size_t length,
                struct error *error);

#endif
