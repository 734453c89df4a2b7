/* What the parts of launch_resolve share. */
#ifndef HARNESS_LAUNCH_INTERNAL_H
#define HARNESS_LAUNCH_INTERNAL_H

#include "harness/launch/launch.h"

#include <limits.h>

/* shown.c */

/* Adds an absolute path to what is shown, unless it is shown already. */
void launch_show(struct launch *launch, const char *path);
/* Shows the working folder, or as much of it as leaves the user's home out. */
void launch_show_folder(struct launch *launch);
/* `folder`/`name`, or `name` if that is absolute. Dot segments are resolved, a last link is not. */
char *launch_absolute(const char *folder, const char *name);
/* `name` in `folder` or in the nearest folder above it that has one, or NULL. */
char *launch_find_above(const char *folder, const char *name);
/* Whether `test(text, item)` holds for an item of a list that ends with NULL. */
bool matches_any(bool (*test)(const char *, const char *), const char *text,
                 const char *const *list);
bool folder_has(const char *folder, const char *name);
/* Whether a folder holds far more than one program's files. */
bool folder_is_broad(const char *folder);
void launch_show_entry(struct launch *launch, const char *folder, const char *name);
/* Cuts off the last name of an absolute path. False, at the top, if no name is left. */
bool path_go_up(char *path);
/* Whether the lab shows it anyway. */
bool path_is_systems(const char *path);

/* needs.c */
/* Makes argv[0] absolute, and shows what the program and the files in its arguments need. */
bool launch_show_command(struct launch *launch, struct error *error);

/* The first line of a file, if it starts with `prefix`; what follows the prefix is kept. */
bool launch_read_first_line(const char *path, const char *prefix, char line[PATH_MAX]);

/* node.c: if the command is Node or a script for it, stops the timer that it keeps when idle. */
void launch_quiet_node(struct launch *launch);

/* launch.c */
/* Puts `words` in place of the first `count` of argv, and empties them. */
void launch_replace_words(struct launch *launch, size_t count, struct strlist *words);

/* npx.c and uv.c: runners would download, so each command is rewritten into what it would run.
 * `first` is the place in argv after the runner's own name. */
bool launch_rewrite_npx(struct launch *launch, size_t first, struct error *error);
bool launch_rewrite_uv(struct launch *launch, size_t first, struct error *error);
bool launch_rewrite_uvx(struct launch *launch, size_t first, struct error *error);

/* image.c: sets the root, and takes the command, variables and folder from the image. */
bool launch_use_image(struct launch *launch, const char *archive, struct error *error);

/* cache.c: the folder that holds the thing named by `key`, or NULL. If there is none yet,
 * `fill` makes it, in a draft that takes its name only when it is whole. */
typedef bool cache_filler(const char *folder, const void *context, struct error *error);
char *launch_cached(const char *kind, const char *key, cache_filler *fill, const void *context,
                    struct error *error);

#endif
