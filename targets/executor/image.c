#include "targets/executor/image.h"

#include "common/encoding.h"
#include "common/file.h"
#include "common/text.h"

#include <string.h>
#include <sys/stat.h>

#define MAX_FILE (512 * MIB)

static void pad(struct buf *archive)
{
    buf_append(archive, "\0\0\0", -archive->length % 4);
}

/* The kernel unpacks any number of cpio archives in a row, each in the "newc" format. */
static void append_member(struct buf *archive, const char *name, unsigned mode,
                          const struct buf *content)
{
    pad(archive);
    buf_printf(archive, "070701%08X%08X%016X%08X%08X%08zX%032X%08zX%08X", 0, mode, 0, 1, 0,
               content->length, 0, strlen(name) + 1, 0);
    buf_append(archive, name, strlen(name) + 1);
    pad(archive);
    buf_append(archive, buf_text(content), content->length);
}

static bool read_part(const char *folder, const char *name, struct buf *content,
                      struct buf *digests, struct error *error)
{
    char *path = xasprintf("%s/%s", folder, name);
    char digest[SHA256_HEX_SIZE];
    bool ok = file_read(path, content, error);

    sha256_hex(buf_text(content), content->length, digest);
    buf_printf(digests, "%s  %s\n", digest, name);
    free(path);
    return ok;
}

/* The digest is that of what `sha256sum kernel initrd` prints. */
static bool read_verified(struct image *image, const char *folder, struct error *error)
{
    struct buf digests = BUF_UNBOUNDED;
    char name[sizeof("sha256-") + SHA256_HEX_SIZE] = "sha256-";
    bool ok = read_part(folder, "kernel", &image->kernel, &digests, error) &&
              read_part(folder, "initrd", &image->initrd, &digests, error);

    sha256_hex(buf_text(&digests), digests.length, name + strlen(name));
    buf_free(&digests);
    return ok && (text_equal(file_name(folder), name) ||
                  fail(error, "the image %s does not match its digest: it holds %s", folder, name));
}

bool image_load(struct image *image, const char *folder, const char *agent, struct error *error)
{
    struct buf program = BUF_INIT(MAX_FILE);

    *image = (struct image){BUF_INIT(MAX_FILE), BUF_INIT(MAX_FILE)};

    bool ok = read_verified(image, folder, error) && file_read(agent, &program, error);

    append_member(&image->initrd, "init", S_IFREG | 0755, &program);
    append_member(&image->initrd, "TRAILER!!!", 0, &BUF_INIT(0));
    buf_free(&program);
    return ok && (!image->initrd.overflowed || fail(error, "the image %s is too large", folder));
}

void image_free(struct image *image)
{
    buf_free(&image->kernel);
    buf_free(&image->initrd);
}
