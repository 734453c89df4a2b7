/* assay-egress: the only way out of a sandbox. */
#include "common/exit_code.h"
#include "common/file.h"
#include "common/options.h"
#include "targets/egress/allowlist.h"
#include "targets/egress/grant.h"

#include <curl/curl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

struct settings {
    const char *config_path;
    const char *socket_path;
    const char *ca_path;
    struct strlist allowed;
    bool check, version;
};

/* False once the tool server has gone, or breaks the protocol. */
static bool receive_grant(char patterns[CONTROL_MESSAGE_SIZE], struct grant_fds *fds)
{
    union grant_ancillary ancillary = {0};
    struct iovec text = {patterns, CONTROL_MESSAGE_SIZE};
    struct msghdr message = {.msg_iov = &text,
                             .msg_iovlen = 1,
                             .msg_control = &ancillary,
                             .msg_controllen = sizeof(ancillary)};
    ssize_t length = recvmsg(CONTROL_FD, &message, MSG_CMSG_CLOEXEC);

    memcpy(fds, CMSG_DATA(&ancillary.header), sizeof(*fds));
    return length > 0 && patterns[length - 1] == '\0' && ancillary.header.cmsg_type == SCM_RIGHTS &&
           ancillary.header.cmsg_len == CMSG_LEN(sizeof(*fds));
}

static bool serve_tool_server(struct grant *grant, struct error *error)
{
    const char *ca = authority_pem(grant->authority);
    char patterns[CONTROL_MESSAGE_SIZE];

    if (send(CONTROL_FD, ca, strlen(ca), 0) < 0)
        return fail_errno(error, "cannot reach the tool server");
    signal(SIGCHLD, SIG_IGN);
    while (receive_grant(patterns, &grant->fds)) {
        if (fork() == 0) {
            /* In a session of its own it lives to revoke, even if this process is killed. */
            setsid();
            close(CONTROL_FD);
            signal(SIGCHLD, SIG_DFL);
            strlist_split(&grant->allowed, patterns, " ");
            grant_serve(grant);
            _exit(EXIT_CLEAN);
        }
        close(grant->fds.listener);
        close(grant->fds.notes);
    }
    /* With SIGCHLD ignored, this returns when the last grant has ended. */
    wait(NULL);
    return true;
}

/* Returns only if it fails. */
static bool serve_socket(struct grant *grant, const struct settings *settings, struct error *error)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    const char *path = settings->socket_path;
    const char *ca = authority_pem(grant->authority);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (strlen(path) >= sizeof(name.sun_path))
        return fail(error, "%s: a socket's path must be under %zu bytes", path,
                    sizeof(name.sun_path));
    memcpy(name.sun_path, path, strlen(path));
    if (settings->ca_path && !file_replace(settings->ca_path, ca, strlen(ca), 0644, error))
        return false;
    umask(077);
    if (bind(listener, (struct sockaddr *)&name, sizeof(name)) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        return fail_errno(error, "cannot listen on %s", path);
    printf("Listening on %s\n", path);
    fflush(stdout);

    grant->allowed = settings->allowed;
    grant->fds = (struct grant_fds){listener, -1};
    grant_serve(grant);
    unlink(path);
    _exit(EXIT_CLEAN);
}

static bool serve(const struct settings *settings, struct error *error)
{
    struct egress_config config;
    struct grant grant = {.config = &config};
    bool served = egress_config_load(&config, settings->config_path, error);

    for (size_t i = 0; served && i < settings->allowed.count; i++)
        served = host_pattern_check(settings->allowed.items[i], error);
    if (served && !settings->check) {
        /* Keeps the tool server, which runs as the same user, out of this memory. */
        prctl(PR_SET_DUMPABLE, 0);
        signal(SIGPIPE, SIG_IGN);
        curl_global_init(CURL_GLOBAL_DEFAULT);
        grant.authority = authority_new("assay-egress", NULL, error);
        served = grant.authority && (settings->socket_path ? serve_socket(&grant, settings, error)
                                                           : serve_tool_server(&grant, error));
    }
    authority_free(grant.authority);
    egress_config_free(&config);
    return served;
}

static bool has_control_socket(void)
{
    int type;

    return getsockopt(CONTROL_FD, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)}) == 0 &&
           type == SOCK_SEQPACKET;
}

int main(int argc, char **argv)
{
    static struct settings settings;
    const struct option_spec options[] = {
        {"config", OPTION_TEXT, &settings.config_path, "FILE", "credentials and limits"},
        {"socket", OPTION_TEXT, &settings.socket_path, "PATH", "serve on this Unix socket"},
        {"allow", OPTION_LIST, &settings.allowed, "HOST", "with --socket: a host to allow"},
        {"write-ca", OPTION_TEXT, &settings.ca_path, "FILE", "with --socket: save the CA to trust"},
        {"check", OPTION_FLAG, &settings.check, NULL, "check the configuration, and exit"},
        {"version", OPTION_FLAG, &settings.version, NULL, "print the version"},
        {0},
    };
    const struct command_line line = {
        .name = "assay-egress",
        .usage = "--socket PATH [--allow HOST]... [OPTION]...\n--check --config FILE",
        .about = "An HTTP and HTTPS proxy that lets a sandbox reach the allowed hosts and nothing\n"
                 "else, and adds their credentials. assay-toolserver starts its own.",
        .options = options};
    struct error error;
    int code;

    if (!options_parse(&line, argc, argv, &code))
        return code;
    if (settings.version) {
        puts("assay-egress " ASSAY_VERSION);
        return EXIT_CLEAN;
    }
    if (!settings.socket_path && !settings.check &&
        (settings.allowed.count > 0 || !has_control_socket()))
        return options_refuse(&line, "give --socket or --check");
    if (serve(&settings, &error))
        return EXIT_CLEAN;
    complain("%s", error.text);
    return EXIT_USAGE;
}
