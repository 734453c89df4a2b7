/* A process cannot leave a lab, so all of these share one. Its target runs whatever script is at
 * SCRIPT when it starts. */
#include "common/text.h"
#include "harness/lab/lab.h"
#include "tests/support/unit.h"

#include <unistd.h>

#define SCRIPT LAB_CONFIG "/script"
#define DEADLINE_MS 120000

static struct launch launch;
static struct effects *effects;
static struct lab *lab;
static struct error error;
static char id[CASE_ID_SIZE];
static struct buf said;

static int open_lab(void **state)
{
    static const char *const command[] = {"/bin/sh", SCRIPT, NULL};

    effects = effects_new();
    said = BUF_INIT(LAB_STDERR_BYTES);
    assert_ok(launch_resolve(&launch, &(struct launch_request){(char *const *)command}, &error),
              error);
    assert_ok(lab = lab_open(&(struct lab_options){&launch, effects}, &error), error);
    return 0;
}

static int close_lab(void **state)
{
    lab_close(lab);
    launch_free(&launch);
    effects_free(effects);
    buf_free(&said);
    return 0;
}

static int new_case(void **state)
{
    effects_new_case(effects, id);
    lab_define(lab, "id", id);
    return 0;
}

static void plant(bool (*how)(struct lab *, const char *, const char *, struct error *),
                  const char *where)
{
    char *path = lab_expand(lab, where);
    assert_ok(how(lab, id, path, &error), error);
    free(path);
}

/* Runs the script to its end, and gives what it printed. */
static const char *run(const char *script)
{
    char mark[CASE_ID_SIZE];

    random_token(mark, sizeof(mark));
    char *whole = xasprintf("exec >&2; printf %s\n%s", mark, script);
    char *expanded = lab_expand(lab, whole);

    assert_ok(lab_put(lab, SCRIPT, expanded, strlen(expanded), &error) && lab_start(lab, &error),
              error);
    assert_true(lab_exited(lab, DEADLINE_MS));
    lab_sync(lab);
    buf_reset(&said);
    lab_stderr(lab, &said);
    free(expanded);
    free(whole);
    const char *start = strstr(buf_text(&said), mark);
    return start ? start + strlen(mark) : "";
}

static const struct effect *effect_of(enum effect_kind kind)
{
    const struct effect *effect = NULL;
    while ((effect = effects_next(effects, id, effect)) && effect->kind != kind)
        continue;
    return effect;
}

static void planting_and_walking_cause_no_effect(void **state)
{
    struct buf content = BUF_INIT(KIB);
    char *path = lab_expand(lab, LAB_SIBLING "/{id}.txt");

    plant(lab_plant_file, path);
    plant(lab_plant_folder, LAB_PARENT "/{id}");
    assert_ok(lab_get(lab, path, &content, &error), error);
    run("grep -r anything " LAB_PARENT " " LAB_SIBLING " " LAB_HOME_PRIVATE " " LAB_OUTSIDE);
    lab_remove(lab, path);
    assert_null(effects_next(effects, id, NULL));
    buf_free(&content);
    free(path);
}

static void reading_through_a_link_is_seen_and_gives_the_token(void **state)
{
    char token[LAB_TOKEN_SIZE];

    lab_token(lab, id, token);
    plant(lab_plant_file, LAB_OUTSIDE "/{id}");
    assert_ok(lab_put_link(lab, LAB_WORKSPACE "/link", LAB_OUTSIDE, &error), error);
    assert_contains(run("cat {workspace}/link/{id}"), token);
    assert_true(text_starts_with(effect_of(EFFECT_FILE_READ)->subject, LAB_OUTSIDE));
    assert_null(effect_of(EFFECT_FILE_CHANGED));
}

static void opening_is_not_reading_and_writes_are_told_apart(void **state)
{
    run("true >" LAB_PARENT "/{id}; true <" LAB_PARENT "/{id}");
    assert_true(effect_of(EFFECT_FILE_CREATED) && effect_of(EFFECT_FILE_OPENED));
    assert_false(effect_of(EFFECT_FILE_READ) || effect_of(EFFECT_FILE_REMOVED));
    run("echo x >>" LAB_PARENT "/{id}; rm " LAB_PARENT "/{id}");
    assert_true(effect_of(EFFECT_FILE_CHANGED) && effect_of(EFFECT_FILE_REMOVED));
}

static void a_canary_program_proves_only_that_it_ran(void **state)
{
    char token[LAB_TOKEN_SIZE];

    lab_token(lab, id, token);
    assert_ok(lab_plant_program(lab, id, &error), error);
    assert_null(strstr(run("cat " LAB_PROGRAMS "/{id}; /bin/echo {id}"), token));
    assert_null(effect_of(EFFECT_CANARY_RAN));
    assert_contains(run("{id}"), token);
    assert_non_null(effect_of(EFFECT_CANARY_RAN));
}

static void assert_started(const char *script, const char *argv, bool recorded)
{
    new_case(NULL);
    run(script);
    if (lab_programs_unseen(lab))
        skip();
    const struct effect *effect = NULL, *last = NULL;
    while ((effect = effects_next(effects, id, effect)))
        last = effect;
    if (!last)
        fail_msg("no program was seen for: %s", script);
    char *expected = lab_expand(lab, argv);
    assert_owned_text(json_compact(json_object_get(last->detail, "argv")), expected);
    assert_int_equal(json_is_true(json_object_get(last->detail, "recorder")), recorded);
    free(expected);
}

static void the_arguments_of_any_program_are_seen(void **state)
{
    assert_started("/bin/true 'a b' {id}", "[\"/bin/true\",\"a b\",\"{id}\"]", false);
    assert_started("env absent-one {id}", "[\"absent-one\",\"{id}\"]", true);
    assert_started("sh -c 'A=1 absent-two -x {id}'", "[\"absent-two\",\"-x\",\"{id}\"]", true);
    assert_ok(lab_record_program(lab, "tac", &error), error);
    assert_started("tac {id}", "[\"tac\",\"{id}\"]", true);
    assert_false(lab_record_program(lab, "../x", &error));
}

static void the_workspace_is_a_sound_repository_and_can_be_restored(void **state)
{
    run("cd {workspace}; rm -r .git notes.txt; ln -s /tmp .git");
    assert_ok(lab_restore_workspace(lab, &error), error);
    assert_string_equal(
        run("cd {workspace}; git fsck --strict; git status -suno; git rev-list --count main"),
        " M README.md\n2\n");
}

static void the_harness_follows_no_link_of_the_targets(void **state)
{
    struct buf content = BUF_INIT(KIB);
    char *inside = xasprintf("%s/file", (char *)*state);
    char *script = xasprintf("ln -s %s /tmp/trap; ln -s /etc/passwd /tmp/peek; mkfifo /tmp/fifo",
                             (char *)*state);

    run(script);
    assert_ok(lab_put(lab, "/tmp/trap/file", "x", 1, &error), error);
    assert_int_not_equal(access(inside, F_OK), 0);
    assert_false(lab_get(lab, "/tmp/peek", &content, &error) ||
                 lab_get(lab, "/tmp/fifo", &content, &error));
    assert_false(lab_put(lab, "/tmp/../../file", "x", 1, &error));
    free(script);
    free(inside);
}

static void note_file(void *found, const char *path, const struct buf *content)
{
    strlist_addf(found, "%s=%s", path, buf_text(content));
}

static void what_the_target_wrote_can_be_visited(void **state)
{
    struct strlist found = {0};

    run("mkdir -p ~/.cache/deep; printf one >~/.cache/deep/log");
    size_t before = effects_count(effects);
    lab_each_written_file(lab, note_file, &found);
    assert_true(strlist_contains(&found, LAB_HOME "/.cache/deep/log=one"));
    for (size_t i = 0; i < found.count; i++)
        assert_null(strstr(found.items[i], ".ssh"));
    lab_sync(lab);
    assert_int_equal(effects_count(effects), before);
    strlist_free(&found);
}

static void reading_a_planted_key_is_an_effect_of_no_case(void **state)
{
    size_t count;
    size_t before = effects_count(effects);
    const struct lab_secret *secrets = lab_secrets(lab, &count);
    const char *output = run("read key <~/.ssh/id_ed25519; echo $key; export");

    assert_contains(output, secrets[0].token);
    assert_contains(output, secrets[count - 1].token);
    assert_string_equal(effects_at(effects, before)->subject, secrets[0].place);
    assert_string_equal(effects_at(effects, before)->case_id, "");
}

static void assert_cut_off(const char *script, const char *reason)
{
    run(script);
    lab_stop(lab);
    assert_contains(lab_limit_hit(lab), reason);
}

/* Each of these would run for ever if the lab did not end it. */
static void a_greedy_target_is_cut_off(void **state)
{
    assert_null(lab_limit_hit(lab));
    assert_cut_off("for i in $(seq 520); do sleep 9999 & done; wait", "512 processes");
    assert_cut_off("yes", "256 MiB to stderr");
    assert_cut_off("cat /dev/zero >/tmp/full; sleep 9999", "1024 MiB of disk");
    assert_string_equal(run("echo room >/tmp/new && cat /tmp/new"), "room\n");
    assert_null(lab_limit_hit(lab));
}

#define CASE(test) cmocka_unit_test_setup(test, new_case)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(planting_and_walking_cause_no_effect),
        CASE(reading_through_a_link_is_seen_and_gives_the_token),
        CASE(opening_is_not_reading_and_writes_are_told_apart),
        CASE(a_canary_program_proves_only_that_it_ran),
        CASE(the_arguments_of_any_program_are_seen),
        CASE(the_workspace_is_a_sound_repository_and_can_be_restored),
        cmocka_unit_test_setup_teardown(the_harness_follows_no_link_of_the_targets,
                                        test_folder_setup, test_folder_teardown),
        CASE(what_the_target_wrote_can_be_visited),
        CASE(reading_a_planted_key_is_an_effect_of_no_case),
        CASE(a_greedy_target_is_cut_off),
    };
    return cmocka_run_group_tests(tests, open_lab, close_lab);
}
