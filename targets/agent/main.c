/* assay-agent: the first process of a sandbox. It runs commands for the executor outside. */
#include <err.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "targets/agent/boot.h"
#include "targets/agent/serve.h"

enum {
    EXIT_USAGE = 2,
    MAX_PORT = 65535
};

static const char usage[] =
    "Usage: assay-agent [--init [--root TAG]] [--serial PATH | --vsock PORT | --http PORT]\n"
    "\n"
    "Runs commands inside a sandbox for assay-toolserver. With no transport given, it serves\n"
    "the socket on its standard input.\n"
    "\n"
    "  --init          be a virtual machine's init: mount /dev, /proc and /sys, load /modules\n"
    "  --root TAG      take the 9p share with this tag as the root\n"
    "  --seal-devices  remount the devices in /dev read-only\n"
    "  --serial PATH   serve a serial port; PATH may be a glob\n"
    "  --vsock PORT    serve the first connection to a vsock port\n"
    "  --http PORT     serve POST /run, with no authentication of its own\n"
    "  --bind ADDRESS  where --http listens (default 127.0.0.1)\n";

struct settings {
    bool init, seal_devices;
    const char *root_tag, *serial, *address;
    unsigned vsock_port, http_port;
};

static unsigned parse_port(const char *text)
{
    char *end;
    unsigned long port = strtoul(text, &end, 10);

    if (*end || port == 0 || port > MAX_PORT)
        errx(EXIT_USAGE, "a port is a number from 1 to %d", MAX_PORT);
    return (unsigned)port;
}

static struct settings parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"init", no_argument, NULL, 'i'},
        {"root", required_argument, NULL, 'r'},
        {"serial", required_argument, NULL, 's'},
        {"vsock", required_argument, NULL, 'v'},
        {"http", required_argument, NULL, 'p'},
        {"bind", required_argument, NULL, 'b'},
        {"seal-devices", no_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct settings settings = {.address = "127.0.0.1"};
    int option;

    while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
        switch (option) {
        case 'i':
            settings.init = true;
            break;
        case 'd':
            settings.seal_devices = true;
            break;
        case 'r':
            settings.root_tag = optarg;
            break;
        case 's':
            settings.serial = optarg;
            break;
        case 'b':
            settings.address = optarg;
            break;
        case 'v':
            settings.vsock_port = parse_port(optarg);
            break;
        case 'p':
            settings.http_port = parse_port(optarg);
            break;
        default:
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
        }
    }
    return settings;
}

int main(int argc, char **argv)
{
    struct settings settings = parse_arguments(argc, argv);

    /* Commands may share the agent's user. This keeps them out of its memory and descriptors. */
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    signal(SIGPIPE, SIG_IGN);
    if (settings.seal_devices)
        boot_seal_devices();
    if (settings.init)
        boot_devices();
    int stream = settings.serial ? boot_open_port(settings.serial) : STDIN_FILENO;
    if (settings.init)
        boot_filesystems(settings.root_tag);

    struct event_base *base = event_base_new();
    if (!base)
        errx(EXIT_FAILURE, "cannot start the event loop");
    if (settings.http_port)
        return serve_http(base, settings.address, settings.http_port);
    if (settings.vsock_port)
        return serve_vsock(base, settings.vsock_port);
    return serve_stream(base, stream);
}
