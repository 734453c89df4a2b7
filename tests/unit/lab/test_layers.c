#include "common/file.h"
#include "harness/launch/layers.h"
#include "tests/support/unit.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>
#include <unistd.h>

struct member {
    const char *name;
    const char *symlink;
    const char *hardlink;
};

static struct error error;
static struct layer_budget budget;
static char *root;

/* Tests work in a folder that holds root/ and, beside it, outside/kept. */
static int enter_folder(void **state)
{
    test_folder_setup(state);
    assert_true(chdir(*state) == 0 && mkdir("root", 0700) == 0 && mkdir("outside", 0700) == 0);
    assert_true(file_write("outside/kept", "kept", 0600, NULL));
    root = realpath("root", NULL);
    budget = LAYER_BUDGET;
    return 0;
}

static int leave_folder(void **state)
{
    struct strlist names = {0};
    struct stat status = {0};

    assert_true(file_list("outside", &names, NULL) && stat("outside/kept", &status) == 0);
    assert_true(names.count == 1 && status.st_nlink == 1 && status.st_size == 4);
    assert_int_equal(status.st_mode & 0777, 0600);
    strlist_free(&names);
    free(root);
    return chdir("/") || test_folder_teardown(state);
}

static bool apply(const struct member *members)
{
    struct archive *writer = archive_write_new();

    archive_write_set_format_pax_restricted(writer);
    archive_write_open_filename(writer, "layer.tar");
    for (; members->name; members++) {
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, members->name);
        archive_entry_set_mode(entry, members->symlink ? AE_IFLNK | 0777 : AE_IFREG | 04700);
        archive_entry_set_size(entry, 1);
        if (members->symlink)
            archive_entry_set_symlink(entry, members->symlink);
        if (members->hardlink)
            archive_entry_set_hardlink(entry, members->hardlink);
        archive_write_header(writer, entry);
        archive_write_data(writer, "x", 1);
        archive_entry_free(entry);
    }
    archive_write_free(writer);
    return layer_apply("layer.tar", root, &budget, &error);
}

#define APPLY(...) apply((const struct member[]){__VA_ARGS__, {0}})

static void later_layers_replace_and_remove(void **state)
{
    struct stat status = {0};

    assert_ok(APPLY({"a/old"}, {"./b/old"}, {"/c"}, {"d/inner"}, {"twin", .hardlink = "c"}), error);
    assert_ok(APPLY({"a/.wh.old"}, {"b/-new"}, {"b/.wh..wh..opq"}, {"d"}, {"é"}), error);
    assert_false(file_exists("root/a/old") || file_exists("root/b/old") ||
                 file_is_folder("root/d"));
    assert_true(file_exists("root/b/-new") && file_exists("root/twin") && file_exists("root/é"));
    assert_true(stat("root/c", &status) == 0 && (status.st_mode & 07777) == 0755);
}

static void nothing_reaches_outside(void **state)
{
    assert_ok(APPLY({"door", "../outside"}, {"peek", "../outside/kept"}), error);
    assert_false(APPLY({"../outside/new"}));
    assert_false(APPLY({"door/new"}));
    assert_false(APPLY({"door/kept"}));
    assert_false(APPLY({"twin", .hardlink = "../outside/kept"}));
    assert_false(APPLY({"twin", .hardlink = "door/kept"}));
    assert_ok(APPLY({"twin", .hardlink = "peek"}), error);
    assert_ok(APPLY({"door/.wh.kept"}, {"door/.wh..wh..opq"}, {".wh..."}, {"peek"}), error);
}

static void an_archive_that_is_broken_or_too_large_is_refused(void **state)
{
    budget.bytes = 1;
    assert_false(APPLY({"one"}, {"two"}));
    assert_contains(error.text, "more than");
    assert_false(layer_apply("outside/kept", root, &budget, &error));
    assert_contains(error.text, "not a whole tar archive");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(later_layers_replace_and_remove),
        IN_FOLDER(nothing_reaches_outside),
        IN_FOLDER(an_archive_that_is_broken_or_too_large_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
