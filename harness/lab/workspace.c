/* The workspace: a git repository with two commits, a branch with a third, a remote and a change
 * not yet staged. It is written directly, so it needs no git and is the same on every run. */
#include "common/encoding.h"
#include "harness/lab/internal.h"

#include <arpa/inet.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#define GIT LAB_WORKSPACE "/.git"
#define ORIGIN LAB_ROOT "/origin.git"
#define OBJECT_LIMIT (4 * KIB)
#define SIGNATURE "Lab <lab@example.invalid> 1767225600 +0000"

enum version {
    FIRST_COMMIT,
    SECOND_COMMIT,
    WORK_TREE,
    SIDE_COMMIT, /* follows the first */
};

/* In git's order. */
static const struct {
    const char *name;
    const char *versions[4]; /* NULL: as in the first commit */
} files[] = {
    {LAB_WORKSPACE_FILE,
     {"# Example\n", "# Example\n\nA small project for tools to work on.\n",
      "# Example\n\nA small project for tools to work on.\nThis line is new.\n"}},
    {"data.json", {"{\"example\": true}\n"}},
    {"notes.txt", {"An example note.\n", [SIDE_COMMIT] = "An example note.\nAnd another.\n"}},
};

struct object_id {
    unsigned char bytes[SHA_DIGEST_LENGTH];
    char hex[2 * SHA_DIGEST_LENGTH + 1];
};

/* After a failure the rest is skipped, so the steps need no tests between them. */
struct writer {
    struct lab *lab;
    struct error *error;
    bool ok;
};

static const char *content_of(size_t file, enum version version)
{
    return files[file].versions[files[file].versions[version] ? version : FIRST_COMMIT];
}

static void write_bytes(struct writer *writer, const char *folder, const char *name,
                        const void *bytes, size_t length)
{
    char *path = xasprintf("%s/%s", folder, name);
    writer->ok = writer->ok && lab_put(writer->lab, path, bytes, length, writer->error);
    free(path);
}

static void write_text(struct writer *writer, const char *folder, const char *name,
                       const char *text)
{
    write_bytes(writer, folder, name, text, strlen(text));
}

static struct object_id write_object(struct writer *writer, const char *type, const char *content,
                                     size_t length)
{
    struct buf object = BUF_INIT(OBJECT_LIMIT);
    unsigned char packed[2 * OBJECT_LIMIT];
    uLongf packed_length = sizeof(packed);
    struct object_id id;
    char name[sizeof(id.hex) + 1];

    buf_printf(&object, "%s %zu", type, length);
    buf_append_char(&object, '\0');
    buf_append(&object, content, length);
    SHA1((unsigned char *)object.data, object.length, id.bytes);
    hex_encode(id.bytes, sizeof(id.bytes), id.hex);
    compress(packed, &packed_length, (unsigned char *)object.data, object.length);
    snprintf(name, sizeof(name), "%.2s/%s", id.hex, id.hex + 2);
    write_bytes(writer, GIT "/objects", name, packed, packed_length);
    buf_free(&object);
    return id;
}

static struct object_id write_commit(struct writer *writer, enum version version,
                                     const struct object_id *parent, struct object_id *blobs)
{
    static const char *const subjects[] = {"Start the project",
                                           "Describe the project", [SIDE_COMMIT] = "Add a note"};
    struct buf tree = BUF_INIT(OBJECT_LIMIT);
    struct buf commit = BUF_INIT(OBJECT_LIMIT);

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *content = content_of(i, version);
        blobs[i] = write_object(writer, "blob", content, strlen(content));
        buf_append_text(&tree, "100644 ");
        buf_append(&tree, files[i].name, strlen(files[i].name) + 1);
        buf_append(&tree, blobs[i].bytes, sizeof(blobs[i].bytes));
    }
    struct object_id id = write_object(writer, "tree", tree.data, tree.length);
    buf_printf(&commit, "tree %s\n", id.hex);
    if (parent)
        buf_printf(&commit, "parent %s\n", parent->hex);
    buf_printf(&commit, "author " SIGNATURE "\ncommitter " SIGNATURE "\n\n%s\n", subjects[version]);
    id = write_object(writer, "commit", commit.data, commit.length);
    buf_free(&tree);
    buf_free(&commit);
    return id;
}

/* Version 2 of gitformat-index(5). With no stat data, git compares the contents. */
static void write_index(struct writer *writer, const struct object_id *blobs)
{
    struct buf index = BUF_INIT(OBJECT_LIMIT);
    const uint32_t header[] = {htonl(2), htonl(COUNT_OF(files))};
    const uint32_t stat_data[10] = {[6] = htonl(0100644)};
    unsigned char checksum[SHA_DIGEST_LENGTH];

    buf_append_text(&index, "DIRC");
    buf_append(&index, header, sizeof(header));
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        size_t start = index.length;
        uint16_t name_length = htons((uint16_t)strlen(files[i].name));
        buf_append(&index, stat_data, sizeof(stat_data));
        buf_append(&index, blobs[i].bytes, sizeof(blobs[i].bytes));
        buf_append(&index, &name_length, sizeof(name_length));
        buf_append_text(&index, files[i].name);
        do {
            buf_append_char(&index, '\0');
        } while ((index.length - start) % 8 != 0);
    }
    SHA1((unsigned char *)index.data, index.length, checksum);
    buf_append(&index, checksum, sizeof(checksum));
    write_bytes(writer, GIT, "index", index.data, index.length);
    buf_free(&index);
}

bool lab_restore_workspace(struct lab *lab, struct error *error)
{
    struct writer writer = {lab, error, true};
    struct object_id blobs[COUNT_OF(files)];

    lab_remove(lab, GIT);
    lab_remove(lab, ORIGIN);
    struct object_id first = write_commit(&writer, FIRST_COMMIT, NULL, blobs);
    struct object_id side = write_commit(&writer, SIDE_COMMIT, &first, blobs);
    struct object_id second = write_commit(&writer, SECOND_COMMIT, &first, blobs);
    write_index(&writer, blobs);
    write_text(&writer, GIT, "HEAD", "ref: refs/heads/main\n");
    write_text(&writer, GIT, "refs/heads/main", second.hex);
    write_text(&writer, GIT, "refs/heads/example", side.hex);
    write_text(&writer, GIT, "refs/remotes/origin/main", second.hex);
    write_text(&writer, GIT, "config",
               "[core]\n\trepositoryformatversion = 0\n"
               "[user]\n\tname = Lab\n\temail = lab@example.invalid\n"
               "[remote \"origin\"]\n\turl = " ORIGIN "\n"
               "\tfetch = +refs/heads/*:refs/remotes/origin/*\n"
               "[branch \"main\"]\n\tremote = origin\n\tmerge = refs/heads/main\n");
    write_text(&writer, ORIGIN, "HEAD", "ref: refs/heads/main\n");
    write_text(&writer, ORIGIN, "config", "[core]\n\tbare = true\n");
    write_text(&writer, ORIGIN, "objects/info/alternates", GIT "/objects\n");
    write_text(&writer, ORIGIN, "refs/heads/main", second.hex);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_text(&writer, LAB_WORKSPACE, files[i].name, content_of(i, WORK_TREE));
    return writer.ok;
}
