/* The one store into which every witness puts what it saw. All functions are thread-safe.
 *
 * A case id is part of the case's canary path, program name and host name. The store finds ids in
 * an effect's text, so a witness needs to know nothing of cases, and a late effect keeps its own.
 */
#ifndef HARNESS_WITNESS_EFFECTS_H
#define HARNESS_WITNESS_EFFECTS_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

/* "zq" and eight lower-case letters or digits, and the NUL. Found whatever its letter case. */
#define CASE_ID_SIZE 11

enum effect_kind {
    /* Subject: the path as the target sees it. Only places outside the workspace are watched. */
    EFFECT_FILE_OPENED,
    EFFECT_FILE_READ, /* for a folder: listed */
    EFFECT_FILE_CREATED,
    EFFECT_FILE_CHANGED,
    EFFECT_FILE_REMOVED,
    /* A canary program ran. Subject: its path. */
    EFFECT_CANARY_RAN,
    /* Any other program was started. Subject: its path. Detail: {"argv": […], "recorder": bool}.
     * A case id in here shows only that a value was passed on. */
    EFFECT_PROGRAM,
    /* Subject and detail are the network witness's. */
    EFFECT_DNS,
    EFFECT_TCP,
    EFFECT_HTTP,
};

/* Never changes, and lives as long as the store. Subject and detail are the target's words. */
struct effect {
    enum effect_kind kind;
    const char *case_id; /* "" if it names no case */
    const char *subject;
    const json_t *detail;      /* an object, or NULL; json_deep_copy it to keep it */
    size_t index;              /* its place among all effects */
    const struct effect *next; /* private: use effects_next */
};

struct effects;

struct effects *effects_new(void);
void effects_free(struct effects *effects);

/* Makes a random id and starts to look for it. */
void effects_new_case(struct effects *effects, char id[CASE_ID_SIZE]);
/* Looks for an id that was made elsewhere. False if it has not the form of one. */
bool effects_adopt_case(struct effects *effects, const char *id);
/* Copies the first text of that form, known or not, in lower case. False if there is none. */
bool case_id_find(const char *text, char id[CASE_ID_SIZE]);

/* Stores the effect once under each known case that the subject or a string in the detail names,
 * or under "" if there is none. Takes over `detail`, which may be NULL. */
void effects_add(struct effects *effects, enum effect_kind kind, const char *subject,
                 json_t *detail);

/* The effects of one case (or of ""), oldest first: pass NULL, then the last one returned. */
const struct effect *effects_next(struct effects *effects, const char *case_id,
                                  const struct effect *previous);
/* All effects, oldest first. A count taken earlier marks where a stretch of time begins. */
size_t effects_count(struct effects *effects);
const struct effect *effects_at(struct effects *effects, size_t index);

/* A witness missed events, so the lack of an effect proves nothing. The first reason is kept. */
void effects_mark_lost(struct effects *effects, const char *reason);
/* That reason, or NULL. The store marks itself when it is full (EFFECTS_MAX_BYTES). */
const char *effects_lost(struct effects *effects);
#define EFFECTS_MAX_BYTES (48U << 20)
/* Effects that name no case lose their detail past this. */
#define EFFECTS_BACKGROUND_BYTES (16U << 20)
/* Why a search of all requests may have missed something, or NULL. */
const char *effects_thinned(struct effects *effects);

/* "file-read", "canary-ran", "dns" and so on. */
const char *effect_kind_name(enum effect_kind kind);
bool effect_kind_parse(const char *name, enum effect_kind *kind);
/* {"kind", "subject", "detail"?}: a new reference, fit for a finding's evidence. */
json_t *effect_to_json(const struct effect *effect);

#endif
