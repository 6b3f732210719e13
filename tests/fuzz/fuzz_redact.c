/* Any bytes, as a URL or as prose, become bounded UTF-8 that a second redaction leaves alone. */
#include "tests/fuzz/fuzz.h"

static void check(enum field_id id, const char *text, size_t size)
{
    const struct value clean = redactor_apply(fuzz_redactor(), id, text, size);
    g_assert_cmpuint(clean.size, <=, TEXT_MAX_BYTES);
    g_assert_true(g_utf8_validate_len(clean.text, clean.size, NULL));
    g_autofree char *once = g_strndup(clean.text, clean.size);
    g_autofree char *twice = redactor_clean(fuzz_redactor(), id, once);
    g_assert_cmpstr(once, ==, twice);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check(FIELD_RESOURCE, (const char *)data, size);
    check(FIELD_OPERATION, (const char *)data, size);
    return 0;
}
