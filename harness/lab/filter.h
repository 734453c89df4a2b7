/* The target's seccomp filter. */
#ifndef HARNESS_LAB_FILTER_H
#define HARNESS_LAB_FILTER_H

#include "common/error.h"

#include <linux/filter.h>

/* Compiled ahead of the fork, after which nothing may allocate. With `notify`, each execve waits
 * for the program witness. Free `program->filter`. */
bool filter_compile(struct sock_fprog *program, bool notify, struct error *error);

#endif
