/* What building a filter (filter.c), matching it (filter_match.c) and planning a scan by it
 * (filter_narrow.c) share. */
#pragma once

#include "event/timestamp.h"
#include "query/filter/filter.h"

#include <inttypes.h>

/* What one field may be. Numbers and times are compared as the strings that they print as. */
struct condition {
    enum field_id id;
    char *attr; /* the one entry of attrs that it is about, or NULL */
    enum relation relation;
    int64_t bound;    /* of a comparison */
    bool closed;      /* by filter_require(): further values make a condition of their own */
    bool absent;      /* matches where the field is absent */
    uint64_t choices; /* of an enum */
    GHashTable *exact;
    GPtrArray *wildcards;          /* of pieces */
    GPtrArray *mail_wildcards;     /* the same, folded, for a principal that is a mail address */
    const struct aliases *aliases; /* of a condition on the principal */
};

struct filter {
    GArray *conditions;
    struct period period;
    const struct aliases *aliases;
    uint64_t first_index;
    struct filter_test test; /* zeroed without one */
};

enum {
    NUMBER_TEXT_SIZE = TIMESTAMP_SIZE
};

static inline struct condition *condition_at(const struct filter *filter, guint position)
{
    return &g_array_index(filter->conditions, struct condition, position);
}

static inline const char *number_text(enum field_id id, int64_t number, char out[NUMBER_TEXT_SIZE])
{
    if (fields[id].type == TYPE_TIME)
        return timestamp_format(number, out);
    g_snprintf(out, NUMBER_TEXT_SIZE, "%" PRId64, number);
    return out;
}

/* `order` is as from strcmp(): how the value stands to the bound. */
static inline bool order_fits(enum relation relation, int order)
{
    if (order == 0)
        return relation == RELATION_AT_MOST || relation == RELATION_AT_LEAST;
    return (order < 0) == (relation == RELATION_BELOW || relation == RELATION_AT_MOST);
}
