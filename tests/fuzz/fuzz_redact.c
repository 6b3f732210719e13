/* Any bytes, as a URL or as prose, become bounded UTF-8 that a second redaction leaves alone. And
 * whatever comes before or after a key, it is not stored. */
#include "base/text.h"
#include "event/redact/secret_names.h"
#include "event/redact/secrets.h"
#include "tests/fuzz/fuzz.h"

#define KEY_BODY "q7w2zq7w2zq7w2zq7w2zq7w2zq7w2zq7w2zq"

static char *check(enum field_id id, const char *text, size_t size)
{
    const struct value clean = redactor_apply(fuzz_redactor(), id, text, size);
    g_assert_cmpuint(clean.size, <=, TEXT_MAX_BYTES);
    g_assert_true(g_utf8_validate_len(clean.text, clean.size, NULL));
    char *once = g_strndup(clean.text, clean.size);
    g_autofree char *twice = redactor_clean(fuzz_redactor(), id, once);
    g_assert_cmpstr(once, ==, twice);
    return once;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    g_free(check(FIELD_RESOURCE, text, size));
    g_free(check(FIELD_OPERATION, text, size));

    const struct bytes left = { data, size / 2 };
    const struct bytes right = { data + left.size, size - left.size };
    g_autoptr(GString) glued = g_string_new_len(text, (gssize)left.size);
    put_bytes(g_string_append(glued, " ghp_" KEY_BODY " "), right.at, right.size);
    g_autofree char *clean = check(FIELD_OPERATION, glued->str, glued->len);
    g_assert_true(!strstr(clean, KEY_BODY) || text_find((struct bytes){ data, size }, KEY_BODY));

    (void)attr_is_secret(left, right);
    g_free(secrets_conceal_keys(glued->str));
    return 0;
}
