/* The conditions that a user puts on attributed records. A repeated field means either value;
 * different fields must all match. */
#pragma once

#include "event/redact/redact.h"
#include "query/attribution/aliases.h"
#include "query/runs/action.h"
#include "store/selection.h"

enum relation {
    RELATION_IS,
    RELATION_IS_NOT,
    RELATION_BELOW,
    RELATION_AT_MOST,
    RELATION_ABOVE,
    RELATION_AT_LEAST,
};

typedef struct filter Filter;

/* Matches every record, `log.*` kinds included. */
struct filter *filter_new(void);
void filter_free(struct filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

/* Conditions on the principal that are added later match by any of its names. Borrows them. */
void filter_set_aliases(struct filter *filter, const struct aliases *aliases);

/* Adds FIELD=PATTERN, in which `*` is a wildcard and `\*` is not. The pattern is normalised as the
 * log's strings were, and an empty one matches where the field is absent. A principal that is a
 * mail address matches in any letter case. FIELD may be attrs.NAME. An unknown field or an
 * impossible value is ERROR_USAGE. */
MUST_CHECK bool filter_add(struct filter *filter, struct redactor *redactor, const char *field,
                           const char *pattern, GError **error);

/* Adds FIELD!=PATTERN, which holds wherever filter_add() would not match. Each must hold. */
MUST_CHECK bool filter_exclude(struct filter *filter, struct redactor *redactor, const char *field,
                               const char *pattern, GError **error);

/* Adds a comparison, RELATION_BELOW or a later one, on a number, a time or an entry of attrs. Each
 * must hold, and none does where there is no number. */
void filter_compare(struct filter *filter, enum field_id id, const char *attr,
                    enum relation relation, int64_t bound);

/* Leaves out the records before an index, in place of any earlier such call. */
void filter_start_at(struct filter *filter, uint64_t index);

/* Adds a string that is already in its stored form, and has no wildcards. */
void filter_add_exact(struct filter *filter, enum field_id id, const char *text);

/* A condition on a whole record, which only filter_matches() checks. */
struct filter_test {
    field_set fields; /* that it looks at */
    bool (*holds)(const struct event *record, void *context);
    void *context;
    GDestroyNotify free_context;
};

/* A filter has at most one, and frees its context. */
void filter_set_test(struct filter *filter, struct filter_test test);

bool filter_matches(const struct filter *filter, const struct event *record);

/* Checks only the conditions on the `applied` fields, and not the period. */
bool filter_matches_on(const struct filter *filter, const struct event *record, field_set applied);

/* Whether the action has an event in the period and meets each condition. ACTION_VALUE_FIELDS are
 * checked on the joined action; for other fields, any one of its events may match. */
bool filter_matches_action(const struct filter *filter, const struct action *action);

/* Matches where the field is absent, besides any value that was added. */
void filter_add_absent(struct filter *filter, enum field_id id);

/* Narrows the filter to the records that have the field. */
void filter_require_present(struct filter *filter, enum field_id id);

/* Narrows the filter to some values of an enum field: bit n for value n. */
void filter_require(struct filter *filter, enum field_id id, uint64_t choices);

/* Moves the conditions on a field into a new filter, which the caller frees. */
struct filter *filter_split_off(struct filter *filter, enum field_id id);

/* On `time`, half-open. */
struct period {
    int64_t since, until;
};

#define ALL_TIME ((struct period){ INT64_MIN, INT64_MAX })

static inline bool period_has(struct period period, int64_t time)
{
    return time >= period.since && time < period.until;
}

void filter_set_period(struct filter *filter, struct period period);
struct period filter_period(const struct filter *filter);

/* The fields that the filter looks at; none if it matches everything. */
field_set filter_fields(const struct filter *filter);

/* Whether some condition names values that the field must have. */
bool filter_asks_for(const struct filter *filter, enum field_id id);

/* The set of strings that a TYPE_TEXT field must be in, or NULL if others can match too. */
GHashTable *filter_exact_texts(const struct filter *filter, enum field_id id);

/* Narrows a selection by the conditions on enums, times and indexes. Matches stay selected. */
void filter_narrow(const struct filter *filter, struct selection *selection);

/* Reads a field's name or attrs.NAME. `attr` then points at NAME, and is otherwise NULL. */
MUST_CHECK bool field_path_parse(const char *path, enum field_id *id, const char **attr,
                                 GError **error);
