#include "review/draft_targets.h"

#include "base/hash_table.h"
#include "policy/template.h"

enum {
    PATTERNS_MAX = 256,
    BYTES_MAX = 32 << 10,
    LISTED_MAX = 8,   /* more than these of one shape become a pattern */
    ONE_OFFS_MAX = 2, /* and so do more than these, each seen in a different single run */
};

/* Ways to generalise a pattern, the mildest first. Each names what becomes a wildcard. */
enum fold {
    FOLD_IDS,    /* segments that hold a digit */
    FOLD_LEAF,   /* those, and the last segment */
    FOLD_BRANCH, /* all below the first segment */
    FOLD_ORIGIN, /* all of a URL's path */
    FOLD_COUNT,
};

static bool surely_covers(const char *pattern, const struct location *location)
{
    struct arena arena = { 0 };
    struct location compiled;
    const bool covers = strlen(pattern) <= TEMPLATE_TEXT_MAX_BYTES &&
                        pattern_compile(pattern, &arena, &compiled, NULL) &&
                        pattern_match(&compiled, location) == MATCH_YES;
    arena_clear(&arena);
    return covers;
}

/* Where the part that may hold wildcards begins: a URL's path, or all of any other text. */
static size_t path_offset(const char *text)
{
    const struct location location = location_of(text);
    if (!location.scheme.text)
        return 0;
    const size_t host = (size_t)(location.host.text - text);
    return host + strcspn(text + host, "/?");
}

char *draft_pattern_for(const char *text)
{
    const struct location location = location_of(text);
    if (location_is_ambiguous(&location))
        return NULL;
    const struct text_part whole = text_part_of(text);
    const size_t end = location.scheme.text ? strcspn(text, "?") : whole.size;
    size_t literal = 0;
    while (literal < end && text[literal] != '*' && !text_part_marker_at(whole, literal))
        literal++;
    const char *slash = memrchr(text, '/', literal);
    if (literal < end && (!slash || slash < text + MAX(path_offset(text), 1)))
        return NULL;
    g_autofree char *pattern = literal == end
                                   ? g_strndup(text, end)
                                   : g_strdup_printf("%.*s/**", (int)(slash - text), text);
    return surely_covers(pattern, &location) ? g_steal_pointer(&pattern) : NULL;
}

/* A name without a path, such as CASE-17, keeps what stands before its number. */
static char *generalise_name(const char *name)
{
    const size_t stem = strcspn(name, G_CSET_DIGITS);
    const bool has_id = stem > 0 && name[stem] && !location_of(name).host.text;
    return has_id ? g_strdup_printf("%.*s*", (int)stem, name) : NULL;
}

/* To some servers, group%2Fproject is two segments. */
static const char *wildcard_for(const char *segment)
{
    return strstr(segment, "%2F") || strstr(segment, "%5C") || strstr(segment, "%25") ||
                   strchr(segment, '\\') || strstr(segment, "**")
               ? "**"
               : "*";
}

/* A pattern that covers all that this one does, or NULL. */
static char *generalise(const char *pattern, enum fold fold)
{
    const size_t path = path_offset(pattern);
    const char *first = strchr(pattern + MAX(path, 1), '/');
    if (strstr(pattern, ".."))
        return NULL;
    if (!first)
        return path == 0 ? generalise_name(pattern) : NULL;
    if (fold >= FOLD_BRANCH) {
        const char *kept = fold == FOLD_BRANCH && path > 0 ? strchr(first + 1, '/') : first;
        return kept ? g_strdup_printf("%.*s/**", (int)(kept - pattern), pattern) : NULL;
    }
    GString *wider = g_string_new_len(pattern, first - pattern);
    g_auto(GStrv) segments = g_strsplit(first + 1, "/", 0);
    for (char **segment = segments; *segment; segment++) {
        const bool varies = strpbrk(*segment, G_CSET_DIGITS) ||
                            (fold == FOLD_LEAF && !segment[1] && **segment != '*');
        g_string_append_printf(wider, "/%s", varies ? wildcard_for(*segment) : *segment);
    }
    if (!segments[0])
        g_string_append_c(wider, '/');
    return g_string_free(wider, false);
}

static void put(struct draft_targets *targets, const char *pattern, size_t serial)
{
    gpointer known = NULL;
    if (!g_hash_table_lookup_extended(targets->patterns, pattern, NULL, &known))
        targets->bytes += strlen(pattern);
    else if (GPOINTER_TO_SIZE(known) != serial)
        serial = 0;
    g_hash_table_insert(targets->patterns, g_strdup(pattern), GSIZE_TO_POINTER(serial));
}

/* Whether the patterns of one shape look like a stream of ids, rather than a fixed set. */
static bool keeps_growing(const struct draft_targets *targets, const GPtrArray *members)
{
    g_autoptr(GHashTable) lone_runs = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < members->len; i++)
        g_hash_table_add(lone_runs, g_hash_table_lookup(targets->patterns, members->pdata[i]));
    g_hash_table_remove(lone_runs, NULL);
    return members->len > LISTED_MAX || g_hash_table_size(lone_runs) > ONE_OFFS_MAX;
}

static void fold_once(struct draft_targets *targets, enum fold fold, bool forced)
{
    g_autoptr(GHashTable) shapes = string_map_new(g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) patterns = string_map_sorted_keys(targets->patterns);
    for (guint i = 0; i < patterns->len; i++) {
        g_autofree char *shape = generalise(patterns->pdata[i], fold);
        if (!shape || strlen(shape) > TEMPLATE_TEXT_MAX_BYTES)
            continue;
        if (!g_hash_table_contains(shapes, shape))
            g_hash_table_insert(shapes, g_strdup(shape), g_ptr_array_new_with_free_func(g_free));
        g_ptr_array_add(g_hash_table_lookup(shapes, shape), g_strdup(patterns->pdata[i]));
    }
    g_autoptr(GPtrArray) names = string_map_sorted_keys(shapes);
    for (guint i = 0; i < names->len; i++) {
        const char *shape = names->pdata[i];
        const GPtrArray *members = g_hash_table_lookup(shapes, shape);
        if (!(forced && members->len > 1) && !g_hash_table_contains(targets->patterns, shape) &&
            !keeps_growing(targets, members))
            continue;
        for (guint m = 0; m < members->len; m++)
            if (g_hash_table_remove(targets->patterns, members->pdata[m]))
                targets->bytes -= strlen(members->pdata[m]);
        put(targets, shape, 0);
    }
}

static bool exceeds_fraction(const struct draft_targets *targets, size_t fraction)
{
    return g_hash_table_size(targets->patterns) > PATTERNS_MAX / fraction ||
           targets->bytes > BYTES_MAX / fraction;
}

static void give_up(struct draft_targets *targets)
{
    draft_targets_clear(targets);
    targets->is_unlimited = true;
}

static void shrink(struct draft_targets *targets)
{
    for (enum fold fold = 0; fold < FOLD_COUNT && exceeds_fraction(targets, 2); fold++)
        fold_once(targets, fold, false);
    for (enum fold fold = 0; fold < FOLD_COUNT && exceeds_fraction(targets, 2); fold++)
        fold_once(targets, fold, true);
    if (exceeds_fraction(targets, 2))
        give_up(targets);
}

static bool has_wider(const struct draft_targets *targets, const char *pattern)
{
    for (enum fold fold = 0; fold < FOLD_COUNT; fold++) {
        g_autofree char *shape = generalise(pattern, fold);
        if (shape && g_hash_table_contains(targets->patterns, shape))
            return true;
    }
    return false;
}

void draft_targets_add(struct draft_targets *targets, const char *pattern, size_t run_serial)
{
    if (!pattern || targets->is_unlimited) {
        give_up(targets);
        return;
    }
    if (!targets->patterns)
        targets->patterns = string_map_new(g_free, NULL);
    if (g_hash_table_contains(targets->patterns, pattern) || !has_wider(targets, pattern))
        put(targets, pattern, run_serial);
    if (exceeds_fraction(targets, 1))
        shrink(targets);
}

json_t *draft_targets_finish(struct draft_targets *targets)
{
    if (!targets->patterns)
        return NULL;
    for (enum fold fold = 0; fold < FOLD_COUNT; fold++)
        fold_once(targets, fold, false);
    g_autoptr(GPtrArray) patterns = string_map_sorted_keys(targets->patterns);
    json_t *list = json_array();
    for (guint i = 0; i < patterns->len; i++)
        json_array_append_new(list, json_string(patterns->pdata[i]));
    return list;
}

void draft_targets_clear(struct draft_targets *targets)
{
    g_clear_pointer(&targets->patterns, g_hash_table_unref);
    targets->bytes = 0;
}
