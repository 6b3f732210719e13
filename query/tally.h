/* Counts records by the values of some of their fields. A list counts as one value. */
#pragma once

#include "query/history.h"

struct tally_column {
    char *name;
    enum field_id id;
    const char *attr; /* the entry of attrs, or NULL */
};

typedef struct tally Tally;

/* `names` are fields or attrs.NAME, separated by commas. A wrong one is ERROR_USAGE. */
MUST_CHECK struct tally *tally_new(const char *names, GError **error);
void tally_free(struct tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

const struct tally_column *tally_columns(const struct tally *tally, size_t *count);

/* Counts the matching records. Groups are then in order: the largest first, ties as first seen. */
MUST_CHECK bool tally_scan(struct tally *tally, struct history *history,
                           const struct filter *filter, GError **error);

size_t tally_groups(const struct tally *tally);
uint64_t tally_count(const struct tally *tally, size_t group);

/* False if the group's records lack the field. An entry of attrs is a text. */
bool tally_value(const struct tally *tally, size_t group, size_t column, struct value *value);
