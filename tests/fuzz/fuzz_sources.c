/* Every registered format, and the mapping's parser. An input's first line holds options and their
 * arguments between tabs, and the rest is read in every format. */
#include "base/text.h"
#include "collector/intake.h"
#include "collector/sources/mapping/mapping.h"
#include "tests/fuzz/fuzz.h"

static void drop_batch(struct batch *batch, void *context)
{
    (void)context;
    g_assert(batch_count(batch) > 0);
    batch_free(batch);
}

static void check_message(uint64_t line, const char *message, void *context)
{
    (void)context;
    g_assert(line > 0 && g_utf8_validate(message, -1, NULL));
}

static void read_as(const struct source_format *format, const struct mapping *mapping,
                    struct bytes input)
{
    static const struct intake_listener listener = {
        .batch_ready = drop_batch,
        .refused = check_message,
        .unknown_key = check_message,
    };
    g_autoptr(Intake) intake = intake_new(&(struct intake_options){
        .redactor = fuzz_redactor(),
        .format = format,
        .mapping = mapping_check(mapping, format, NULL) ? mapping : NULL,
        .max_bytes = 1 << 20,
        .listener = &listener,
    });
    const bool readable = intake_push(intake, input);
    intake_finish(intake);
    g_assert(readable || intake_fault(intake) != INTAKE_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = { data, size };
    const struct bytes line = text_take_until(&input, "\n");
    g_autofree char *argument = g_strndup(line.size ? (const char *)line.at : "", line.size);
    g_autoptr(Mapping) mapping = mapping_new();
    g_auto(GStrv) words = g_strsplit(argument, "\t", -1);
    for (char **word = words; word[0] && word[1]; word += 2)
        if (g_strv_contains(mapping_options, word[0]) &&
            !mapping_add(mapping, word[0], word[1], NULL))
            return 0;

    for (size_t i = 0; source_formats[i]; i++)
        read_as(source_formats[i], mapping, input);
    return 0;
}
