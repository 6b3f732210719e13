/* Builds a filter from what a user typed. */
#include "base/hash_table.h"
#include "base/suggest.h"
#include "base/text.h"
#include "event/redact/secret_names.h"
#include "event/spelling.h"
#include "query/filter/filter_internal.h"
#include "query/filter/wildcard.h"

static void condition_clear(void *element)
{
    struct condition *condition = element;
    g_free(condition->attr);
    g_hash_table_unref(condition->exact);
    g_ptr_array_unref(condition->wildcards);
    g_ptr_array_unref(condition->mail_wildcards);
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
    if (filter->test.holds)
        filter->test.free_context(filter->test.context);
    g_array_unref(filter->conditions);
    g_free(filter);
}

void filter_set_aliases(struct filter *filter, const struct aliases *aliases)
{
    filter->aliases = aliases;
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
        .exact = string_map_new(g_free, NULL),
        .wildcards = g_ptr_array_new_with_free_func(free_pieces),
        .mail_wildcards = g_ptr_array_new_with_free_func(free_pieces),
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

static void add_exact(struct condition *condition, const char *text)
{
    g_autoptr(GString) scratch = condition->id == FIELD_PRINCIPAL ? g_string_new(NULL) : NULL;
    const char *spelling = scratch ? spelling_of_principal(text, scratch) : text;
    if (!g_hash_table_contains(condition->exact, spelling))
        g_hash_table_add(condition->exact, g_strdup(spelling));
}

static void add_pattern(struct condition *condition, const char *pattern)
{
    g_auto(GStrv) pieces = wildcard_split(pattern);
    if (!pieces[1]) {
        add_exact(condition, pieces[0]);
        return;
    }
    g_ptr_array_add(condition->wildcards, g_steal_pointer(&pieces));
    if (condition->id == FIELD_PRINCIPAL) {
        g_autoptr(GString) scratch = g_string_new(NULL);
        g_ptr_array_add(condition->mail_wildcards, wildcard_split(spelling_fold(pattern, scratch)));
    }
}

static void add_text(struct condition *condition, struct redactor *redactor, const char *pattern)
{
    g_auto(GStrv) pieces = wildcard_split(pattern);
    g_autofree char *clean = redactor_clean(redactor, condition->id, pieces[1] ? pattern : *pieces);
    /* Add the pattern as typed too, because normalising can swallow a wildcard, as in `?*` or
     * `token=*`. */
    add_pattern(condition, pattern);
    if (pieces[1])
        add_pattern(condition, clean);
    else
        add_exact(condition, clean);
    /* Under a secret's name, an attr's whole value became a marker. */
    if (condition->attr && !pieces[1] &&
        attr_is_secret(text_of(condition->attr), text_of(*pieces))) {
        g_autoptr(GString) marker = g_string_new(NULL);
        redactor_hide(redactor, marker, text_of(*pieces));
        add_exact(condition, marker->str);
    }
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

void filter_set_test(struct filter *filter, struct filter_test test)
{
    g_assert(!filter->test.holds);
    filter->test = test;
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
    else
        add_exact(condition, text);
}

void filter_add_absent(struct filter *filter, enum field_id id)
{
    condition_on(filter, id, NULL)->absent = true;
}

void filter_require_present(struct filter *filter, enum field_id id)
{
    struct condition *condition = add_condition(filter, id, NULL);
    condition->relation = RELATION_IS_NOT;
    condition->absent = true;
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
