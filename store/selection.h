/* Which stored records a scan visits. It speaks of stored values, before any attribution. */
#pragma once

#include "event/event.h"

enum {
    CLAUSE_ENDINGS = 1024
};

/* Holds for a record in which any one of the listed fields has any one of its listed values. */
struct clause {
    field_set fields;
    field_set spelled_fields;       /* those of them that have `spellings` */
    uint64_t choices[FIELD_COUNT];  /* of an enum field: bit n for value n */
    GHashTable *texts[FIELD_COUNT]; /* of a text field: a set */
    GHashTable
        *spellings[FIELD_COUNT];  /* the folded form of each text that matches in any spelling */
    bool endings[CLAUSE_ENDINGS]; /* of those texts, which rule most others out unhashed */
};

/* Records that agree in the fields that are needed of them. */
struct row_group {
    uint64_t count;
    uint64_t last; /* index */
};

struct selection {
    uint64_t first, end;  /* indexes, half-open */
    int64_t since, until; /* on `time`, half-open */
    field_set fields;     /* to fill in; fewer is faster. `index` is always filled */
    GPtrArray *clauses;   /* all must hold */

    /* The rest only saves time, and a scan is free to ignore it. */
    field_set lacking; /* the visitor has no use for a record with any of these */
    struct {
        field_set fields; /* of those to fill in, are not needed */
        field_set given;  /* in a record that has all of these */
        field_set unless; /* and none of these */
    } spare;
    /* If set, the first of some lookalikes may be visited for all. A scan that heeds this describes
     * them here before each visit. */
    struct row_group *rows;
};

/* Selects every field of every record. */
void selection_init(struct selection *selection);
void selection_clear(struct selection *selection);

typedef struct selection Selection;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

/* Adds a clause that the selection owns. It holds for no record until it is given values. */
struct clause *selection_add_clause(struct selection *selection);

/* For TYPE_TEXT fields. The text is copied. */
void clause_add_text(struct clause *clause, enum field_id id, const char *text);

/* As clause_add_text(), and also for every text that folds alike (event/spelling.h). The index
 * helps only with `principal` and `resource`. */
void clause_add_spellings(struct clause *clause, enum field_id id, const char *text);

/* For TYPE_ENUM fields. */
void clause_add_choice(struct clause *clause, enum field_id id, unsigned value);

bool clause_accepts(const struct clause *clause, enum field_id id, struct value value);
bool selection_matches(const struct selection *selection, const struct event *record);

enum visit {
    VISIT_NEXT,
    VISIT_STOP, /* enough: the scan ends well */
    VISIT_FAIL, /* the visitor has set the error */
};

/* The record and its texts are lent for the call. The visitor may change the record, and may start
 * other scans. */
typedef enum visit record_visitor(struct event *record, void *context, GError **error);

/* As snapshot_scan(), on any `log`. */
typedef bool log_scanner(void *log, const struct selection *selection, record_visitor *visit,
                         void *context, GError **error);
