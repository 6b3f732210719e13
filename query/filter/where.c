#include "query/filter/where.h"

#include "query/filter/when.h"

/* Longer ones come first. */
static const struct sign {
    const char *text;
    enum relation relation;
} signs[] = {
    { "!=", RELATION_IS_NOT }, { "<=", RELATION_AT_MOST }, { ">=", RELATION_AT_LEAST },
    { "<", RELATION_BELOW },   { ">", RELATION_ABOVE },    { "=", RELATION_IS },
};

/* Moves `at` to the first sign. */
static const struct sign *find_sign(const char **at)
{
    for (; **at; ++*at)
        for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
            if (g_str_has_prefix(*at, signs[i].text))
                return &signs[i];
    return NULL;
}

const char *where_value(const char *condition)
{
    const struct sign *sign = find_sign(&condition);
    return sign ? condition + strlen(sign->text) : condition;
}

const char *where_time(const char *condition)
{
    const char *at = condition;
    const struct sign *sign = find_sign(&at);
    if (!sign || sign->relation == RELATION_IS || sign->relation == RELATION_IS_NOT)
        return NULL;
    g_autofree char *field = g_strchomp(g_strndup(condition, (size_t)(at - condition)));
    enum field_id id = FIELD_TIME;
    const char *attr = NULL;
    if (!field_path_parse(field, &id, &attr, NULL) || fields[id].type != TYPE_TIME)
        return NULL;
    at += strlen(sign->text);
    return at + strspn(at, " \t");
}

static bool add_comparison(struct filter *filter, const char *field, const struct sign *sign,
                           const char *value, GError **error)
{
    enum field_id id = FIELD_TIME;
    const char *attr = NULL;
    if (!field_path_parse(field, &id, &attr, error))
        return false;
    g_autofree char *text = g_strstrip(g_strdup(value));
    int64_t bound = 0;
    if (fields[id].type == TYPE_TIME) {
        if (!when_parse(text, g_get_real_time(), &bound, error))
            return fail_within(error, "%s%s ", field, sign->text);
    } else if (fields[id].type != TYPE_INTEGER && !attr) {
        return fail(error, ERROR_USAGE, "%s compares numbers and times, and %s is neither",
                    sign->text, field);
    } else if (!g_ascii_string_to_signed(text, 10, -INTEGER_MAX, INTEGER_MAX, &bound, NULL)) {
        return fail(error, ERROR_USAGE, "%s%s needs a whole number below 2^53, not \"%s\"", field,
                    sign->text, text);
    }
    filter_compare(filter, id, attr, sign->relation, bound);
    return true;
}

bool where_add(struct filter *filter, struct redactor *redactor, const char *condition,
               GError **error)
{
    const char *at = condition;
    const struct sign *sign = find_sign(&at);
    if (!sign)
        return fail(error, ERROR_USAGE,
                    "--where takes FIELD=VALUE, not \"%s\"; put a comparison in quotes, as in "
                    "'records>100'",
                    condition);
    g_autofree char *field = g_strndup(condition, (size_t)(at - condition));
    const char *value = at + strlen(sign->text);
    if (sign->relation == RELATION_IS)
        return filter_add(filter, redactor, field, value, error);
    if (sign->relation == RELATION_IS_NOT)
        return filter_exclude(filter, redactor, field, value, error);
    return add_comparison(filter, g_strchomp(field), sign, value, error);
}

void filter_only_changes(struct filter *filter)
{
    uint64_t changes = 0;
    for (enum effect effect = EFFECT_READ; effect < EFFECT_COUNT; effect++)
        changes |= (uint64_t)effect_is_change(effect) << effect;
    filter_require(filter, FIELD_EFFECT, changes);
}

void filter_default_kinds(struct filter *filter)
{
    if (filter_asks_for(filter, FIELD_KIND))
        return;
    uint64_t kinds = 0;
    for (enum kind kind = KIND_TASK_START; kind < KIND_COUNT; kind++)
        kinds |= (uint64_t) !(kind_is_log(kind) || kind_is_span(kind)) << kind;
    filter_require(filter, FIELD_KIND, kinds);
}
