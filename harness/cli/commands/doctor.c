#include "harness/doctor/doctor.h"
#include "common/process.h"
#include "harness/cli/command.h"

#include <stdio.h>
#include <string.h>

/* What a program starts inherits its profile, so bubblewrap needs none of its own. */
static int print_apparmor_profile(void)
{
    static const char *const programs[] = {"mcp-assay", "assay-toolserver"};

    printf("# Lets these programs, and what they start, make user namespaces.\nabi <abi/4.0>,\n");
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        char *path = process_sibling(programs[i]);
        printf("\nprofile %s \"", programs[i]);
        for (const char *at = path; *at; at++)
            printf("%s%c", strchr("\"\\*?[]{}^", *at) ? "\\" : "", *at);
        printf("\" flags=(unconfined) {\n  userns,\n}\n");
        free(path);
    }
    return EXIT_CLEAN;
}

static int run(int argc, char **argv)
{
    const char *target = NULL;
    const char *backend = NULL;
    const char *config = NULL;
    bool apparmor = false;
    const struct option_spec options[] = {
        {"target", OPTION_TEXT, &target, "FILE",
         "Verify a deployment: its credentials, tools, canary, witness and DNS zone"},
        {"backend", OPTION_TEXT, &backend, "NAME", "Try a sandbox back end of the reference stack"},
        {"config", OPTION_TEXT, &config, "FILE", "The tool server's config, with its settings"},
        {"apparmor", OPTION_FLAG, &apparmor, NULL,
         "Print the AppArmor profile that Ubuntu 24.04 and later need"},
        {0},
    };
    const struct command_line line = {
        "mcp-assay doctor", "[OPTION]...",
        "Makes a lab, and says what this machine lacks for it and how to mend that.\n"
        "Exits with 3 if something that is needed does not work.",
        options};
    int code;

    if (!options_parse(&line, argc, argv, &code))
        return code;
    if (apparmor)
        return print_apparmor_profile();
    if (config && !backend)
        return options_refuse(&line, "--config goes with --backend");
    if (backend)
        return doctor_examine_backend(backend, config);
    return target ? doctor_examine_target(target) : doctor_examine_machine();
}

const struct command command_doctor = {"doctor", "Say what this machine or a deployment lacks",
                                       run};
