/* Applying a mapping to one record: look up, extract, translate, set. */
#include "collector/sources/mapping_rules.h"
#include "collector/sources/text.h"

enum {
    EXAMINED_BYTES = 8 << 10 /* of a value, by a pattern, whose time may grow faster than that */
};

/* Hands each text at a path to `take`. An object has none, so no path lets one through whole. */
struct search {
    struct reading *reading;
    void (*take)(struct search *search, struct bytes text);
    const struct field_rule *rule;
    const struct condition *condition;
    bool found;
};

static void offer(struct search *search, struct bytes text)
{
    if (text.size > 0)
        search->take(search, text);
}

static void offer_node(struct node value, void *context)
{
    struct search *search = context;
    if (search->rule && search->rule->is_payload) {
        offer(search, value.json);
        return;
    }
    offer(search, node_text(value, reading_arena(search->reading)));
    FOR_EACH_NODE(element, value)
        offer(search, node_text(element, reading_arena(search->reading)));
}

static void search_at(struct search *search, const struct record *record, const char *path)
{
    if (record->lookup)
        offer(search, record->lookup(record->context, path));
    else
        node_visit(record->json, path, offer_node, search);
}

static void test_condition(struct search *search, struct bytes text)
{
    g_autofree char *valid =
        g_utf8_make_valid((const char *)text.at, (gssize)MIN(text.size, EXAMINED_BYTES));
    const GPtrArray *patterns = search->condition->patterns;
    for (guint i = 0; i < patterns->len; i++)
        search->found |= g_pattern_spec_match_string(patterns->pdata[i], valid) != FALSE;
}

/* The first group, or the whole match if there is none. */
static struct bytes extracted(const GRegex *regex, struct bytes text)
{
    g_autoptr(GMatchInfo) match = NULL;
    int start = -1;
    int end = -1;
    if (g_regex_match_full(regex, (const char *)text.at, (gssize)MIN(text.size, EXAMINED_BYTES), 0,
                           0, &match, NULL))
        g_match_info_fetch_pos(match, g_regex_get_capture_count(regex) > 0, &start, &end);
    if (start < 0 || end < start)
        return text_of("");
    return (struct bytes){ text.at + start, (size_t)(end - start) };
}

static struct bytes translated(const GArray *translations, struct bytes text)
{
    const char *otherwise = NULL;
    for (guint i = 0; i < translations->len; i++) {
        const struct translation *entry = &g_array_index(translations, struct translation, i);
        if (!entry->from)
            otherwise = entry->to;
        else if (text_is(text, entry->from))
            return text_of(entry->to);
    }
    return otherwise ? text_of(otherwise) : text;
}

static bool takes_many(const struct field_rule *rule)
{
    return fields[rule->field].type == TYPE_TEXTS;
}

/* The first value takes the place of what the format had set. An empty one leaves it unknown. */
static void assign(struct search *search, struct bytes text)
{
    const struct field_rule *rule = search->rule;
    struct draft *draft = reading_draft(search->reading);
    if (rule->attr) {
        draft_remove_attr(draft, rule->attr);
        reading_set_attr(search->reading, rule->attr, text);
    } else if (rule->is_payload) {
        draft_unset(draft, rule->field);
        reading_set_payload(search->reading, text);
    } else {
        /* A required field keeps the format's value if this one proves unusable. */
        if (!search->found && !fields[rule->field].required)
            draft_unset(draft, rule->field);
        reading_set(search->reading, rule->field, text);
    }
    search->found = true;
}

static void take_mapped(struct search *search, struct bytes text)
{
    const struct field_rule *rule = search->rule;
    if (search->found && !takes_many(rule))
        return;
    if (rule->extract)
        text = extracted(rule->extract, text);
    if (text.size > 0)
        assign(search, translated(rule->translations, text));
}

static void apply_rule(const struct field_rule *rule, const struct record *record,
                       struct reading *reading)
{
    struct search search = { .reading = reading, .take = take_mapped, .rule = rule };
    for (guint i = 0; i < rule->paths->len && !search.found; i++)
        search_at(&search, record, rule->paths->pdata[i]);
    if (search.found)
        return;
    for (guint i = 0; i < rule->constants->len; i++)
        assign(&search, text_of(rule->constants->pdata[i]));
}

bool mapping_apply(const struct mapping *mapping, const struct record *record,
                   struct reading *reading)
{
    if (!mapping)
        return true;
    for (guint i = 0; i < mapping->conditions->len; i++) {
        const struct condition *condition =
            &g_array_index(mapping->conditions, struct condition, i);
        struct search search = { .reading = reading,
                                 .take = test_condition,
                                 .condition = condition };
        search_at(&search, record, condition->path);
        if (!search.found)
            return false;
    }
    for (guint i = 0; i < mapping->rules->len; i++)
        apply_rule(&g_array_index(mapping->rules, struct field_rule, i), record, reading);
    return true;
}
