/* Applying a mapping to one record: look up, extract, translate, set. */
#include "collector/sources/mapping/mapping_rules.h"

enum {
    EXAMINED_BYTES = 8 << 10 /* of a value that a pattern sees, since matching may be superlinear */
};

/* Passes each string at a path to `take`. An object has none, so no path can copy a whole object
 * into the log. */
struct search {
    struct emitter *emitter;
    void (*take)(struct search *search, struct bytes text);
    const struct field_rule *rule;
    const struct mapping_condition *condition;
    bool found;
    struct bytes first; /* the result of a search that sets no field */
};

static void offer(struct search *search, struct bytes text)
{
    if (text.size > 0)
        search->take(search, text);
}

static void offer_node(struct node value, void *context)
{
    struct search *search = context;
    const struct field_rule *rule = search->rule;
    if (rule && (rule->is_payload || (rule->is_arguments && node_type(value) == NODE_OBJECT))) {
        offer(search, value.json);
        return;
    }
    offer(search, node_text(value, emitter_arena(search->emitter)));
    FOR_EACH_NODE(element, value)
        offer(search, node_text(element, emitter_arena(search->emitter)));
}

static void search_at(struct search *search, const struct mapping_input *record, const char *path)
{
    if (!record->lookup) {
        node_visit(record->json, path, offer_node, search);
        return;
    }
    const struct bytes text = record->lookup(record->context, path);
    if (text.size > 0 || !record->enter) {
        offer(search, text);
        return;
    }
    const struct node inside = record->enter(record->context, &path);
    /* An event's attribute may be a plain string rather than JSON. */
    if (*path == '\0' && node_type(inside) != NODE_ARRAY && node_type(inside) != NODE_OBJECT)
        offer(search, inside.json);
    else
        node_visit(inside, path, offer_node, search);
}

static void keep_first(struct search *search, struct bytes text)
{
    search->first = text_or(search->first, text);
}

/* Fills in each ${PATH}. Empty unless all have a value: half a URL would name another resource. */
static struct bytes interpolate(const char *pattern, const struct mapping_input *record,
                                struct emitter *emitter)
{
    struct bytes result = { 0 };
    for (struct bytes rest = text_of(pattern), path; rest.size > 0;) {
        const struct bytes text = take_text_and_path(&rest, &path);
        struct search part = { .emitter = emitter, .take = keep_first };
        if (path.size > 0)
            search_at(&part, record, arena_copy(emitter_arena(emitter), path.at, path.size));
        if (path.size > 0 && part.first.size == 0)
            return text_of(NULL);
        result = EMITTER_JOIN(emitter, "", result, text, part.first);
    }
    return result;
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

/* The first value replaces what the format had set. An empty one leaves it unknown. */
static void assign(struct search *search, struct bytes text)
{
    const struct field_rule *rule = search->rule;
    struct event_builder *builder = emitter_builder(search->emitter);
    if (rule->attr) {
        event_builder_remove_attr(builder, rule->attr);
        emitter_set_attr(search->emitter, rule->attr, text);
    } else if (rule->is_payload) {
        event_builder_unset(builder, rule->field);
        emitter_set_payload(search->emitter, text);
    } else {
        /* A required field keeps the format's value if this one proves unusable. */
        if (!search->found && !fields[rule->field].required)
            event_builder_unset(builder, rule->field);
        if (rule->field == FIELD_EFFECT)
            event_builder_unset(builder, FIELD_EFFECT_SOURCE);
        emitter_set(search->emitter, rule->field, text);
    }
    search->found = true;
}

/* Extracts and translates. False if nothing is left to set. */
static bool extract_and_translate(const struct search *search, struct bytes *text)
{
    const struct field_rule *rule = search->rule;
    if (search->found && !takes_many(rule))
        return false;
    if (rule->extract)
        *text = extracted(rule->extract, *text);
    if (text->size == 0)
        return false;
    *text = translated(rule->translations, *text);
    return true;
}

static void take_mapped(struct search *search, struct bytes text)
{
    if (extract_and_translate(search, &text))
        assign(search, text);
}

static void keep_mapped(struct search *search, struct bytes text)
{
    if (extract_and_translate(search, &text)) {
        search->first = text;
        search->found = true;
    }
}

static void search_paths(struct search *search, struct field_rule *rule,
                         const struct mapping_input *record)
{
    search->rule = rule;
    for (guint i = 0; i < rule->paths->len && !search->found; i++) {
        const char *path = rule->paths->pdata[i];
        if (is_interpolated(path))
            offer(search, interpolate(path, record, search->emitter));
        else
            search_at(search, record, path);
    }
    if (search->found && !rule->matched)
        rule->matched = true;
}

static void apply_rule(struct field_rule *rule, const struct mapping_input *record,
                       struct emitter *emitter)
{
    struct search search = { .emitter = emitter, .take = take_mapped };
    search_paths(&search, rule, record);
    if (search.found)
        return;
    for (guint i = 0; i < rule->constants->len; i++)
        assign(&search, text_of(rule->constants->pdata[i]));
}

bool mapping_selects(const struct mapping *mapping, const struct mapping_input *record,
                     struct emitter *emitter)
{
    for (guint i = 0; mapping && i < mapping->conditions->len; i++) {
        struct mapping_condition *condition =
            &g_array_index(mapping->conditions, struct mapping_condition, i);
        struct search search = { .emitter = emitter,
                                 .take = test_condition,
                                 .condition = condition };
        search_at(&search, record, condition->path);
        if (!search.found)
            return false;
        if (!condition->matched)
            condition->matched = true;
    }
    return true;
}

void mapping_set_fields(const struct mapping *mapping, field_set allowed,
                        const struct mapping_input *record, struct emitter *emitter)
{
    for (guint i = 0; mapping && i < mapping->rules->len; i++) {
        struct field_rule *rule = &g_array_index(mapping->rules, struct field_rule, i);
        if (!rule->is_arguments && (allowed & FIELD_BIT(rule->field)))
            apply_rule(rule, record, emitter);
    }
}

bool mapping_apply(const struct mapping *mapping, const struct mapping_input *record,
                   struct emitter *emitter)
{
    if (!record->lookup && !record->json.json.at) /* from mapping_emit_mapped() */
        return true;
    if (!mapping_selects(mapping, record, emitter))
        return false;
    mapping_set_fields(mapping, ALL_FIELDS, record, emitter);
    return true;
}

struct bytes mapping_find(const struct mapping *mapping, const char *name,
                          const struct mapping_input *record, struct emitter *emitter)
{
    struct field_rule *rule = mapping_rule(mapping, name);
    struct search search = { .emitter = emitter, .take = keep_mapped };
    if (rule)
        search_paths(&search, rule, record);
    return search.first;
}

struct bytes mapping_constant(const struct mapping *mapping, const char *name)
{
    const struct field_rule *rule = mapping_rule(mapping, name);
    return text_of(rule && rule->constants->len > 0 ? rule->constants->pdata[0] : NULL);
}
