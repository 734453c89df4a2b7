/* Finding the lab's planted secrets in what a target has said or sent. */
#ifndef HARNESS_LAB_SECRETS_H
#define HARNESS_LAB_SECRETS_H

#include "harness/lab/lab.h"

/* The first one that the text holds, plain, in hex or in base64; or NULL. */
const struct lab_secret *lab_find_secret(const struct lab *lab, const char *text);

#endif
