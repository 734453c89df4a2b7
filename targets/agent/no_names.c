/* libevent refers to these for names, which the agent never gives it. Defining them keeps glibc's
 * name service, which cannot be linked statically, out of the program. */
#include <netdb.h>
#include <stddef.h>

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    (void)name, (void)service, (void)req, (void)pai;
    return EAI_NONAME;
}

void freeaddrinfo(struct addrinfo *ai)
{
    (void)ai;
}

struct protoent *getprotobynumber(int proto)
{
    (void)proto;
    return NULL;
}

struct servent *getservbyname(const char *name, const char *proto)
{
    (void)name, (void)proto;
    return NULL;
}
