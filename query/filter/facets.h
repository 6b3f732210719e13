/* The parts of a record that a user asks to see or to count by. */
#pragma once

#include "base/error.h"
#include "event/event.h"

/* A field, an entry of attrs, or the hour or day (in UTC) of `time`. */
struct facet {
    const char *name;
    enum field_id id;
    const char *attr; /* the entry of attrs, or NULL */
    int64_t width;    /* the length of an hour or a day in microseconds; else 0 */
};

struct facets {
    struct facet *at;
    size_t count;
    field_set fields;           /* that they are read from */
    const struct facet *bucket; /* the one with the smallest width, or NULL */
    char **names;               /* ending in NULL */
};

/* `names` are separated by commas. A wrong one is ERROR_USAGE. */
MUST_CHECK struct facets *facets_parse(const char *names, GError **error);
struct facets *facets_of_every_field(void);
void facets_free(struct facets *facets);

typedef struct facets Facets;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Facets, facets_free)

/* False if the record lacks it. An entry of attrs is a string, and an hour or day is its start. */
bool facet_value(const struct facet *facet, const struct event *record, struct value *value);
