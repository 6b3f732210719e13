/* Building a mapping from the operator's options. */
#include "base/suggest.h"
#include "collector/sources/mapping/mapping_rules.h"
#include "collector/sources/source_format.h"

const char *const mapping_options[] = {
    "map", "set", "only", "translate", "extract", "logformat", NULL,
};

static void rule_clear(void *element)
{
    struct field_rule *rule = element;
    g_ptr_array_unref(rule->paths);
    g_ptr_array_unref(rule->constants);
    g_array_unref(rule->translations);
    g_clear_pointer(&rule->extract, g_regex_unref);
}

static void condition_clear(void *element)
{
    const struct mapping_condition *condition = element;
    g_ptr_array_unref(condition->patterns);
}

struct mapping *mapping_new(void)
{
    struct mapping *mapping = g_new0(struct mapping, 1);
    mapping->rules = g_array_new(FALSE, FALSE, sizeof(struct field_rule));
    mapping->conditions = g_array_new(FALSE, FALSE, sizeof(struct mapping_condition));
    g_array_set_clear_func(mapping->rules, rule_clear);
    g_array_set_clear_func(mapping->conditions, condition_clear);
    mapping->tools_used = g_new0(atomic_bool, 1);
    return mapping;
}

void mapping_free(struct mapping *mapping)
{
    if (!mapping)
        return;
    g_array_unref(mapping->rules);
    g_array_unref(mapping->conditions);
    arena_clear(&mapping->texts);
    g_free(mapping->tools_used);
    g_free(mapping);
}

static bool fail_unknown_field(const char *name, GError **error)
{
    struct suggestion suggestion = { .typed = name };
    FOR_EACH_FIELD(id, ALL_FIELDS)
        if (!fields[id].log_only)
            suggestion_offer(&suggestion, fields[id].name);
    g_autofree char *hint = suggestion_phrase(&suggestion);
    return fail(error, ERROR_USAGE, "unknown field \"%s\"%s", name,
                *hint ? hint : "; name your own as attrs.NAME");
}

static bool find_target(struct field_rule *rule, GError **error)
{
    static const char attrs[] = "attrs.";
    if (strcmp(rule->name, "payload") == 0) {
        rule->is_payload = true;
        rule->field = FIELD_PAYLOAD_HMAC;
    } else if (strcmp(rule->name, "arguments") == 0) {
        rule->is_arguments = true;
        rule->field = FIELD_PAYLOAD_HMAC;
    } else if (g_str_has_prefix(rule->name, attrs) && rule->name[strlen(attrs)] != '\0') {
        rule->field = FIELD_ATTRS;
        rule->attr = rule->name + strlen(attrs);
    } else if (!field_find(rule->name, strlen(rule->name), &rule->field)) {
        return fail_unknown_field(rule->name, error);
    } else if (rule->field == FIELD_ATTRS) {
        return fail(error, ERROR_USAGE, "name one of the attrs, as attrs.NAME");
    } else if (fields[rule->field].log_only) {
        return fail(error, ERROR_USAGE, "only the log sets \"%s\"", rule->name);
    }
    return true;
}

struct field_rule *mapping_rule(const struct mapping *mapping, const char *name)
{
    for (guint i = 0; mapping && i < mapping->rules->len; i++) {
        struct field_rule *rule = &g_array_index(mapping->rules, struct field_rule, i);
        if (strcmp(rule->name, name) == 0)
            return rule;
    }
    return NULL;
}

static struct field_rule *rule_for(struct mapping *mapping, const char *name, GError **error)
{
    struct field_rule *known = mapping_rule(mapping, name);
    if (known)
        return known;
    struct field_rule rule = { .name = name };
    if (!find_target(&rule, error))
        return NULL;
    rule.paths = g_ptr_array_new();
    rule.constants = g_ptr_array_new();
    rule.translations = g_array_new(FALSE, FALSE, sizeof(struct translation));
    g_array_append_val(mapping->rules, rule);
    return &g_array_index(mapping->rules, struct field_rule, mapping->rules->len - 1);
}

/* A value that no event could take is the operator's mistake, and is better reported now. */
static bool check_constant(const struct field_rule *rule, const char *value, GError **error)
{
    if (!field_is_number(rule->field))
        return true;
    g_autoptr(EventBuilder) builder = event_builder_new(NULL);
    g_autoptr(GError) cause = NULL;
    return event_builder_set_text(builder, rule->field, value, strlen(value), &cause) ||
           fail(error, ERROR_USAGE, "%s", cause->message);
}

static bool add_constant(struct field_rule *rule, char *value, GError **error)
{
    if (rule->constants->len > 0 && fields[rule->field].type != TYPE_TEXTS)
        return fail(error, ERROR_USAGE, "\"%s\" is set twice", rule->name);
    g_ptr_array_add(rule->constants, value);
    return check_constant(rule, value, error);
}

static bool add_extract(struct field_rule *rule, const char *pattern, GError **error)
{
    if (rule->extract)
        return fail(error, ERROR_USAGE, "\"%s\" already has a pattern", rule->name);
    g_autoptr(GError) cause = NULL;
    rule->extract = g_regex_new(pattern, G_REGEX_RAW, 0, &cause);
    return rule->extract || fail(error, ERROR_USAGE, "%s", cause->message);
}

static bool add_translation(struct mapping *mapping, char *left, const char *to, GError **error)
{
    char *from = strchr(left, ':');
    if (!from)
        return fail(error, ERROR_USAGE, "expected FIELD:FROM=TO");
    *from++ = '\0';
    const struct field_rule *rule = rule_for(mapping, left, error);
    if (!rule || !check_constant(rule, to, error))
        return false;
    const struct translation translation = { strcmp(from, "*") == 0 ? NULL : from, to };
    g_array_append_val(rule->translations, translation);
    return true;
}

static void free_pattern(void *pattern)
{
    g_pattern_spec_free(pattern);
}

static void add_condition(struct mapping *mapping, const char *path, const char *pattern)
{
    GArray *conditions = mapping->conditions;
    guint i = 0;
    while (i < conditions->len &&
           strcmp(g_array_index(conditions, struct mapping_condition, i).path, path) != 0)
        i++;
    if (i == conditions->len) {
        const struct mapping_condition condition = {
            .path = path, .patterns = g_ptr_array_new_with_free_func(free_pattern)
        };
        g_array_append_val(conditions, condition);
    }
    g_ptr_array_add(g_array_index(conditions, struct mapping_condition, i).patterns,
                    g_pattern_spec_new(pattern));
}

static bool add_pair(struct mapping *mapping, const char *option, char *left, GError **error)
{
    if (!g_utf8_validate(left, -1, NULL))
        return fail(error, ERROR_USAGE, "the text is not UTF-8");
    char *right = strchr(left, '=');
    if (!right || right == left)
        return fail(error, ERROR_USAGE, "expected a name, = and a value");
    *right++ = '\0';
    if (strcmp(option, "translate") == 0)
        return add_translation(mapping, left, right, error);
    if (strcmp(option, "only") == 0) {
        add_condition(mapping, left, right);
        return true;
    }
    struct field_rule *rule = rule_for(mapping, left, error);
    if (!rule)
        return false;
    if (strcmp(option, "set") == 0)
        return add_constant(rule, right, error);
    if (*right == '\0')
        return fail(error, ERROR_USAGE, "nothing follows the =");
    if (strcmp(option, "extract") == 0)
        return add_extract(rule, right, error);
    g_ptr_array_add(rule->paths, right);
    return true;
}

bool mapping_add(struct mapping *mapping, const char *option, const char *argument, GError **error)
{
    g_assert(g_strv_contains(mapping_options, option));
    char *copy = arena_strdup(&mapping->texts, argument);
    if (strcmp(option, "logformat") == 0) {
        mapping->logformat = copy;
        return true;
    }
    return add_pair(mapping, option, copy, error) ||
           fail_within(error, "--%s %s: ", option, argument);
}

static bool check_path(const struct source_format *format, const void *state, const char *path,
                       GError **error)
{
    return format->check_path ? format->check_path(state, path, error)
                              : node_check_path(path, error);
}

static bool check_expression(const struct source_format *format, const void *state,
                             const char *expression, GError **error)
{
    if (!is_interpolated(expression))
        return check_path(format, state, expression, error);
    if (g_regex_match_simple("\\$\\{([^}]*$|\\})", expression, 0, 0))
        return fail(error, ERROR_USAGE, "each ${ needs a path and a }");
    for (struct bytes rest = text_of(expression), path; rest.size > 0;) {
        take_text_and_path(&rest, &path);
        g_autofree char *name = g_strndup((const char *)path.at, path.size);
        if (path.size > 0 && !check_path(format, state, name, error))
            return false;
    }
    return true;
}

static bool check_rules(const struct mapping *mapping, const struct source_format *format,
                        const void *state, GError **error)
{
    for (guint i = 0; i < mapping->rules->len; i++) {
        const struct field_rule *rule = &g_array_index(mapping->rules, struct field_rule, i);
        if (rule->paths->len == 0 && (rule->extract || rule->translations->len > 0))
            return fail(error, ERROR_USAGE, "--%s needs --map %s=PATH",
                        rule->extract ? "extract" : "translate", rule->name);
        for (guint j = 0; j < rule->paths->len; j++)
            if (!check_expression(format, state, rule->paths->pdata[j], error))
                return fail_within(error, "--map %s: ", rule->name);
    }
    for (guint i = 0; i < mapping->conditions->len; i++)
        if (!check_path(format, state,
                        g_array_index(mapping->conditions, struct mapping_condition, i).path,
                        error))
            return fail_within(error, "--only: ");
    return true;
}

bool mapping_check(const struct mapping *mapping, const struct source_format *format,
                   GError **error)
{
    if (mapping->logformat && !format->takes_logformat)
        return fail(error, ERROR_USAGE, "the format %s takes no --logformat", format->name);
    g_autoptr(GError) cause = NULL;
    void *state = format->open ? format->open(mapping->logformat, &cause) : NULL;
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    const bool fits = check_rules(mapping, format, state, error);
    if (state)
        format->close(state);
    return fits;
}

void mapping_set_tools(struct mapping *mapping, const struct tool_map *tools)
{
    mapping->tools = tools;
}

const struct tool_map *mapping_tools(const struct mapping *mapping)
{
    return mapping ? mapping->tools : NULL;
}

void mapping_note_tools_used(const struct mapping *mapping)
{
    *mapping->tools_used = true;
}

char **mapping_unmatched(const struct mapping *mapping)
{
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    for (guint i = 0; i < mapping->conditions->len; i++) {
        const struct mapping_condition *condition =
            &g_array_index(mapping->conditions, struct mapping_condition, i);
        g_autofree char *option = g_strdup_printf("--only %s", condition->path);
        if (!condition->matched)
            g_strv_builder_add(options, option);
    }
    for (guint i = 0; i < mapping->rules->len; i++) {
        const struct field_rule *rule = &g_array_index(mapping->rules, struct field_rule, i);
        for (guint j = 0; !rule->matched && j < rule->paths->len; j++) {
            g_autofree char *option =
                g_strdup_printf("--map %s=%s", rule->name, (const char *)rule->paths->pdata[j]);
            g_strv_builder_add(options, option);
        }
    }
    if (mapping->tools && !*mapping->tools_used)
        g_strv_builder_add(options, "--tools");
    return g_strv_builder_end(options);
}

const char *mapping_logformat(const struct mapping *mapping)
{
    return mapping ? mapping->logformat : NULL;
}

bool mapping_is_selective(const struct mapping *mapping)
{
    return mapping && mapping->conditions->len > 0;
}

bool mapping_is_empty(const struct mapping *mapping)
{
    return !mapping || (mapping->rules->len == 0 && mapping->conditions->len == 0);
}
