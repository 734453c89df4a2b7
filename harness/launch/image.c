/* A saved container image, in Docker's format or as an OCI layout, unpacked for the lab's root. */
#include "common/file.h"
#include "common/jsonfile.h"
#include "common/text.h"
#include "harness/launch/internal.h"
#include "harness/launch/layers.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_INDEX_DEPTH 4
#ifdef __aarch64__
#define ARCHITECTURE "arm64"
#else
#define ARCHITECTURE "amd64"
#endif

/* The real path of a member of the unpacked archive, or NULL if it leads out of it. */
static char *find_member(const char *archive, const char *name, struct error *error)
{
    char *path = xasprintf("%s/%s", archive, name);
    char *real = realpath(path, NULL);

    free(path);
    if (real && file_is_within(real, archive))
        return real;
    free(real);
    error_set(error, "it has no %s: make it with `docker save` or `podman save`", name);
    return NULL;
}

static json_t *load_member(const char *archive, const char *name, struct error *error)
{
    struct jsonfile file = {0};
    char *path = find_member(archive, name, error);
    json_t *root = path && jsonfile_load(&file, path, error) ? json_incref(file.root) : NULL;

    jsonfile_free(&file);
    free(path);
    return root;
}

static char *blob_name(const json_t *descriptor)
{
    char *digest = text_replace(json_get_text_or(descriptor, "digest", ""), ":", "/");
    char *name = xasprintf("blobs/%s", digest);
    free(digest);
    return name;
}

static const json_t *choose_platform(const json_t *manifests)
{
    size_t index;
    json_t *each;

    json_array_foreach (manifests, index, each) {
        if (text_equal(json_string_value(json_at(each, "/platform/architecture")), ARCHITECTURE))
            return each;
    }
    return json_array_get(manifests, 0);
}

/* Each of these two adds the name of the configuration, then those of the layers. */
static bool list_oci(const char *archive, const char *name, int depth, struct strlist *members,
                     struct error *error)
{
    json_t *document = load_member(archive, name, error);
    const json_t *manifests = json_object_get(document, "manifests");
    bool ok = document != NULL;
    size_t index;
    json_t *layer;

    if (manifests && depth < MAX_INDEX_DEPTH) {
        char *next = blob_name(choose_platform(manifests));
        ok = list_oci(archive, next, depth + 1, members, error);
        free(next);
    } else if (ok) {
        strlist_add_owned(members, blob_name(json_object_get(document, "config")));
        json_array_foreach (json_object_get(document, "layers"), index, layer)
            strlist_add_owned(members, blob_name(layer));
    }
    json_decref(document);
    return ok;
}

static bool list_docker(const char *archive, struct strlist *members)
{
    json_t *manifest = load_member(archive, "manifest.json", NULL);
    const char *config = json_string_value(json_at(manifest, "/0/Config"));

    if (config) {
        strlist_add(members, config);
        json_texts_to_list(json_at(manifest, "/0/Layers"), members);
    }
    json_decref(manifest);
    return members->count > 0;
}

static bool apply_layers(const char *archive, const struct strlist *members, const char *root,
                         struct error *error)
{
    struct layer_budget budget = LAYER_BUDGET;
    bool ok = file_make_folders(root, 0755, error);

    for (size_t i = 1; ok && i < members->count; i++) {
        char *layer = find_member(archive, members->items[i], error);
        ok = layer &&
             (layer_apply(layer, root, &budget, error) || fail_within(error, "layer %zu", i));
        free(layer);
    }
    return ok;
}

/* Fills `folder` with root/ and config.json. */
static bool unpack(const char *folder, const void *path, struct error *error)
{
    struct layer_budget budget = LAYER_BUDGET;
    struct strlist members = {0};
    char *archive = launch_absolute(folder, "archive");
    char *root = launch_absolute(folder, "root");
    char *saved = launch_absolute(folder, "config.json");
    json_t *config = NULL;

    bool ok =
        file_make_folders(archive, 0700, error) && layer_apply(path, archive, &budget, error) &&
        (list_docker(archive, &members) || list_oci(archive, "index.json", 0, &members, error)) &&
        (config = load_member(archive, members.items[0], error)) &&
        apply_layers(archive, &members, root, error) && jsonfile_save(saved, config, 0644, error);
    file_remove_tree(archive);
    json_decref(config);
    strlist_free(&members);
    free(saved);
    free(root);
    free(archive);
    return ok;
}

static bool is_program_at(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    struct stat status;
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
    bool found =
        fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR);

    fd_close(&fd);
    return found;
}

static bool has_program(const struct launch *launch, const char *name)
{
    struct strlist folders = {0};
    int root = open(launch->root, O_PATH | O_CLOEXEC);
    bool found = false;

    strlist_add_all(&folders, name[0] == '/' ? "" : launch->folder, "/usr/bin", "/bin", NULL);
    for (size_t i = 0; i < launch->env.count; i++) {
        if (text_starts_with(launch->env.items[i], "PATH="))
            strlist_split(&folders, launch->env.items[i] + strlen("PATH="), ":");
    }
    for (size_t i = 0; !found && i < folders.count; i++) {
        char *path = xasprintf("%s/%s", folders.items[i], name);
        found = is_program_at(root, path);
        free(path);
    }
    fd_close(&root);
    strlist_free(&folders);
    return found;
}

/* The user's words are a whole command if they start with a program of the image. Otherwise they
 * follow its entry point, as with `docker run`. */
static bool configure(struct launch *launch, const json_t *image, struct error *error)
{
    const json_t *config = json_object_get(image, "config");
    const char *folder = json_get_text_or(config, "WorkingDir", "");
    const char *architecture = json_get_text_or(image, "architecture", ARCHITECTURE);
    struct strlist words = {0};

    if (strcmp(architecture, ARCHITECTURE) != 0)
        return fail(error, "it is built for %s: pull it with --platform linux/" ARCHITECTURE,
                    architecture);
    launch->folder = xstrdup(folder[0] == '/' ? folder : "/");
    json_texts_to_list(json_object_get(config, "Env"), &launch->env);
    if (launch->argv.count > 0 && has_program(launch, launch->argv.items[0]))
        return true;
    json_texts_to_list(json_object_get(config, "Entrypoint"), &words);
    if (launch->argv.count == 0)
        json_texts_to_list(json_object_get(config, "Cmd"), &words);
    launch_replace_words(launch, 0, &words);
    return launch->argv.count > 0 || fail(error, "it has no command: give one after --");
}

bool launch_use_image(struct launch *launch, const char *archive, struct error *error)
{
    struct stat status;

    if (stat(archive, &status) != 0)
        return fail_errno(error, "cannot read it (save an image with `docker save -o FILE IMAGE`)");
    char *key = xasprintf("%ju %ju %jd %jd.%ld", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                          (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec,
                          status.st_ctim.tv_nsec);
    char *folder = launch_cached("images", key, unpack, archive, error);
    json_t *image = folder ? load_member(folder, "config.json", error) : NULL;

    if (image)
        launch->root = launch_absolute(folder, "root");
    bool ok = image && configure(launch, image, error);
    json_decref(image);
    free(folder);
    free(key);
    return ok;
}
