/* Which stored records a scan visits. Its conditions are on stored values, before any
 * attribution. */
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
    bool endings[CLAUSE_ENDINGS]; /* a prefilter on length and last bytes, to avoid most hashing */
};

/* A group of records that are equal in every field that the visitor needs. */
struct row_group {
    uint64_t count;
    uint64_t last; /* the index of the last one */
};

struct selection {
    uint64_t first, end;  /* indexes, half-open */
    int64_t since, until; /* on `time`, half-open */
    field_set fields;     /* to fill in; fewer is faster. `index` is always filled */
    GPtrArray *clauses;   /* all must hold */

    /* The remaining members are hints. They only save time, and a scan may ignore them. */
    field_set lacking; /* the visitor has no use for a record with any of these */
    struct {
        field_set fields; /* these of the selected fields can be left out */
        field_set given;  /* in a record that has all of these */
        field_set unless; /* and none of these */
    } optional;
    /* If not NULL, a scan may visit only the first of a group of equal records. A scan that does so
     * describes the group here before each visit. */
    struct row_group *group;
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

/* The record and its strings are valid only during the call. The visitor may change the record, and
 * may start other scans. */
typedef enum visit record_visitor(struct event *record, void *context, GError **error);

/* As snapshot_scan(), on any `log`. */
typedef bool log_scanner(void *log, const struct selection *selection, record_visitor *visit,
                         void *context, GError **error);
