/* assay-gateway pins: review and accept the definitions that are held back. */
#include "common/exit_code.h"
#include "common/file.h"
#include "common/jsondiff.h"
#include "common/options.h"
#include "common/text.h"
#include "targets/gateway/trust/settings.h"

#include <stdio.h>
#include <string.h>

/* Long enough that an upstream cannot find a second definition with the id under review. */
#define ID_LENGTH 32

static void print_warning(void *data, const char *pointer, json_t *string,
                          const struct poison_verdict *verdict)
{
    char *line =
        xasprintf("%s %s: %s", pointer, verdict->matches[0].title, verdict->matches[0].quote);
    char *printable = text_printable(line);

    (void)data;
    (void)string;
    printf("! %s\n", printable);
    free(printable);
    free(line);
}

static void print_diff(const struct trust *trust, const struct pin *held)
{
    struct pin accepted;
    struct buf diff = BUF_UNBOUNDED;
    json_t *content = pins_read_verified(&trust->pins, held->stem, &accepted);
    char *name = text_printable(held->name);

    json_diff(content ? accepted.definition : NULL, held->definition, &diff);
    printf("%.*s %s (%s)\n%s", ID_LENGTH, held->digest, name, content ? "changed" : "no valid pin",
           buf_text(&diff));
    poison_weigh_json(trust->screen.poison, (json_t *)held->definition,
                      &(struct poison_context){POISON_DEFINITION}, print_warning, NULL);
    putchar('\n');
    free(name);
    json_decref(content);
    buf_free(&diff);
}

/* Accepts the held definition with this id, or shows all of them if it is NULL. Counts those. */
static bool review(const struct trust *trust, const char *id, size_t *count, struct error *error)
{
    struct strlist files = {0};
    bool ok = file_list(trust->pins.folder, &files, error);

    for (size_t i = 0; ok && i < files.count; i++) {
        struct pin held;

        if (!text_ends_with(files.items[i], PIN_HELD))
            continue;
        *strrchr(files.items[i], '.') = '\0';

        json_t *content = pins_read(&trust->pins, files.items[i], PIN_HELD, &held);

        if (content && (!id || (strlen(id) >= ID_LENGTH && text_starts_with(held.digest, id)))) {
            (*count)++;
            if (id)
                ok = pins_accept(&trust->pins, &held, error);
            else
                print_diff(trust, &held);
        }
        json_decref(content);
    }
    strlist_free(&files);
    return ok;
}

static bool use_private_key(struct pins *pins, const char *path, struct error *error)
{
    EVP_PKEY *key = signature_read_key(path, true, error);
    bool ok = key && (EVP_PKEY_eq(key, pins->key) == 1 ||
                      fail(error, "%s is not the key that the config trusts", path));

    EVP_PKEY_free(pins->key);
    pins->key = key;
    return ok;
}

static bool accept_all(const struct trust *trust, char *const *ids, struct error *error)
{
    for (; *ids; ids++) {
        size_t count = 0;

        if (!review(trust, *ids, &count, error))
            return false;
        if (!count)
            return fail(error, "nothing is held with the id %s; it may have changed again", *ids);
        printf("Accepted %s\n", *ids);
    }
    return true;
}

static int run(const char *config_path, const char *key_path, char *const *ids)
{
    struct jsonfile config;
    struct error error;
    size_t held = 0;
    struct trust *trust =
        jsonfile_load(&config, config_path, &error) ? trust_open(&config, &error) : NULL;
    bool ok = trust && (trust->pins.folder || fail(&error, "%s has no trust.pins", config_path)) &&
              (!key_path || use_private_key(&trust->pins, key_path, &error)) &&
              (*ids ? accept_all(trust, ids, &error) : review(trust, NULL, &held, &error));

    if (!ok)
        complain("%s", error.text);
    else if (!*ids)
        puts(held ? "To accept one: assay-gateway pins accept --config FILE ID"
                  : "Nothing is held back.");
    trust_close(trust);
    jsonfile_free(&config);
    return !ok ? EXIT_USAGE : held ? EXIT_FINDINGS : EXIT_CLEAN;
}

int trust_command(int argc, char **argv)
{
    const char *config = NULL, *key = NULL;
    struct strlist words = {0};
    const struct option_spec options[] = {
        {"config", OPTION_TEXT, &config, "FILE", "The gateway's config"},
        {"key", OPTION_TEXT, &key, "FILE",
         "The private key, if the config has only the public one"},
        {0},
    };
    const struct command_line line = {
        "assay-gateway pins", "diff --config FILE\naccept --config FILE [--key FILE] ID...",
        "`diff` shows each definition that is held back, with an id, and exits with 1 if there is\n"
        "one. `accept` signs exactly that text; a running gateway serves it from its next list on.",
        options, &words};
    int code;

    if (options_parse(&line, argc, argv, &code)) {
        if (!words.count || !text_equal(words.items[0], words.count == 1 ? "diff" : "accept"))
            code = options_refuse(&line, "say `diff`, or `accept` and an id");
        else if (!config)
            code = options_refuse(&line, "--config is required");
        else
            code = run(config, key, words.items + 1);
    }
    strlist_free(&words);
    return code;
}
