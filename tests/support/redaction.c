#include "tests/support/redaction.h"

#include "tests/support/unit.h"

void expect_clean(struct redactor *redactor, enum field_id id, const char *text,
                  const char *expected)
{
    g_autofree char *clean = redactor_clean(redactor, id, text);
    g_autoptr(GRegex) marker = g_regex_new("\\[redacted:[0-9a-f]{8}:[0-9a-f]{16}]", 0, 0, NULL);
    g_autofree char *shown = g_regex_replace_literal(marker, clean, -1, 0, "#", 0, NULL);
    assert_string_equal(shown, expected);
}
