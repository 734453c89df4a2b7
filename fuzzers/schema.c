/* The JSON Schema validator. The input is an array: a schema, then values.
 * Parser: common/schema/ */
#include "common/schema/schema.h"
#include "fuzzers/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *input = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    json_t *document = json_array_get(input, 0);
    struct error error;
    struct schema *schema = schema_compile(document, &error);
    /* With an $id of its own, "#" still means the inner schema. */
    json_t *inner = json_copy(document);
    json_t *negation = json_pack("{s:o?}", "not", inner);

    if (!json_object_get(inner, "$id"))
        json_object_set_new(inner, "$id", json_string("inner"));

    struct schema *opposite = schema_compile(negation, NULL);
    bool comparable = opposite && !json_object_get(document, "$schema");

    for (size_t i = 1; schema && i < json_array_size(input) && i <= 32; i++) {
        const json_t *value = json_array_get(input, i);

        if (schema_validate(schema, value, &error) && comparable)
            FUZZ_PROPERTY(!schema_validate(opposite, value, NULL), 20,
                          "a value fits both a schema and its negation");
    }
    schema_free(opposite);
    schema_free(schema);
    json_decref(negation);
    json_decref(input);
    return 0;
}
