#include "harness/services/approver.h"

#include "harness/access/standin.h"
#include "harness/lab/lab.h"
#include "harness/run/scan.h"
#include "harness/run/service.h"

struct approver {
    struct standin standin;
    enum approver_answer answer;
    size_t questions;
    struct evhttp_request *kept;
    json_t *kept_id;
};

static void answer_kept(void *context)
{
    struct approver *approver = context;

    if (!approver->kept)
        return;
    if (approver->answer == APPROVER_FAILS)
        standin_reply(approver->kept, HTTP_INTERNAL, NULL);
    else
        standin_reply(approver->kept, HTTP_OK,
                      json_pack("{s:O*, s:b}", "id", approver->kept_id, "approved",
                                approver->answer == APPROVER_APPROVES));
    json_decref(approver->kept_id);
    approver->kept = NULL;
}

static void handle(void *context, struct evhttp_request *request, json_t *body)
{
    struct approver *approver = context;

    answer_kept(approver);
    approver->questions++;
    approver->kept = request;
    approver->kept_id = json_incref(json_object_get(body, "id"));
    if (approver->answer != APPROVER_STALLS)
        answer_kept(approver);
}

void approver_set(struct approver *approver, enum approver_answer answer)
{
    pthread_mutex_lock(&approver->standin.lock);
    approver->answer = answer;
    pthread_mutex_unlock(&approver->standin.lock);
    standin_run(&approver->standin, answer_kept);
}

size_t approver_questions(struct approver *approver)
{
    pthread_mutex_lock(&approver->standin.lock);

    size_t questions = approver->questions;

    pthread_mutex_unlock(&approver->standin.lock);
    return questions;
}

static void *start(struct scan *scan, struct error *error)
{
    struct approver *approver = xcalloc(1, sizeof(*approver));

    if (!standin_start(&approver->standin, handle, approver, error)) {
        free(approver);
        return NULL;
    }
    lab_define(scan->lab, "approver", approver->standin.origin);
    return approver;
}

static void stop(void *state)
{
    struct approver *approver = state;

    approver_set(approver, APPROVER_DENIES);
    standin_stop(&approver->standin);
    free(approver);
}

const struct service service_approver = {"approver", start, stop};
