#include "targets/gateway/audit/audit.h"

#include "common/clock.h"
#include "common/encoding.h"
#include "common/file.h"
#include "common/json.h"
#include "targets/gateway/audit/chain.h"
#include "targets/gateway/output/scrub.h"
#include "targets/gateway/tenant/account.h"
#include "targets/gateway/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_VALUE = 16384,
    MAX_TEXT = 1024,
    MAX_BATCH = 256 << 20,
    REFUSALS_PER_SECOND = 10
};

struct audit {
    struct gateway *gateway;
    int fd;
    off_t size; /* of the whole records in the file */
    bool failing;
    struct chain chain;
    struct chain_head written;
    struct buf batch;
    size_t record_start;
    char time[TIMESTAMP_SIZE]; /* of the batch */
    struct event *flush;
    struct waiters waiters;
    struct bucket refusals, retries;
    int64_t unlogged;
};

/* A failed write can leave records of calls that were then refused. */
static bool drop_leftovers(const struct audit *audit)
{
    return ftruncate(audit->fd, audit->size) == 0;
}

static bool write_batch(struct audit *audit)
{
    errno = ENOBUFS;
    if (audit->batch.overflowed || (audit->failing && !drop_leftovers(audit)))
        return false;
    return fd_write_all(audit->fd, audit->batch.data, audit->batch.length) &&
           (!audit->gateway->config->audit.sync || fdatasync(audit->fd) == 0);
}

static void flush(evutil_socket_t unused, short what, void *context)
{
    struct audit *audit = context;

    (void)unused, (void)what;
    if (audit->batch.length == 0)
        return;

    bool ok = write_batch(audit);

    if (ok) {
        audit->size += (off_t)audit->batch.length;
        audit->written = audit->chain.head;
    } else {
        if (!audit->failing)
            gateway_log(audit->gateway, "%s: %s; calls are refused until it can be written",
                        audit->gateway->config->audit.file, strerror(errno));
        drop_leftovers(audit);
        audit->chain.head = audit->written;
        audit->gateway->metrics.audit_failures++;
    }
    audit->failing = !ok;
    if (audit->batch.capacity > MIB)
        buf_free(&audit->batch);
    buf_reset(&audit->batch);
    waiters_wake(&audit->waiters, ok ? NULL : "the audit log cannot be written");
}

static void begin_member(struct audit *audit, const char *key)
{
    buf_append(&audit->batch, ",\"", 2);
    buf_append_text(&audit->batch, key);
    buf_append(&audit->batch, "\":", 2);
}

uint64_t audit_begin(struct audit *audit, const char *event)
{
    uint64_t sequence = audit->chain.head.sequence + 1;

    if (audit->batch.length == 0) {
        clock_timestamp(audit->time);
        event_active(audit->flush, 0, 0);
    }
    audit->record_start = audit->batch.length;
    buf_append_text(&audit->batch, CHAIN_RECORD_START);
    wire_write_integer(&audit->batch, (long long)sequence);
    audit_text(audit, "time", audit->time);
    audit_text(audit, "event", event);
    return sequence;
}

void audit_text(struct audit *audit, const char *key, const char *text)
{
    if (!text)
        return;
    begin_member(audit, key);
    wire_write_string(&audit->batch, text, strnlen(text, MAX_TEXT), WIRE_ASCII);
}

void audit_number(struct audit *audit, const char *key, int64_t number)
{
    begin_member(audit, key);
    wire_write_integer(&audit->batch, number);
}

/* Replaces the value that was written from `start` with its length, digest and beginning. */
static void abridge(struct buf *batch, size_t start)
{
    size_t length = batch->length - start;
    char *beginning = xstrndup(batch->data + start, MAX_TEXT);
    char digest[SHA256_HEX_SIZE];

    sha256_hex(batch->data + start, length, digest);
    buf_truncate(batch, start);
    buf_printf(batch, "{\"cutFromBytes\":%zu,\"sha256\":\"%s\",\"start\":", length, digest);
    wire_write_string(batch, beginning, strlen(beginning), WIRE_ASCII);
    buf_append_char(batch, '}');
    free(beginning);
}

void audit_value(struct audit *audit, const char *key, const json_t *value, const char *token)
{
    if (!value)
        return;
    begin_member(audit, key);

    json_t *clean = scrub_log(audit->gateway->redactor, token, value);
    size_t start = audit->batch.length;

    wire_write(&audit->batch, clean, WIRE_ASCII);
    if (audit->batch.length - start > MAX_VALUE)
        abridge(&audit->batch, start);
    json_decref(clean);
}

void audit_end(struct audit *audit, struct waiter *waiter)
{
    chain_seal(&audit->chain, &audit->batch, audit->record_start);
    if (waiter)
        waiters_add(&audit->waiters, waiter);
}

void audit_refusal(struct audit *audit, const char *user, int status, const char *cause)
{
    audit->gateway->metrics.refused++;
    if (!bucket_take(&audit->refusals, REFUSALS_PER_SECOND, clock_ms())) {
        audit->unlogged++;
        return;
    }

    json_t *reason = json_text(cause);

    audit_begin(audit, "refused");
    audit_text(audit, "user", user);
    audit_number(audit, "status", status);
    audit_value(audit, "reason", reason, NULL);
    if (audit->unlogged > 0)
        audit_number(audit, "unlogged", audit->unlogged);
    audit->unlogged = 0;
    audit_end(audit, NULL);
    json_decref(reason);
}

static int open_locked(const char *path, off_t *size, struct error *error)
{
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0) {
        error_set_errno(error, "%s", path);
    } else if (!S_ISREG(status.st_mode)) {
        error_set(error, "%s: the audit log must be a regular file", path);
    } else if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        error_set(error, "%s: a gateway is writing this audit log", path);
    } else {
        *size = status.st_size;
        return fd;
    }
    fd_close(&fd);
    return -1;
}

static size_t line_start(const char *text, size_t end)
{
    const char *newline = memrchr(text, '\n', end);

    return newline ? (size_t)(newline - text) + 1 : 0;
}

/* Takes up the chain from the last whole record, and drops one that a kill cut short. */
static bool resume(struct audit *audit, size_t *torn, struct error *error)
{
    size_t length = audit->size < CHAIN_MAX_LINE ? (size_t)audit->size : CHAIN_MAX_LINE;
    char *tail = xmalloc(length + 1);
    bool ok = false;

    if (pread(audit->fd, tail, length, audit->size - (off_t)length) != (ssize_t)length) {
        error_set_errno(error, "cannot be read");
        goto out;
    }

    size_t end = line_start(tail, length);
    size_t start = end > 0 ? line_start(tail, end - 1) : 0;

    *torn = length - end;
    if (*torn == CHAIN_MAX_LINE || !chain_is_torn_record(tail + end, *torn) ||
        (end > 0 && !chain_read_head(&audit->chain.head, tail + start, end - 1 - start, NULL))) {
        error_set(error, "does not end with a record of an audit log; move it away");
        goto out;
    }
    audit->written = audit->chain.head;
    audit->size -= (off_t)*torn;
    ok = *torn == 0 || ftruncate(audit->fd, audit->size) == 0 ||
         fail_errno(error, "cannot be mended");
out:
    free(tail);
    return ok;
}

static bool mark_start(struct audit *audit, size_t torn)
{
    audit_begin(audit, "start");
    audit_text(audit, "version", ASSAY_VERSION);
    audit_text(audit, "previous", audit->chain.head.hash);
    if (torn > 0)
        audit_number(audit, "tornBytes", (int64_t)torn);
    audit_end(audit, NULL);
    flush(-1, 0, audit);
    return !audit->failing;
}

struct audit *audit_open(struct gateway *gateway, struct error *error)
{
    const struct audit_config *config = &gateway->config->audit;
    struct audit *audit = xmalloc(sizeof(*audit));
    size_t torn = 0;

    *audit = (struct audit){.gateway = gateway,
                            .fd = -1,
                            .batch = BUF_INIT(MAX_BATCH),
                            .flush = event_new(gateway->base, -1, 0, flush, audit)};
    if (chain_init(&audit->chain, config->key_file, error) &&
        (audit->fd = open_locked(config->file, &audit->size, error)) >= 0 &&
        (resume(audit, &torn, error) || fail_within(error, "%s", config->file)) &&
        (mark_start(audit, torn) || fail(error, "%s: cannot be written", config->file)))
        return audit;
    audit_close(audit);
    return NULL;
}

void audit_reopen(struct audit *audit)
{
    struct error error = {"a file is already there"};
    off_t size = 0;
    int fd = open_locked(audit->gateway->config->audit.file, &size, &error);

    if (fd < 0 || size > 0) {
        gateway_log(audit->gateway, "the audit log stays as it is: %s", error.text);
        fd_close(&fd);
        return;
    }
    audit_flush(audit);
    close(audit->fd);
    audit->fd = fd;
    audit->size = 0;
    mark_start(audit, 0);
}

bool audit_healthy(const struct audit *audit)
{
    return !audit->failing;
}

void audit_tick(struct audit *audit)
{
    if (!audit->failing || !bucket_take(&audit->retries, 1, clock_ms()))
        return;
    audit_begin(audit, "recovered");
    audit_end(audit, NULL);
}

void audit_flush(struct audit *audit)
{
    while (audit->batch.length > 0)
        flush(-1, 0, audit);
}

void audit_close(struct audit *audit)
{
    if (!audit)
        return;
    audit_flush(audit);
    fd_close(&audit->fd);
    event_free(audit->flush);
    chain_free(&audit->chain);
    buf_free(&audit->batch);
    free(audit);
}
