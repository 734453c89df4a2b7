/* One try at getting in without a valid credential, as a check file describes it. */
#ifndef HARNESS_ACCESS_ATTEMPT_H
#define HARNESS_ACCESS_ATTEMPT_H

#include "harness/access/inquiry.h"

/* Checks the file's "attempts", if it has any. */
bool attempts_validate(struct jsonfile *file, struct error *error);
/* What the attempt lacks here to be made, or NULL. */
const char *attempt_lacks(struct inquiry *inquiry, const json_t *attempt);
/* Connects afresh as the attempt says. NULL stands for a client with no credential at all. */
enum admission attempt_make(struct inquiry *inquiry, const json_t *attempt, enum client_era era);

#endif
