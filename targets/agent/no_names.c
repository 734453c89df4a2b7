/* libevent refers to these for names, which the agent never gives it. Defining them keeps glibc's
 * name service, which cannot be linked statically, out of the program. */
#include <netdb.h>
#include <stddef.h>

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **result)
{
    (void)name, (void)service, (void)hints, (void)result;
    return EAI_NONAME;
}

void freeaddrinfo(struct addrinfo *result)
{
    (void)result;
}

struct protoent *getprotobynumber(int number)
{
    (void)number;
    return NULL;
}

struct servent *getservbyname(const char *name, const char *protocol)
{
    (void)name, (void)protocol;
    return NULL;
}
