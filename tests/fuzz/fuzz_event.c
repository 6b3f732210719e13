/* An event that is accepted is accepted again in its canonical form, and that form is the same. */
#include "event/canonical.h"
#include "event/decode.h"
#include "tests/fuzz/fuzz.h"

static bool canonicalise(struct bytes json, GString *out)
{
    g_autoptr(Decoder) decoder = decoder_new(fuzz_redactor());
    g_autoptr(GError) error = NULL;
    struct event event;
    if (!decoder_decode(decoder, (const char *)json.at, json.size, &event, &error)) {
        g_assert(error_is(error, ERROR_INPUT));
        return false;
    }
    canonical_append(out, &event);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) once = g_string_new(NULL);
    g_autoptr(GString) twice = g_string_new(NULL);
    if (canonicalise((struct bytes){ data, size }, once)) {
        g_assert_true(canonicalise(bytes_of(once), twice));
        g_assert_cmpstr(once->str, ==, twice->str);
    }
    return 0;
}
