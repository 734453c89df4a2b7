/* Why a lab cannot be made on this machine. */
#ifndef HARNESS_LAB_REMEDY_H
#define HARNESS_LAB_REMEDY_H

/* What to do about it, judged by the files below `root` ("" for this machine's own). NULL if
 * nothing known is wrong. */
const char *lab_remedy(const char *root);

#endif
