#include "targets/http/parser.h"

#include <string.h>
#include <strings.h>

enum {
    KEPT_BODY_CAPACITY = 16384
};

static int refuse(struct incoming *request, int status, const char *cause)
{
    request->refusal_status = status;
    request->refusal = cause;
    return -1;
}

static int pause_at(struct incoming *request, enum incoming_step step)
{
    request->step = step;
    http_parser_pause(&request->parser, 1);
    return 0;
}

static int add_to_head(struct incoming *request, const char *bytes, size_t length)
{
    if (!buf_append(&request->head, bytes, length))
        return refuse(request, 431, "the request's head is too large");
    return 0;
}

/* Ends the target or the last value, which loses its trailing white space. */
static int end_field(struct incoming *request)
{
    struct buf *head = &request->head;
    size_t length = head->length;

    while (length > 0 && (head->data[length - 1] == ' ' || head->data[length - 1] == '\t'))
        length--;
    buf_truncate(head, length);
    return add_to_head(request, "", 1);
}

static int on_url(http_parser *parser, const char *bytes, size_t length)
{
    return add_to_head(parser->data, bytes, length);
}

static int on_name(http_parser *parser, const char *bytes, size_t length)
{
    struct incoming *request = parser->data;

    if (request->in_body)
        return 0; /* a trailer must not pass for a header */
    if (memchr(bytes, ' ', length))
        return refuse(request, 400, "a header's name holds a space");
    if (!request->in_name) {
        if (request->header_count == INCOMING_MAX_HEADERS)
            return refuse(request, 431, "the request has too many headers");
        if (end_field(request) != 0)
            return -1;
        request->headers[request->header_count++].name = (uint16_t)request->head.length;
        request->in_name = true;
    }
    return add_to_head(request, bytes, length);
}

static int on_value(http_parser *parser, const char *bytes, size_t length)
{
    struct incoming *request = parser->data;

    if (request->in_body)
        return 0;
    for (size_t i = 0; i < length; i++)
        if (((unsigned char)bytes[i] < ' ' && bytes[i] != '\t') || bytes[i] == 0x7f)
            return refuse(request, 400, "a header holds a control character");
    if (request->in_name) {
        struct incoming_field *field = &request->headers[request->header_count - 1];

        field->name_length = (uint16_t)(request->head.length - field->name);
        field->value = (uint16_t)(request->head.length + 1);
        request->in_name = false;
        if (add_to_head(request, "", 1) != 0)
            return -1;
    }
    return add_to_head(request, bytes, length);
}

/* Two hops could each believe a different copy of these. */
static bool must_be_single(const char *name)
{
    static const char *const names[] = {"host",         "origin",         "authorization",
                                        "content-type", "content-length", "transfer-encoding"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return strncasecmp(name, "mcp-", 4) == 0;
}

static int on_head(http_parser *parser)
{
    struct incoming *request = parser->data;

    if (request->in_name)
        return refuse(request, 400, "a header has no value");
    if (end_field(request) != 0)
        return -1;
    request->in_body = true;
    if (parser->http_major != 1)
        return refuse(request, 505, "only HTTP/1.1 and HTTP/1.0 are spoken here");
    for (size_t i = 1; i < request->header_count; i++) {
        const char *name = incoming_name_at(request, i);

        if (incoming_header(request, name) != incoming_value_at(request, i) && must_be_single(name))
            return refuse(request, 400, "a header that may come only once is repeated");
    }

    const char *coding = incoming_header(request, "transfer-encoding");
    bool sized = incoming_header(request, "content-length") != NULL;

    if (coding && (sized || parser->http_minor == 0 || strcasecmp(coding, "chunked") != 0))
        return refuse(request, 400,
                      "Transfer-Encoding must be \"chunked\", with no Content-Length");
    if ((coding != NULL) != !!(parser->flags & F_CHUNKED) ||
        sized != !!(parser->flags & F_CONTENTLENGTH))
        return refuse(request, 400, "the length of the body is unclear");
    if (sized && parser->content_length > request->max_body)
        return refuse(request, 413, "the request's body is too large");
    return pause_at(request, INCOMING_HEAD);
}

static int on_body(http_parser *parser, const char *bytes, size_t length)
{
    struct incoming *request = parser->data;

    if (length > request->max_body - request->body_length)
        return refuse(request, 413, "the request's body is too large");
    request->body_length += length;
    if (!request->discard_body)
        buf_append(&request->body, bytes, length);
    return 0;
}

static int on_complete(http_parser *parser)
{
    return pause_at(parser->data, INCOMING_COMPLETE);
}

void incoming_init(struct incoming *request, size_t max_body)
{
    request->head = BUF_INIT(INCOMING_MAX_HEAD);
    request->body = BUF_INIT(max_body);
    request->max_body = max_body;
    incoming_reset(request);
}

void incoming_reset(struct incoming *request)
{
    http_parser_init(&request->parser, HTTP_REQUEST);
    request->parser.data = request;
    buf_reset(&request->head);
    if (request->body.capacity > KEPT_BODY_CAPACITY)
        buf_free(&request->body);
    buf_reset(&request->body);
    request->header_count = request->body_length = 0;
    request->in_name = request->in_body = request->discard_body = false;
    request->refusal = NULL;
}

void incoming_free(struct incoming *request)
{
    buf_free(&request->head);
    buf_free(&request->body);
}

enum incoming_step incoming_feed(struct incoming *request, const char *bytes, size_t length,
                                 size_t *used)
{
    static const http_parser_settings settings = {.on_url = on_url,
                                                  .on_header_field = on_name,
                                                  .on_header_value = on_value,
                                                  .on_headers_complete = on_head,
                                                  .on_body = on_body,
                                                  .on_message_complete = on_complete};

    *used = http_parser_execute(&request->parser, &settings, bytes, length);

    enum http_errno state = HTTP_PARSER_ERRNO(&request->parser);

    if (state == HPE_OK)
        return INCOMING_MORE;
    if (state == HPE_PAUSED) {
        http_parser_pause(&request->parser, 0);
        return request->step;
    }
    if (!request->refusal)
        refuse(request, state == HPE_HEADER_OVERFLOW ? 431 : 400, http_errno_description(state));
    return INCOMING_REFUSED;
}

const char *incoming_target(const struct incoming *request)
{
    return buf_text(&request->head);
}

const char *incoming_name_at(const struct incoming *request, size_t index)
{
    return request->head.data + request->headers[index].name;
}

const char *incoming_value_at(const struct incoming *request, size_t index)
{
    return request->head.data + request->headers[index].value;
}

const char *incoming_header(const struct incoming *request, const char *name)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < request->header_count; i++)
        if (request->headers[i].name_length == length &&
            strcasecmp(incoming_name_at(request, i), name) == 0)
            return incoming_value_at(request, i);
    return NULL;
}
