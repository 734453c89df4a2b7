/* The witness for files, on inotify. Thread-safe. */
#ifndef HARNESS_WITNESS_FILES_H
#define HARNESS_WITNESS_FILES_H

#include "common/error.h"
#include "harness/witness/effects.h"

enum watch_kind {
    WATCH_FILE,
    WATCH_FOLDER, /* its entries */
    WATCH_RUNS,   /* a folder in which each canary program opens a file of its own name */
};

struct file_witness;

/* What happens to the path `unwatched` is no effect, though it lies in a watched folder. */
struct file_witness *file_witness_new(struct effects *effects, const char *unwatched,
                                      struct error *error);
void file_witness_free(struct file_witness *witness);

/* Watches what `fd` refers to, and calls it `path` in effects. */
bool file_witness_watch(struct file_witness *witness, int fd, const char *path,
                        enum watch_kind kind, struct error *error);
/* Readable when file_witness_drain has work. */
int file_witness_fd(const struct file_witness *witness);
void file_witness_drain(struct file_witness *witness);

/* Between these two the harness works on `path`: events in, on or above it are its own. */
void file_witness_look_away(struct file_witness *witness);
void file_witness_look_back(struct file_witness *witness, const char *path);

#endif
