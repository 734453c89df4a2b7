/* The client credentials grant, against the one issuer that the target file lists. */
#include "common/encoding.h"
#include "common/json.h"
#include "common/text.h"
#include "harness/deploy/credential.h"

#include <string.h>

/* The JSON object of the reply, whatever its status, or NULL. */
static json_t *fetch_object(struct deployment *deployment, const struct http_request *request,
                            struct error *error)
{
    struct http_route route = deployment_route(deployment);
    struct http_response response;
    json_t *object = NULL;

    if (http_fetch(&route, request, &response, error)) {
        object = json_loadb(buf_text(&response.body), response.body.length, JSON_REJECT_DUPLICATES,
                            NULL);
        error_set(error, "%s answered with status %ld", request->url, response.status);
    }
    http_response_free(&response);
    return object;
}

/* RFC 8414 puts the well-known part before the issuer's path, and OpenID Connect after it. */
static void list_metadata_urls(const char *issuer, struct strlist *urls)
{
    const char *path = strchrnul(strstr(issuer, "://") + strlen("://"), '/');
    int origin_length = (int)(path - issuer);
    int path_length = (int)strlen(path) - text_ends_with(path, "/");

    strlist_addf(urls, "%.*s/.well-known/oauth-authorization-server%.*s", origin_length, issuer,
                 path_length, path);
    strlist_addf(urls, "%.*s/.well-known/openid-configuration", origin_length + path_length,
                 issuer);
}

static bool is_same_issuer(const char *listed, const char *claimed)
{
    size_t length = strlen(listed) - text_ends_with(listed, "/");
    return strncmp(listed, claimed, length) == 0 &&
           (claimed[length] == '\0' || strcmp(claimed + length, "/") == 0);
}

static bool discover(struct deployment *deployment, struct oauth_client *client,
                     struct error *error)
{
    struct strlist urls = {0};

    list_metadata_urls(client->issuer, &urls);
    for (size_t i = 0; !client->token_url && i < urls.count; i++) {
        json_t *metadata =
            fetch_object(deployment, &(struct http_request){.url = urls.items[i]}, error);
        const char *endpoint = json_get_text(metadata, "token_endpoint");
        const json_t *methods = json_object_get(metadata, "token_endpoint_auth_methods_supported");
        if (endpoint && !is_same_issuer(client->issuer, json_get_text_or(metadata, "issuer", "")))
            error_set(error, "%s describes another issuer", urls.items[i]);
        else if (endpoint)
            client->token_url = xstrdup(endpoint);
        client->posts_secret = json_array_has_text(methods, "client_secret_post") &&
                               !json_array_has_text(methods, "client_secret_basic");
        json_decref(metadata);
    }
    strlist_free(&urls);
    return client->token_url != NULL;
}

static void add_field(struct buf *form, const char *name, const char *value)
{
    char *encoded = value ? percent_encode(value) : NULL;

    if (encoded)
        buf_printf(form, "&%s=%s", name, encoded);
    free(encoded);
}

static void authenticate(struct deployment *deployment, const struct oauth_client *client,
                         struct strlist *headers, struct buf *form)
{
    if (client->posts_secret) {
        add_field(form, "client_id", client->id);
        add_field(form, "client_secret", client->secret);
        return;
    }
    char *id = percent_encode(client->id);
    char *secret = percent_encode(client->secret);
    char *pair = xasprintf("%s:%s", id, secret);
    char *encoded = base64_encode(pair, strlen(pair));

    strlist_addf(headers, "Authorization: Basic %s", encoded);
    deployment_keep_secret(deployment, encoded);
    free(encoded);
    free(pair);
    free(secret);
    free(id);
}

json_t *oauth_request_token(struct deployment *deployment, struct oauth_client *client,
                            struct error *error)
{
    struct strlist headers = {0};
    struct buf form = BUF_INIT(DEPLOYMENT_FILE_LIMIT);

    if (!client->token_url && !discover(deployment, client, error))
        return NULL;
    buf_append_text(&form, "grant_type=client_credentials");
    add_field(&form, "scope", client->scope);
    add_field(&form, "resource", client->resource ? client->resource : deployment->url);
    strlist_add(&headers, "Accept: application/json");
    authenticate(deployment, client, &headers, &form);

    struct http_request request = {
        .url = client->token_url, .headers = headers.items, .body = form.data};
    json_t *answer = fetch_object(deployment, &request, error);
    if (answer && !json_get_text(answer, "access_token")) {
        error_set(error, "the issuer gave no token: %.64s",
                  json_get_text_or(answer, "error", "no reason"));
        json_decref(answer);
        answer = NULL;
    }
    strlist_free(&headers);
    buf_free(&form);
    return answer;
}
