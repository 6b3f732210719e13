/* Three lines: two patterns and a resource. Patterns that both match it must be said to overlap. */
#include "policy/pattern.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_utf8_make_valid(size ? (const char *)data : "", (gssize)size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 3);
    g_auto(Arena) arena = { 0 };
    struct location left, right;
    if (g_strv_length(lines) < 3 || !pattern_compile(lines[0], &arena, &left, NULL) ||
        !pattern_compile(lines[1], &arena, &right, NULL))
        return 0;
    g_autofree char *stored = redactor_clean(fuzz_redactor(), FIELD_RESOURCE, lines[2]);
    const struct location resource = location_of(stored);
    if (resource.host.text)
        pattern_admits_tunnel(&left, &resource);
    if (pattern_match(&left, &resource) == MATCH_YES &&
        pattern_match(&right, &resource) == MATCH_YES)
        g_assert_true(patterns_may_overlap(&left, &right));
    return 0;
}
