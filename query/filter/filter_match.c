/* Whether a record or an action meets a filter. */
#include "base/order.h"
#include "event/spelling.h"
#include "query/filter/filter_internal.h"
#include "query/filter/wildcard.h"

#include <math.h>

static bool accepts(const struct condition *condition, const char *text)
{
    if (g_hash_table_contains(condition->exact, text))
        return true;
    const bool is_mail = condition->mail_wildcards->len > 0 && spelling_is_mail_address(text);
    const GPtrArray *wildcards = is_mail ? condition->mail_wildcards : condition->wildcards;
    for (guint i = 0; i < wildcards->len; i++)
        if (wildcard_matches(wildcards->pdata[i], text))
            return true;
    return false;
}

static bool accepts_any_name(const struct condition *condition, const char *text)
{
    const char *const *names = aliases_names(condition->aliases, text);
    for (; names && *names; names++)
        if (accepts(condition, *names))
            return true;
    return !names && accepts(condition, text);
}

static bool accepts_an_item(const struct condition *condition, const struct event *record)
{
    const bool has_names = fields[condition->id].type == TYPE_ATTRS;
    size_t position = 0;
    FOR_EACH_ITEM(item, record, condition->id) {
        const bool is_name = has_names && position++ % 2 == 0;
        if (!is_name && accepts(condition, item))
            return true;
    }
    return false;
}

static bool has_listed_value(const struct condition *condition, const struct event *record)
{
    const enum field_id id = condition->id;
    if (!event_has(record, id))
        return condition->absent;
    if (condition->attr) {
        const char *value = event_attr(record, condition->attr);
        return value ? accepts(condition, value) : condition->absent;
    }
    char digits[NUMBER_TEXT_SIZE];
    switch (fields[id].type) {
    case TYPE_ENUM:
        return (condition->choices >> event_number(record, id)) & 1;
    case TYPE_TEXT:
        return accepts_any_name(condition, event_text(record, id));
    case TYPE_TIME:
    case TYPE_INTEGER:
        return accepts(condition, number_text(id, event_number(record, id), digits));
    default:
        return accepts_an_item(condition, record);
    }
}

static bool is_within_bound(const struct condition *condition, const struct event *record)
{
    if (!condition->attr) {
        const int64_t number = event_number(record, condition->id);
        return event_has(record, condition->id) &&
               order_fits(condition->relation, COMPARE(number, condition->bound));
    }
    const char *text = event_attr(record, condition->attr);
    char *end = NULL;
    const double excess = text ? g_ascii_strtod(text, &end) - (double)condition->bound : NAN;
    return isfinite(excess) && end != text && *end == '\0' &&
           order_fits(condition->relation, COMPARE(excess, 0));
}

static bool holds(const struct condition *condition, const struct event *record)
{
    if (condition->relation == RELATION_IS)
        return has_listed_value(condition, record);
    if (condition->relation == RELATION_IS_NOT)
        return !has_listed_value(condition, record);
    return is_within_bound(condition, record);
}

static bool in_period(const struct filter *filter, const struct event *record)
{
    return period_has(filter->period, event_time(record));
}

bool filter_matches_on(const struct filter *filter, const struct event *record, field_set applied)
{
    for (guint i = 0; i < filter->conditions->len; i++) {
        const struct condition *condition = condition_at(filter, i);
        if ((applied & FIELD_BIT(condition->id)) && !holds(condition, record))
            return false;
    }
    return true;
}

bool filter_matches(const struct filter *filter, const struct event *record)
{
    return filter_matches_on(filter, record, ALL_FIELDS) && in_period(filter, record) &&
           event_index(record) >= filter->first_index &&
           (!filter->test.holds || filter->test.holds(record, filter->test.context));
}

static bool holds_for_action(const struct condition *condition, const struct action *action)
{
    if (ACTION_VALUE_FIELDS & FIELD_BIT(condition->id))
        return holds(condition, &action->joined);
    /* FIELD=X holds if any event matches, and FIELD!=X only if none does. */
    const bool negated = condition->relation == RELATION_IS_NOT;
    for (size_t i = 0; i < action->event_count; i++)
        if (holds(condition, action->events[i]) != negated)
            return !negated;
    return negated;
}

bool filter_matches_action(const struct filter *filter, const struct action *action)
{
    for (guint i = 0; i < filter->conditions->len; i++)
        if (!holds_for_action(condition_at(filter, i), action))
            return false;
    for (size_t i = 0; i < action->event_count; i++)
        if (in_period(filter, action->events[i]))
            return true;
    return false;
}
