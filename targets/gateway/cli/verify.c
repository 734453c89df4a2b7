/* verify: follows the hash chain through audit logs. */
#include "common/exit_code.h"
#include "common/mcp/lines.h"
#include "common/options.h"
#include "common/text.h"
#include "targets/gateway/audit/chain.h"
#include "targets/gateway/cli/commands.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct verification {
    struct chain chain;
    const char *expected; /* a hash that must be in the chain */
    bool expected_seen, broken;
    const char *path;
    size_t line, records;
    struct error error;
};

static void on_line(void *context, const char *line, size_t length)
{
    struct verification *run = context;

    if (run->broken)
        return;
    run->line++;
    run->broken = !chain_follow(&run->chain, line ? line : "", line ? length : 0, &run->error);
    run->records++;
    run->expected_seen = run->expected_seen || text_equal(run->chain.head.hash, run->expected);
}

static int verify_file(struct verification *run)
{
    static char bytes[64 * KIB];
    struct line_reader lines = LINE_READER_INIT(CHAIN_MAX_LINE);
    int fd = open(run->path, O_RDONLY | O_CLOEXEC);
    ssize_t count = -1;

    run->line = 0;
    while (fd >= 0 && !run->broken && (count = read(fd, bytes, sizeof(bytes))) > 0)
        line_reader_feed(&lines, bytes, (size_t)count, on_line, run);
    if (count < 0)
        error_set_errno(&run->error, "%s", run->path);
    else if (!run->broken && !chain_is_torn_record(buf_text(&lines.partial), lines.partial.length))
        on_line(run, NULL, 0);
    else if (!run->broken && lines.partial.length > 0)
        complain("%s: the last %zu bytes are a record that was cut short, and are not counted",
                 run->path, lines.partial.length);
    if (run->broken)
        error_add_context(&run->error, "%s:%zu", run->path, run->line);
    line_reader_free(&lines);
    if (fd >= 0)
        close(fd);
    return count < 0 ? EXIT_USAGE : run->broken ? EXIT_FINDINGS : EXIT_CLEAN;
}

static bool parse_head(struct chain_head *head, const char *text, struct error *error)
{
    char *number = xstrndup(text, strcspn(text, ":"));
    const char *hash = strchr(text, ':');
    int64_t sequence;
    bool ok = hash && strlen(hash + 1) == CHAIN_HASH_LENGTH &&
              text_to_integer(number, 0, INT64_MAX, &sequence);

    free(number);
    if (!ok)
        return fail(error, "a head is NUMBER:HASH, as this command prints it");
    head->sequence = (uint64_t)sequence;
    memcpy(head->hash, hash + 1, sizeof(head->hash));
    return true;
}

static int verify_files(struct verification *run, const struct strlist *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        run->path = paths->items[i];

        int exit_code = verify_file(run);

        if (exit_code != EXIT_CLEAN)
            return exit_code;
    }
    if (run->records == 0 || (run->expected && !run->expected_seen)) {
        error_set(&run->error, run->records
                                   ? "the log does not reach that head: its end was cut off"
                                   : "the log has no records");
        return EXIT_FINDINGS;
    }
    printf("%zu records verified. Head: %" PRIu64 ":%s\n", run->records, run->chain.head.sequence,
           run->chain.head.hash);
    return EXIT_CLEAN;
}

int command_verify(int argc, char **argv)
{
    struct strlist paths = {0};
    struct verification run = {0};
    struct chain_head reached = {0};
    const char *key_file = NULL;
    const char *after = NULL;
    const char *reaches = NULL;
    const struct option_spec options[] = {
        {"key-file", OPTION_TEXT, &key_file, "FILE", "the key, if the chain has one"},
        {"after", OPTION_TEXT, &after, "HEAD", "the head of the files before these"},
        {"reaches", OPTION_TEXT, &reaches, "HEAD", "a head noted earlier, to detect a cut-off end"},
        {0}};
    const struct command_line line = {"assay-gateway verify", "[OPTION]... FILE...",
                                      "Verifies audit logs, oldest first. Exits with 1 if a record "
                                      "was altered, moved or removed.",
                                      options, &paths};
    int exit_code;

    if (!options_parse(&line, argc, argv, &exit_code))
        goto out;
    if (paths.count == 0) {
        exit_code = options_refuse(&line, "name the log to verify");
        goto out;
    }
    run.expected = reaches ? reached.hash : NULL;
    exit_code = EXIT_USAGE;
    if (chain_init(&run.chain, key_file, &run.error) &&
        (!after || parse_head(&run.chain.head, after, &run.error)) &&
        (!reaches || parse_head(&reached, reaches, &run.error)))
        exit_code = verify_files(&run, &paths);
    if (exit_code != EXIT_CLEAN)
        complain("%s", run.error.text);
out:
    chain_free(&run.chain);
    strlist_free(&paths);
    return exit_code;
}
