/* A template that is accepted is accepted again in the form that the log keeps. */
#include "policy/template.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct secrets *secrets;
    if (!secrets)
        secrets = secrets_new(redactor_digester(fuzz_redactor()), NULL, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(Template) parsed = template_parse((const char *)data, size, secrets, &error);
    if (!parsed) {
        g_assert(error_is(error, ERROR_INPUT));
        return 0;
    }
    char *text = template_text(parsed);
    g_autoptr(Template) again = template_parse(text, strlen(text), secrets, &error);
    free(text);
    g_assert_no_error(error);
    g_assert_true(json_equal(parsed->document, again->document));
    return 0;
}
