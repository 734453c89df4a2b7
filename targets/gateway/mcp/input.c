#include "targets/gateway/mcp/input.h"

#include "common/json.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/mcp/methods.h"
#include "targets/gateway/mcp/relay.h"
#include "targets/gateway/tenant/handle.h"
#include "targets/gateway/trust/trust.h"

#include <string.h>

#define PARKED_KEY "question"

enum {
    MAX_ROUNDS = 16
};

static bool client_can_answer(const struct request *request, const json_t *question)
{
    static const char *const methods[][2] = {{"elicitation/create", "elicitation"},
                                             {"sampling/createMessage", "sampling"},
                                             {"roots/list", "roots"}};

    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (text_equal(wire_text(question, "method"), methods[i][0]))
            return json_object_get(request->capabilities, methods[i][1]) != NULL;
    return false;
}

/* Puts a question to a legacy client. `value` says where the answer belongs. */
static bool send_question(struct request *request, const json_t *question, json_t *value)
{
    struct handle *handle =
        client_can_answer(request, question) ? handle_new(request, HANDLE_QUESTION, value) : NULL;

    if (!handle)
        return false;

    json_t *message = relay_clean_copy(request->gateway, question, request->principal->token);

    json_set_text(message, "id", handle->id);

    bool sent = request_notify(request, message);

    json_decref(message);
    if (sent)
        handle_tie(handle, request);
    else
        handle_free(handle);
    return sent;
}

static struct handle *new_state(struct request *request, json_t *value)
{
    struct handle *handle = handle_new(request, HANDLE_STATE, value);

    if (handle) {
        memcpy(handle->binding, request_binding(request), sizeof(handle->binding));
        handle->approved = request->approved;
    }
    return handle;
}

/* The upstream's call stays open while the modern client goes to fetch the answer. */
static bool park(struct request *request, const json_t *question)
{
    bool possible = request->audited && request->outlet && client_can_answer(request, question);
    struct handle *handle = possible ? new_state(request, json_object_get(question, "id")) : NULL;

    if (!handle)
        return false;
    handle_tie(handle, request);
    request_park(request, json_pack("{ss ss s{s{sO sO*}}}", "resultType", "input_required",
                                    "requestState", handle->id, "inputRequests", PARKED_KEY,
                                    "method", json_object_get(question, "method"), "params",
                                    json_object_get(question, "params")));
    return true;
}

bool input_ask(struct request *request, const json_t *question)
{
    if (!request->anomalies)
        request->anomalies = json_array();
    if (!trust_result(request->gateway->trust, request->upstream->config->name, (json_t *)question,
                      request->anomalies) ||
        !(request->modern ? park(request, question)
                          : send_question(request, question, json_object_get(question, "id"))))
        return false;
    request->pending.deadline = request->pending.final_deadline; /* a person is answering */
    return true;
}

/* The gateway plays the modern client's part: it gathers the answers, then calls again. */
static void ask_legacy_client(struct request *request, json_t *result)
{
    json_t *state = json_object_get(result, "requestState");
    bool asked = ++request->rounds <= MAX_ROUNDS;
    const char *key;
    json_t *question;

    json_object_del(request->params, "requestState");
    if (state)
        json_object_set(request->params, "requestState", state);
    json_object_set_new(request->params, "inputResponses", json_object());
    json_object_foreach (json_object_get(result, "inputRequests"), key, question) {
        json_t *value = json_string(key);

        asked = asked && send_question(request, question, value);
        json_decref(value);
    }
    if (!asked)
        request_fail(request, 200, RPC_INTERNAL_ERROR,
                     "the server needs input that this client cannot give");
    else if (LIST_EMPTY(&request->handles))
        call_forward(request);
}

/* An approved call always gets state, by which its next round needs no second approval. */
void input_required(struct request *request, json_t *result)
{
    json_t *state = json_object_get(result, "requestState");

    if (!request->audited) {
        request_fail_upstream(request, "it asked for input where it may not");
    } else if (!request->modern) {
        ask_legacy_client(request, result);
    } else if (!state && !request->approved) {
        request_succeed(request, json_incref(result));
    } else {
        const struct handle *handle = new_state(request, state);

        json_set_text(result, "requestState", handle ? handle->id : NULL);
        if (handle)
            request_succeed(request, json_incref(result));
        else
            request_fail(request, 200, GATEWAY_RATE_LIMITED,
                         "too many calls are waiting for input");
    }
}

/* Answers a legacy upstream's question, with an error if `result` is not an object. */
static void answer_upstream(struct handle *handle, json_t *result)
{
    json_t *response = json_pack("{ss sO}", "jsonrpc", "2.0", "id", handle->value);

    if (json_is_object(result))
        json_object_set(response, "result", result);
    else
        json_object_set_new(response, "error",
                            json_pack("{si ss}", "code", RPC_INTERNAL_ERROR, "message",
                                      "the client gave no answer"));
    link_tell(handle->link, response);
    handle_free(handle);
}

bool input_answer(struct gateway *gateway, const struct principal *principal,
                  const struct session *session, const json_t *response)
{
    struct handle *handle =
        handle_find(gateway, HANDLE_QUESTION, wire_text(response, "id"), principal->account);
    json_t *result = json_object_get(response, "result");

    if (!handle || handle->request->session != session)
        return false;

    struct request *request = handle->request;

    if (!upstream_modern(request->upstream)) {
        answer_upstream(handle, result);
    } else if (!json_is_object(result)) {
        request_fail(request, 200, RPC_INTERNAL_ERROR, "the client gave no answer");
    } else {
        json_object_set(json_object_get(request->params, "inputResponses"),
                        json_string_value(handle->value), result);
        handle_free(handle);
        if (LIST_EMPTY(&request->handles))
            call_forward(request);
    }
    return true;
}

bool input_redeem(struct request *request)
{
    if (!json_object_get(request->params, "requestState"))
        return true;

    struct handle *handle =
        handle_find(request->gateway, HANDLE_STATE, wire_text(request->params, "requestState"),
                    request->principal->account);

    if (!handle || !request->modern || !text_equal(handle->binding, request_binding(request))) {
        request_fail(request, 200, RPC_INVALID_PARAMS,
                     "requestState is unknown, used, expired or from another call");
        return false;
    }
    if (handle->request) {
        struct request *parked = handle->request;

        answer_upstream(handle, json_at(request->params, "/inputResponses/" PARKED_KEY));
        request_resume(parked, request);
        return false;
    }
    request->approved = handle->approved;
    json_object_del(request->params, "requestState");
    if (handle->value)
        json_object_set(request->params, "requestState", handle->value);
    handle_free(handle);
    return true;
}
