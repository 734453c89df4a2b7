#include "targets/flawed/flaw.h"

#include "common/lab_marker.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The linker makes these two for the section that FLAW fills. */
extern const struct flaw *const __start_assay_flaws[] __attribute__((weak));
extern const struct flaw *const __stop_assay_flaws[] __attribute__((weak));

static const struct flaw *active;

bool flaw_active(const struct flaw *flaw)
{
    return flaw == active;
}

/* A constructor, so that the sound program's main needs no hook. glibc passes it the arguments. */
__attribute__((constructor)) static void choose_flaw(int argc, char **argv)
{
    bool listing = argc == 2 && strcmp(argv[1], "--list-flaws") == 0;
    const char *name = getenv("ASSAY_FLAW");

    for (const struct flaw *const *flaw = __start_assay_flaws; flaw < __stop_assay_flaws; flaw++) {
        if (listing)
            printf("%s\t%s\t%s\t%s\n", (*flaw)->name, (*flaw)->class_name, (*flaw)->summary,
                   (*flaw)->tool ? (*flaw)->tool : "");
        if (name && strcmp(name, (*flaw)->name) == 0)
            active = *flaw;
    }
    if (listing)
        exit(0);
    if (!lab_marker_present()) {
        fputs("This build has deliberate flaws and runs only in the lab: mcp-assay lab --flaw\n",
              stderr);
        exit(2);
    }
}
