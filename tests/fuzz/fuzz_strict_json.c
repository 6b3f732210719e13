/* The strict check must accept just what jansson does, and lone surrogates. */
#include "base/json/json.h"
#include "base/json/json_strict.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t flags =
        JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
    /* jansson takes a NUL after a value for the end of the text. */
    g_autoptr(json_t) value =
        memchr(data, '\0', size) ? NULL : json_loadb((const char *)data, size, flags, NULL);
    const struct bytes text = { data, size };
    const bool is_strict = json_check_strict(text, NULL, NULL, NULL);
    const bool may_have_surrogate = memmem(data, size, "\\ud", 3) || memmem(data, size, "\\uD", 3);
    g_assert(is_strict == (value != NULL) || (is_strict && may_have_surrogate));
    if (is_strict)
        (void)json_keys_differ_by_case((struct node){ text });
    return 0;
}
