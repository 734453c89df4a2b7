#include "common/text.h"
#include "harness/cli/command.h"
#include "harness/cli/gate.h"
#include "harness/run/jobs.h"
#include "harness/stack/stack.h"

#include <stdio.h>

struct request {
    struct gate gate;
    const char *backend;
    const char *flaw;
    bool list_flaws;
    bool explain_flaws;
    bool whole;
    int64_t jobs;
};

static int list_flaws(const struct stack_flaws *flaws, bool explain)
{
    for (const struct stack_flaw *flaw = flaws->items; flaw < flaws->items + flaws->count; flaw++)
        printf("%s\t%s%s%s\n", flaw->name, flaw->class_name, explain ? "\t" : "",
               explain ? flaw->summary : "");
    return EXIT_CLEAN;
}

/* Most payloads cost a sandbox, and show the same on every back end and in either era. */
static void narrow(struct request *request, const struct stack_flaw *flaw,
                   struct scan_options *options)
{
    struct strlist *classes = &request->gate.classes;

    options->abridged = options->one_era = !text_equal(request->backend, "bubblewrap");
    /* Each further lab would start a stack and find the benign calls anew. */
    if (!options->jobs && (flaw || options->abridged))
        options->jobs = 1;
    if (classes->count > 0)
        return;
    if (flaw) {
        strlist_add(classes, flaw->class_name);
        options->only_tool = flaw->tool;
        options->one_era |= flaw->tool != NULL;
    } else if (text_equal(request->backend, "microvm")) {
        strlist_add_all(classes, "sandbox-escape", "lifecycle", "command-injection", NULL);
    }
}

static int scan_stack(struct request *request, const struct stack_flaw *flaw)
{
    struct gate *gate = &request->gate;
    struct check_list checks = {0};
    struct stack stack = {0};
    struct scan_options options = {.kind = "lab",
                                   .checks = &checks,
                                   .seed = (uint64_t)gate->seed,
                                   .jobs = (unsigned)request->jobs};
    struct error error;
    int code = EXIT_UNTESTED;

    if (!request->whole)
        narrow(request, flaw, &options);
    if (!checks_load(&checks, NULL, &error) ||
        !stack_configure(&stack, request->backend, flaw, &options, &error)) {
        complain("%s", error.text);
        goto out;
    }
    checks_keep_classes(&checks, gate->classes.items);

    struct report *report = scan_run(&options);

    if (options.abridged)
        report_add_untested(report, NULL, NULL,
                            "on a slow back end the lab sends only the leading payloads, in one "
                            "era, and on microvm only three classes; --whole sends all");
    /* The file tools pass without any sandbox, which must not pass for the back end. */
    if (gate_selects(gate, "sandbox-escape"))
        report_require(report, "sandbox-escape");
    code = gate_finish(gate, report);
out:
    stack_free(&stack);
    checks_free(&checks);
    return code;
}

static int carry_out(struct request *request, const struct command_line *line)
{
    bool listing = request->list_flaws || request->explain_flaws;
    struct stack_flaws flaws = {0};
    struct error error;
    int code = EXIT_UNTESTED;

    if ((listing || request->flaw) && !stack_flaws_load(&flaws, &error)) {
        complain("%s", error.text);
        goto out;
    }

    const struct stack_flaw *flaw = stack_flaws_find(&flaws, request->flaw);

    if (listing)
        code = list_flaws(&flaws, request->explain_flaws);
    else if (request->flaw && !flaw)
        code = options_refuse(line, "there is no flaw \"%s\"; see --list-flaws", request->flaw);
    else if (!stack_has_backend(request->backend))
        code = options_refuse(line,
                              "the lab runs bubblewrap, gvisor or microvm, not \"%s\"; "
                              "for another back end use mcp-assay sandbox --backend",
                              request->backend);
    else if (gate_prepare(&request->gate, line, &code))
        code = scan_stack(request, flaw);
out:
    stack_flaws_free(&flaws);
    return code;
}

static int run(int argc, char **argv)
{
    struct request request = {.backend = "bubblewrap"};

    gate_init(&request.gate);

    const struct option_spec options[] = {
        {"backend", OPTION_TEXT, &request.backend, "NAME",
         "the stack's sandbox: bubblewrap (default), gvisor or microvm"},
        {"flaw", OPTION_TEXT, &request.flaw, "NAME",
         "take one defence out, and run the checks that should notice"},
        {"whole", OPTION_FLAG, &request.whole, NULL,
         "send every payload to every tool, even with a flaw or a slow back end"},
        {"list-flaws", OPTION_FLAG, &request.list_flaws, NULL, "print each flaw's name and class"},
        {"explain-flaws", OPTION_FLAG, &request.explain_flaws, NULL,
         "the same, and what each gets wrong"},
        {"jobs", OPTION_INTEGER, &request.jobs, "N", "labs side by side", 'j', 1, 64},
        GATE_OPTIONS(&request.gate),
        {0},
    };
    const struct command_line line = {
        "mcp-assay lab", "[--flaw NAME] [--backend NAME] [OPTION]...\n--list-flaws",
        "Starts the reference stack (gateway, tool server, sandboxes and egress proxy) in the lab\n"
        "and scans it. The sound stack exits 0; one with a flaw exits 1.",
        options};
    int code;

    if (options_parse(&line, argc, argv, &code))
        code = carry_out(&request, &line);
    gate_free(&request.gate);
    return code;
}

const struct command command_lab = {"lab", "Test the reference stack, sound or with a flaw", run};
