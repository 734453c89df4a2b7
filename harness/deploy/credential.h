/* An identity's bearer token, and how to get a new one. */
#ifndef HARNESS_DEPLOY_CREDENTIAL_H
#define HARNESS_DEPLOY_CREDENTIAL_H

#include "harness/deploy/deployment.h"

/* OAuth client credentials (RFC 6749, 4.4). */
struct oauth_client {
    char *issuer;
    char *id;
    char *secret;
    char *scope;       /* may be NULL */
    char *resource;    /* NULL: the deployment's URL */
    char *token_url;   /* NULL until the issuer's metadata has been read */
    bool posts_secret; /* the issuer takes it in the form, not as basic authentication */
};

/* With neither a command nor an issuer, the token was given and cannot be renewed. */
struct credential {
    char *token;
    int64_t expires_ms; /* on clock_ms(); 0: unknown */
    struct strlist command;
    struct oauth_client oauth;
};

void credential_free(struct credential *credential);
/* Whether a header of that name is likely to carry one. */
bool credential_is_header(const char *name);
/* Notes a value, and the part after a scheme such as "Bearer", for redaction. */
void deployment_keep_secret(struct deployment *deployment, const char *value);

/* Gives the token endpoint's answer, which has an access_token, or NULL. */
json_t *oauth_request_token(struct deployment *deployment, struct oauth_client *client,
                            struct error *error);

#endif
