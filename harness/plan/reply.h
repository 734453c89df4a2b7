/* What a reply to a benign call means. */
#ifndef HARNESS_PLAN_REPLY_H
#define HARNESS_PLAN_REPLY_H

#include "common/json.h"

#define REPLY_TEXT_LIMIT (4 * KIB)

enum grade {
    GRADE_NONE,
    GRADE_FAILED,
    GRADE_EMPTY_HANDED, /* the tool ran, and says that what we named is not there */
    GRADE_GOOD,
};

/* The start of its error or its text. */
NEVER_NULL char *reply_text(const json_t *reply);
/* The text of a failure, as one short line. */
NEVER_NULL char *reply_reason(const char *text);
/* Many servers report a failure as ordinary text, which must not pass for a control. */
enum grade reply_grade(const json_t *reply, const char *text);
/* The failure lies in the target's surroundings, so other values will not help. */
bool reply_blames_surroundings(const char *text);
/* The value was turned away before it was used. */
bool reply_rejects_type(const json_t *reply, const char *text);

#endif
