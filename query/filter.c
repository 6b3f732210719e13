#include "query/filter.h"

#include "base/order.h"
#include "base/suggest.h"
#include "base/table.h"
#include "event/timestamp.h"
#include "query/wildcard.h"

#include <inttypes.h>
#include <math.h>

/* What one field may be. Numbers and times are compared as the texts that they print as. */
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
    const struct aliases *aliases; /* of a condition on the principal */
};

struct filter {
    GArray *conditions;
    struct period period;
    const struct aliases *aliases;
    uint64_t first_index;
};

enum {
    NUMBER_TEXT_SIZE = TIMESTAMP_SIZE
};

static void condition_clear(void *element)
{
    struct condition *condition = element;
    g_free(condition->attr);
    g_hash_table_unref(condition->exact);
    g_ptr_array_unref(condition->wildcards);
}

struct filter *filter_new(void)
{
    struct filter *filter = g_new0(struct filter, 1);
    filter->conditions = g_array_new(false, false, sizeof(struct condition));
    g_array_set_clear_func(filter->conditions, condition_clear);
    filter->period = ALL_TIME;
    return filter;
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    g_array_unref(filter->conditions);
    g_free(filter);
}

void filter_set_aliases(struct filter *filter, const struct aliases *aliases)
{
    filter->aliases = aliases;
}

static struct condition *condition_at(const struct filter *filter, guint position)
{
    return &g_array_index(filter->conditions, struct condition, position);
}

static void free_pieces(void *pieces)
{
    g_strfreev(pieces);
}

static struct condition *add_condition(struct filter *filter, enum field_id id, const char *attr)
{
    const struct condition condition = {
        .id = id,
        .attr = g_strdup(attr),
        .aliases = id == FIELD_PRINCIPAL ? filter->aliases : NULL,
        .exact = text_table_new(g_free, NULL),
        .wildcards = g_ptr_array_new_with_free_func(free_pieces),
    };
    g_array_append_val(filter->conditions, condition);
    return condition_at(filter, filter->conditions->len - 1);
}

static struct condition *condition_on(struct filter *filter, enum field_id id, const char *attr)
{
    for (guint i = 0; i < filter->conditions->len; i++) {
        struct condition *condition = condition_at(filter, i);
        if (condition->id == id && condition->relation == RELATION_IS && !condition->closed &&
            g_strcmp0(condition->attr, attr) == 0)
            return condition;
    }
    return add_condition(filter, id, attr);
}

bool field_path_parse(const char *path, enum field_id *id, const char **attr, GError **error)
{
    static const char attrs_prefix[] = "attrs.";
    *attr = NULL;
    if (g_str_has_prefix(path, attrs_prefix)) {
        *id = FIELD_ATTRS;
        *attr = path + strlen(attrs_prefix);
        return true;
    }
    if (field_find(path, strlen(path), id))
        return true;
    struct suggestion suggestion = { .typed = path };
    FOR_EACH_FIELD(candidate, ALL_FIELDS)
        suggestion_offer(&suggestion, fields[candidate].name);
    g_autofree char *hint = suggestion_phrase(&suggestion);
    return fail(error, ERROR_USAGE, "unknown field \"%s\"%s", path, hint);
}

static bool add_choices(struct condition *condition, const char *pattern, GError **error)
{
    const struct field *field = &fields[condition->id];
    g_autofree char *lower = g_strstrip(g_ascii_strdown(pattern, -1));
    g_auto(GStrv) pieces = wildcard_split(lower);
    g_autoptr(GString) known = g_string_new(NULL);
    uint64_t choices = 0;
    for (unsigned value = 1; value <= field->choice_count; value++) {
        const char *name = field->choices[value];
        if (pieces[1] ? wildcard_matches(pieces, name) : g_str_equal(pieces[0], name))
            choices |= UINT64_C(1) << value;
        g_string_append_printf(known, "%s%s", value > 1 ? ", " : "", name);
    }
    if (choices == 0)
        return fail(error, ERROR_USAGE, "%s is never \"%s\": it is one of %s", field->name, pattern,
                    known->str);
    condition->choices |= choices;
    return true;
}

static const char *number_text(enum field_id id, int64_t number, char out[NUMBER_TEXT_SIZE])
{
    if (fields[id].type == TYPE_TIME)
        return timestamp_format(number, out);
    g_snprintf(out, NUMBER_TEXT_SIZE, "%" PRId64, number);
    return out;
}

static bool add_number(struct condition *condition, const char *text, GError **error)
{
    const struct field *field = &fields[condition->id];
    int64_t number = 0;
    if (field->type == TYPE_TIME) {
        g_autoptr(GError) cause = NULL;
        if (!timestamp_parse(text, strlen(text), &number, &cause))
            return fail(error, ERROR_USAGE, "%s=%s: %s", field->name, text, cause->message);
    } else if (!g_ascii_string_to_signed(text, 10, 0, INTEGER_MAX, &number, NULL)) {
        return fail(error, ERROR_USAGE, "%s is a whole number from 0 to 2^53-1, not \"%s\"",
                    field->name, text);
    }
    char digits[NUMBER_TEXT_SIZE];
    g_hash_table_add(condition->exact, g_strdup(number_text(condition->id, number, digits)));
    return true;
}

static void add_pattern(struct condition *condition, const char *pattern)
{
    g_auto(GStrv) pieces = wildcard_split(pattern);
    if (pieces[1])
        g_ptr_array_add(condition->wildcards, g_steal_pointer(&pieces));
    else
        g_hash_table_add(condition->exact, g_strdup(pieces[0]));
}

static void add_text(struct condition *condition, struct redactor *redactor, const char *pattern)
{
    g_auto(GStrv) pieces = wildcard_split(pattern);
    g_autofree char *clean = redactor_clean(redactor, condition->id, pieces[1] ? pattern : *pieces);
    /* As typed too: normalising can swallow a wildcard, as in `?*` or `token=*`. */
    add_pattern(condition, pattern);
    if (pieces[1])
        add_pattern(condition, clean);
    else
        g_hash_table_add(condition->exact, g_steal_pointer(&clean));
}

static bool add_value(struct condition *condition, struct redactor *redactor, const char *pattern,
                      GError **error)
{
    const enum field_id id = condition->id;
    if (pattern[0] == '\0')
        condition->absent = true;
    else if (fields[id].type == TYPE_ENUM)
        return add_choices(condition, pattern, error);
    else if (!field_is_number(id))
        add_text(condition, redactor, pattern);
    else if (strchr(pattern, '*'))
        add_pattern(condition, pattern);
    else
        return add_number(condition, pattern, error);
    return true;
}

bool filter_add(struct filter *filter, struct redactor *redactor, const char *field,
                const char *pattern, GError **error)
{
    enum field_id id = FIELD_TIME;
    const char *attr = NULL;
    return field_path_parse(field, &id, &attr, error) &&
           add_value(condition_on(filter, id, attr), redactor, pattern, error);
}

bool filter_exclude(struct filter *filter, struct redactor *redactor, const char *field,
                    const char *pattern, GError **error)
{
    enum field_id id = FIELD_TIME;
    const char *attr = NULL;
    if (!field_path_parse(field, &id, &attr, error))
        return false;
    struct condition *condition = add_condition(filter, id, attr);
    condition->relation = RELATION_IS_NOT;
    return add_value(condition, redactor, pattern, error);
}

void filter_compare(struct filter *filter, enum field_id id, const char *attr,
                    enum relation relation, int64_t bound)
{
    struct condition *condition = add_condition(filter, id, attr);
    condition->relation = relation;
    condition->bound = bound;
}

void filter_start_at(struct filter *filter, uint64_t index)
{
    filter->first_index = index;
}

void filter_add_exact(struct filter *filter, enum field_id id, const char *text)
{
    struct condition *condition = condition_on(filter, id, NULL);
    if (fields[id].type == TYPE_ENUM)
        condition->choices |= UINT64_C(1) << field_choice_find(id, text, strlen(text));
    else if (!g_hash_table_contains(condition->exact, text))
        g_hash_table_add(condition->exact, g_strdup(text));
}

void filter_add_absent(struct filter *filter, enum field_id id)
{
    condition_on(filter, id, NULL)->absent = true;
}

void filter_require(struct filter *filter, enum field_id id, uint64_t choices)
{
    struct condition *condition = add_condition(filter, id, NULL);
    condition->choices = choices;
    condition->closed = true;
}

struct filter *filter_split_off(struct filter *filter, enum field_id id)
{
    struct filter *split = filter_new();
    size_t count = 0;
    g_autofree struct condition *conditions = g_array_steal(filter->conditions, &count);
    for (size_t i = 0; i < count; i++)
        g_array_append_val((conditions[i].id == id ? split : filter)->conditions, conditions[i]);
    return split;
}

void filter_set_period(struct filter *filter, struct period period)
{
    filter->period = period;
}

struct period filter_period(const struct filter *filter)
{
    return filter->period;
}

static bool accepts(const struct condition *condition, const char *text)
{
    if (g_hash_table_contains(condition->exact, text))
        return true;
    for (guint i = 0; i < condition->wildcards->len; i++)
        if (wildcard_matches(condition->wildcards->pdata[i], text))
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

/* `order` is as from strcmp(): how the value stands to the bound. */
static bool order_fits(enum relation relation, int order)
{
    if (order == 0)
        return relation == RELATION_AT_MOST || relation == RELATION_AT_LEAST;
    return (order < 0) == (relation == RELATION_BELOW || relation == RELATION_AT_MOST);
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
    return event_time(record) >= filter->period.since && event_time(record) < filter->period.until;
}

bool filter_matches_on(const struct filter *filter, const struct event *record, field_set heeded)
{
    for (guint i = 0; i < filter->conditions->len; i++) {
        const struct condition *condition = condition_at(filter, i);
        if ((heeded & FIELD_BIT(condition->id)) && !holds(condition, record))
            return false;
    }
    return true;
}

bool filter_matches(const struct filter *filter, const struct event *record)
{
    return filter_matches_on(filter, record, ALL_FIELDS) && in_period(filter, record) &&
           event_index(record) >= filter->first_index;
}

static bool holds_for_action(const struct condition *condition, const struct action *action)
{
    if (SETTLED_FIELDS & FIELD_BIT(condition->id))
        return holds(condition, &action->joined);
    /* One event is enough to have a value, and so to spoil not having it. */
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

field_set filter_fields(const struct filter *filter)
{
    const bool timed = filter->period.since != INT64_MIN || filter->period.until != INT64_MAX;
    field_set set = timed ? FIELD_BIT(FIELD_TIME) : 0;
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
        if (is_exact(condition) && condition->id == FIELD_INDEX)
            narrow_indexes(condition, selection);
        else if (is_exact(condition) && fields[condition->id].type == TYPE_ENUM)
            narrow_choices(condition, selection);
        else if (condition->relation != RELATION_IS && condition->relation != RELATION_IS_NOT)
            narrow_to_bound(condition, selection);
    }
}
