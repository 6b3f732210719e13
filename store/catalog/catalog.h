/* The catalog: a SQLite file that finds the few records that explain the others. It is derived, so
 * it can be deleted, and it catches up by itself. It belongs to one thread. */
#pragma once

#include "store/catalog/counters.h"
#include "store/snapshot.h"

typedef struct catalog Catalog;

/* Answers as of the snapshot, which it borrows. Where the file is missing, stale, damaged or
 * another log's, it is brought up to date; where it cannot be written, that is done in memory. */
MUST_CHECK struct catalog *catalog_open(struct snapshot *snapshot, GError **error);
void catalog_close(struct catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_close)

enum catalog_section {
    CATALOG_STARTS,      /* task.start records by task, with CATALOG_FIELDS; none of the model's */
    CATALOG_CREDENTIALS, /* credential records by credential, with LEASE_FIELDS; likewise */
    CATALOG_ADMIN_RECORDS, /* whole log. records, by the name of their kind */
};

#define CATALOG_FIELDS                                                                            \
    (FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_COMPONENT) |                \
     FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PARENT_TASK) |             \
     FIELD_BIT(FIELD_TEMPLATE) | FIELD_BIT(FIELD_TEMPLATE_VERSION) | FIELD_BIT(FIELD_PRINCIPAL) | \
     FIELD_BIT(FIELD_ACTOR) | FIELD_BIT(FIELD_CREDENTIAL) | FIELD_BIT(FIELD_EXPIRES))

#define LEASE_FIELDS                                                                    \
    (FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_TENANT) |         \
     FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_PRINCIPAL) | FIELD_BIT(FIELD_CREDENTIAL) | \
     FIELD_BIT(FIELD_EXPIRES))

/* Visits the records shelved under a name, in log order. With a NULL name it visits the whole
 * shelf, by name and then in log order. */
MUST_CHECK bool catalog_find(struct catalog *catalog, enum catalog_section section,
                             const char *name, record_visitor *visit, void *context,
                             GError **error);

/* No start on the shelf has a field outside `*any`, so none need be looked up for it. */
MUST_CHECK bool catalog_start_fields(struct catalog *catalog, field_set *any, GError **error);

/* How much the log's records depend on their traces. Each includes the one before. */
enum trace_use {
    TRACES_UNUSED,    /* no record takes anything from its trace, or joins by it */
    TRACES_ATTRIBUTE, /* some may */
    TRACES_OF_SPANS,  /* some are spans, and may be read as another kind */
};

MUST_CHECK bool catalog_trace_use(struct catalog *catalog, enum trace_use *use, GError **error);

struct index_range {
    uint64_t first, end;
};

/* Appends ranges, in order, outside which every action has a principal. That spares reading every
 * trace to count the actions that have none. */
MUST_CHECK bool catalog_unsettled(struct catalog *catalog, GArray *ranges, GError **error);

/* Every source's `seq`, as of the snapshot. The caller frees the result. */
MUST_CHECK struct counters *catalog_counters(struct catalog *catalog, GError **error);
