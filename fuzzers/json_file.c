/* JSON files as people save them.
 * Parser: common/jsonfile.c common/decode.c
 * Except: jsonfile_load jsonfile_save */
#include "common/jsonfile.h"
#include "fuzzers/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct field fields[] = {
        {"schema", FIELD_INTEGER, NULL, true, 1, 9},
        {"text", FIELD_TEXT},
        {"flag", FIELD_BOOLEAN},
        {"list", FIELD_TEXTS},
        {"map", FIELD_MAP},
        {"array", FIELD_ARRAY},
        {"object", FIELD_OBJECT},
        {0},
    };
    json_t *strict =
        json_loadb((const char *)data, size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    struct jsonfile file;
    struct error error;

    if (jsonfile_parse(&file, "input", (const char *)data, size, &error)) {
        FUZZ_PROPERTY(!strict || json_equal(strict, file.root), 436,
                      "allowing comments changes no value of plain JSON");
        FUZZ_PROPERTY(jsonfile_line(&file, "/list/1/x") <= (int)size + 1, 20,
                      "a place lies within the file");
        jsonfile_check_version(&file, 1, &error);
        jsonfile_read(&file, "", fields, &error);
        jsonfile_free(&file);
    }
    json_decref(strict);
    return 0;
}
