/* Runs a fuzz target on every file of a corpus, with no engine. */
#include "common/alloc.h"
#include "common/file.h"
#include "fuzzers/fuzz.h"

#include <string.h>

static bool replay(const char *folder, const char *name, struct error *error)
{
    char *path = xasprintf("%s/%s", folder, name);
    struct buf input = BUF_INIT(16 * MIB);
    bool read = file_read(path, &input, error);

    if (read) {
        /* An exact allocation, so that a read past the end is caught. */
        uint8_t *exact = xmalloc(input.length);

        memcpy(exact, buf_text(&input), input.length);
        LLVMFuzzerTestOneInput(exact, input.length);
        free(exact);
    }
    buf_free(&input);
    free(path);
    return read;
}

int main(int argc, char **argv)
{
    struct error error = {"give one corpus folder that is not empty"};
    struct strlist names = {0};
    bool ok = argc == 2 && file_list(argv[1], &names, &error) && names.count > 0;

    for (size_t i = 0; ok && i < names.count; i++)
        ok = replay(argv[1], names.items[i], &error);
    if (ok)
        printf("%zu inputs replayed\n", names.count);
    else
        fprintf(stderr, "%s\n", error.text);
    strlist_free(&names);
    return ok ? 0 : 1;
}
