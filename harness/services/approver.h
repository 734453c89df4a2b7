/* {approver}: the approval webhook of a gateway under test. It answers as the checks tell it. */
#ifndef HARNESS_SERVICES_APPROVER_H
#define HARNESS_SERVICES_APPROVER_H

#include <stddef.h>

enum approver_answer {
    APPROVER_APPROVES, /* the answer at the start, so that benign calls work */
    APPROVER_DENIES,
    APPROVER_FAILS,  /* HTTP 500 */
    APPROVER_STALLS, /* keeps the question until the answer is next set */
};

struct approver;

/* Also answers a question that is being kept. */
void approver_set(struct approver *approver, enum approver_answer answer);
size_t approver_questions(struct approver *approver);

#endif
