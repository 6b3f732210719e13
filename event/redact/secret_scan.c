#include "event/redact/secret_scan.h"

struct patterns {
    GHashTable *compiled; /* by the address of the pattern's text */
    pcre2_match_data *match;
};

static void free_code(void *code)
{
    pcre2_code_free(code);
}

struct patterns *patterns_new(void)
{
    struct patterns *patterns = g_new(struct patterns, 1);
    patterns->compiled = g_hash_table_new_full(NULL, NULL, NULL, free_code);
    patterns->match = pcre2_match_data_create(1, NULL);
    return patterns;
}

void patterns_free(struct patterns *patterns)
{
    g_hash_table_unref(patterns->compiled);
    pcre2_match_data_free(patterns->match);
    g_free(patterns);
}

static const pcre2_code *compiled(struct patterns *patterns, const char *pattern)
{
    pcre2_code *code = g_hash_table_lookup(patterns->compiled, pattern);
    if (code)
        return code;
    int cause = 0;
    PCRE2_SIZE offset = 0;
    /* Without the optimisation, a match does not first search far ahead for a required byte. */
    code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                         PCRE2_ANCHORED | PCRE2_NO_START_OPTIMIZE, &cause, &offset, NULL);
    if (!code)
        g_error("PCRE2 cannot compile %s: error %d at offset %zu", pattern, cause, offset);
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* without it, matching is only slower */
    g_hash_table_insert(patterns->compiled, (void *)pattern, code);
    return code;
}

void scan_add(struct scan *scan, size_t start, size_t end, enum range_kind kind)
{
    const struct range range = { start, end, kind };
    if (start < end)
        g_array_append_val(scan->found, range);
}

bool scan_spend(struct scan *scan, size_t at, size_t bytes)
{
    if (bytes < scan->budget) {
        scan->budget -= bytes;
        return true;
    }
    if (scan->budget > 0)
        scan_add(scan, at, scan->size, RANGE_SECRET);
    scan->budget = 0;
    return false;
}

bool scan_match(struct scan *scan, const char *pattern, size_t at, struct range *match)
{
    if (scan->budget == 0)
        return false;
    const int result = pcre2_match(compiled(scan->patterns, pattern), (PCRE2_SPTR)scan->text,
                                   scan->size, at, 0, scan->patterns->match, NULL);
    if (result == PCRE2_ERROR_NOMATCH)
        return false;
    if (result < 0)
        return scan_spend(scan, at, SIZE_MAX);
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(scan->patterns->match);
    *match = (struct range){ found[0], found[1], RANGE_SECRET };
    return scan_spend(scan, at, found[1] - at);
}
