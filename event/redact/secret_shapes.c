/* Searches for the keywords of shape_table.c in one pass, and tries a pattern only where its
 * keyword stands. */
#include "event/redact/secret_scan.h"
#include "event/redact/shape_table.h"

enum {
    MAX_SHAPES = 512,
    REACH_BACK = 64, /* how far before a keyword inside it a secret may start */
};

/* Chains of shapes by the first two bytes of their keyword. An entry is an index plus 1. */
static uint16_t first_shape[BYTE_PAIR_BUCKETS];
static uint16_t next_shape[MAX_SHAPES];

__attribute__((constructor)) static void index_shapes(void)
{
    g_assert(shape_count <= MAX_SHAPES);
    for (size_t i = shape_count; i-- > 0;) {
        uint16_t *first = &first_shape[byte_pair_bucket(shapes[i].keyword)];
        next_shape[i] = *first;
        *first = (uint16_t)(i + 1);
    }
}

/* Logs often lose the ESC before one. */
static bool follows_colour_code(const struct scan *scan, size_t at)
{
    if (!char_in(scan_at(scan, at - 1), "mK"))
        return false;
    size_t start = at - 1;
    while (at - start < REACH_BACK && char_in(scan_at(scan, start - 1), "0123456789;"))
        start--;
    return scan_at(scan, start - 1) == '[';
}

static bool starts_word(const struct scan *scan, size_t at)
{
    return !g_ascii_isalnum(scan_at(scan, at - 1)) || follows_colour_code(scan, at);
}

static bool has_keyword(const struct scan *scan, size_t at, const struct shape *shape)
{
    if (shape->place == SHAPE_PHRASE)
        return scan_has(scan, at, shape->keyword) && starts_word(scan, at);
    for (size_t i = 0; shape->keyword[i]; i++)
        if (scan_at(scan, at + i) != shape->keyword[i])
            return false;
    return shape->place != SHAPE_WORD_START || starts_word(scan, at);
}

/* Tries the start of each word that is joined to the keyword. */
static bool match_around(struct scan *scan, size_t at, const char *pattern, struct range *match)
{
    for (size_t start = at; at - start < REACH_BACK; start--) {
        if (starts_word(scan, start) && scan_spend(scan, start, 1) &&
            scan_match(scan, pattern, start, match) && match->end >= at)
            return true;
        if (!is_name_char(scan_at(scan, start - 1)) && scan_at(scan, start - 1) != '~')
            break;
    }
    return false;
}

static void try_shape(struct scan *scan, size_t at, const struct shape *shape)
{
    const size_t rest = at + strlen(shape->keyword);
    struct range match;
    if (shape->place == SHAPE_INSIDE) {
        if (match_around(scan, at, shape->pattern, &match))
            scan_add(scan, match.start, match.end, RANGE_SECRET);
    } else if (scan_match(scan, shape->pattern, rest, &match)) {
        scan_add(scan, match.start == rest ? at : match.start, match.end, RANGE_SECRET);
    }
}

void find_shapes(struct scan *scan)
{
    for (size_t at = 0; at + 2 < scan->size; at++)
        for (size_t i = first_shape[byte_pair_bucket(scan->text + at)]; i > 0;
             i = next_shape[i - 1])
            if (has_keyword(scan, at, &shapes[i - 1]))
                try_shape(scan, at, &shapes[i - 1]);
}
