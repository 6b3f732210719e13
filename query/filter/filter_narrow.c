/* What a filter tells a scan beforehand: the fields to read, and the records to skip. */
#include "query/filter/filter_internal.h"

field_set filter_fields(const struct filter *filter)
{
    const bool timed = filter->period.since != INT64_MIN || filter->period.until != INT64_MAX;
    field_set set = filter->test.fields | (timed ? FIELD_BIT(FIELD_TIME) : 0);
    for (guint i = 0; i < filter->conditions->len; i++)
        set |= FIELD_BIT(condition_at(filter, i)->id);
    return set;
}

bool filter_asks_for(const struct filter *filter, enum field_id id)
{
    for (guint i = 0; i < filter->conditions->len; i++)
        if (condition_at(filter, i)->id == id && condition_at(filter, i)->relation == RELATION_IS)
            return true;
    return false;
}

static bool is_exact(const struct condition *condition)
{
    return condition->relation == RELATION_IS && !condition->absent &&
           condition->wildcards->len == 0;
}

/* Attribution takes no field away, so a record that is stored with it cannot match. */
static bool asks_only_for_absence(const struct condition *condition)
{
    return condition->relation == RELATION_IS && condition->absent &&
           fields[condition->id].type == TYPE_TEXT && condition->wildcards->len == 0 &&
           g_hash_table_size(condition->exact) == 0;
}

GHashTable *filter_exact_texts(const struct filter *filter, enum field_id id)
{
    for (guint i = 0; i < filter->conditions->len; i++) {
        const struct condition *condition = condition_at(filter, i);
        if (condition->id == id && fields[id].type == TYPE_TEXT && is_exact(condition))
            return condition->exact;
    }
    return NULL;
}

static void narrow_indexes(const struct condition *condition, struct selection *selection)
{
    uint64_t first = UINT64_MAX;
    uint64_t end = 0;
    GHashTableIter texts;
    g_hash_table_iter_init(&texts, condition->exact);
    for (gpointer text = NULL; g_hash_table_iter_next(&texts, &text, NULL);) {
        const uint64_t index = g_ascii_strtoull(text, NULL, 10);
        first = MIN(first, index);
        end = MAX(end, index + 1);
    }
    selection->first = MAX(selection->first, first);
    selection->end = MIN(selection->end, end);
}

static void narrow_choices(const struct condition *condition, struct selection *selection)
{
    struct clause *clause = selection_add_clause(selection);
    for (unsigned value = 1; value <= fields[condition->id].choice_count; value++)
        if ((condition->choices >> value) & 1)
            clause_add_choice(clause, condition->id, value);
}

/* The bound itself stays selected, whether or not it matches. */
static void narrow_to_bound(const struct condition *condition, struct selection *selection)
{
    const int64_t bound = condition->bound;
    const bool is_lower = order_fits(condition->relation, 1);
    if (condition->id == FIELD_TIME && is_lower)
        selection->since = MAX(selection->since, bound);
    else if (condition->id == FIELD_TIME)
        selection->until = MIN(selection->until, bound + 1);
    else if (condition->id == FIELD_INDEX && is_lower)
        selection->first = MAX(selection->first, (uint64_t)MAX(bound, 0));
    else if (condition->id == FIELD_INDEX)
        selection->end = MIN(selection->end, (uint64_t)MAX(bound, 0) + 1);
}

void filter_narrow(const struct filter *filter, struct selection *selection)
{
    selection->first = MAX(selection->first, filter->first_index);
    selection->since = MAX(selection->since, filter->period.since);
    selection->until = MIN(selection->until, filter->period.until);
    for (guint i = 0; i < filter->conditions->len; i++) {
        const struct condition *condition = condition_at(filter, i);
        if (asks_only_for_absence(condition))
            selection->lacking |= FIELD_BIT(condition->id);
        else if (is_exact(condition) && condition->id == FIELD_INDEX)
            narrow_indexes(condition, selection);
        else if (is_exact(condition) && fields[condition->id].type == TYPE_ENUM &&
                 condition->id != FIELD_TRACE_FAULT) /* which is never stored */
            narrow_choices(condition, selection);
        else if (condition->relation != RELATION_IS && condition->relation != RELATION_IS_NOT)
            narrow_to_bound(condition, selection);
    }
}
