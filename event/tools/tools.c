#include "event/tools/tools.h"

#include "base/file.h"
#include "base/hash_table.h"
#include "base/json/json.h"
#include "base/json/json_strict.h"
#include "event/mailbox.h"
#include "event/tools/tool_arguments.h"

struct tool_rule {
    struct known_tool tool;
    const char *recipient, *classification;
    bool declared;
    bool is_claudes; /* no MCP server has it */
};

struct tool_map {
    GHashTable *rules; /* an array of struct tool_rule for each name */
    GPtrArray *documents;
};

/* One rule being applied to one call. */
struct description {
    const struct tool_rule *rule;
    struct tool_call *call;
    const char *cwd;
    struct target target;
    GHashTable *recipients; /* where each value that was taken as one starts */
    bool has_resource;
};

/* Once it is, nothing more need be read: the call is not granted anyway. */
static bool is_overfull(const struct tool_call *call)
{
    return call->targets->len == TOOL_TARGETS_MAX &&
           g_array_index(call->targets, struct target, TOOL_TARGETS_MAX - 1).unresolved;
}

static void add_resource(struct description *self, struct node value)
{
    self->has_resource = true;
    if (!is_overfull(self->call))
        tool_call_add(self->call, self->target, self->rule->tool.naming, value, self->cwd);
}

static void visit_resource(struct node value, void *context)
{
    if (node_type(value) != NODE_ARRAY)
        add_resource(context, value);
    FOR_EACH_NODE(element, value)
        add_resource(context, element);
}

static void add_resources(struct description *self)
{
    self->has_resource = false;
    if (self->rule->tool.key && !is_overfull(self->call))
        node_visit(self->call->arguments, self->rule->tool.key, visit_resource, self);
    if (!self->has_resource)
        add_resource(self, (struct node){ 0 });
}

static void add_recipient_text(struct description *self, struct bytes text)
{
    const char *name = arena_copy(&self->call->memory, text.at, text.size);
    self->target.recipient = text.size > 0 ? name : NULL;
    self->target.unresolved = strlen(name) < text.size;
    add_resources(self);
}

/* Of a list of mailboxes, only the addresses are kept. */
static void add_recipient(struct description *self, struct node value)
{
    if (is_overfull(self->call))
        return;
    g_hash_table_add(self->recipients, (void *)value.json.at);
    struct bytes text = node_text(value, &self->call->memory);
    if (!text_is_mailbox_list(text)) {
        add_recipient_text(self, text);
        return;
    }
    for (struct mailbox mailbox; !is_overfull(self->call) && mailbox_take(&text, &mailbox);)
        add_recipient_text(self, mailbox.address);
}

static void visit_recipient(struct node value, void *context)
{
    if (node_type(value) != NODE_ARRAY && !text_is(value.json, "\"\""))
        add_recipient(context, value);
    FOR_EACH_NODE(element, value)
        add_recipient(context, element);
}

static void visit_unmapped_recipient(const char *key G_GNUC_UNUSED, struct node value,
                                     void *context)
{
    struct description *self = context;
    if (!g_hash_table_contains(self->recipients, value.json.at))
        add_recipient(self, value);
}

static void apply_rule(struct description *self)
{
    const struct tool_rule *rule = self->rule;
    struct tool_call *call = self->call;
    self->target = (struct target){ .effect = rule->tool.effect,
                                    .reading = rule->tool.reading,
                                    .declared = rule->declared,
                                    .classification = rule->classification };
    if (!rule->declared && g_str_equal(rule->tool.name, "Glob")) {
        tool_call_add_glob(call, self->target, node_member(call->arguments, "pattern"),
                           node_member(call->arguments, rule->tool.key), self->cwd);
        return;
    }
    if (rule->recipient)
        node_visit(call->arguments, rule->recipient, visit_recipient, self);
    else
        add_resources(self);
}

static void apply_rules(const struct tool_rule *rules, size_t count, struct tool_call *call,
                        const char *cwd)
{
    g_autoptr(GHashTable) all_recipients = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    struct description sender = { 0 };
    for (const struct tool_rule *rule = rules; rule < rules + count; rule++) {
        struct description description = { rule, call, cwd, .recipients = all_recipients };
        apply_rule(&description);
        sender = rule->recipient && !sender.rule ? description : sender;
        if (rule->tool.key)
            g_ptr_array_add(paths, (void *)rule->tool.key);
        if (rule->recipient)
            g_ptr_array_add(paths, (void *)rule->recipient);
    }
    if (sender.rule) {
        arguments_visit_recipients(call->arguments, visit_unmapped_recipient, &sender);
        if (g_hash_table_size(all_recipients) == 0)
            add_resources(&sender);
    }
    g_ptr_array_add(paths, NULL);
    if (arguments_respell(call->arguments, (const char *const *)paths->pdata))
        call->fault =
            "it respells or repeats a key in another letter case, which servers read differently";
}

/* A client's working folder is not that of its MCP servers. */
static const char *cwd_for(const struct tool_call *call, const char *tool, const char *cwd)
{
    return g_str_equal(call->operation, tool) ? cwd : NULL;
}

static void name_server(struct tool_call *call)
{
    size_t size = 0;
    const char *server = mcp_server_of(call->operation, &size);
    g_autofree char *url = server ? g_strdup_printf("mcp://%.*s", (int)size, server) : NULL;
    for (guint i = 0; url && i < call->targets->len; i++) {
        struct target *target = &g_array_index(call->targets, struct target, i);
        if (!target->resource)
            target->resource = arena_strdup(&call->memory, url);
    }
}

void known_tools_describe(const struct known_tool *tools, struct tool_call *call, const char *cwd)
{
    const char *served = tools == mcp_tools ? mcp_tool_of(call->operation) : NULL;
    const char *name = served ? served : call->operation;
    for (const struct known_tool *tool = tools; tool->name; tool++)
        if (g_str_equal(tool->name, name))
            apply_rules(&(struct tool_rule){ .tool = *tool }, 1, call, cwd_for(call, name, cwd));
    name_server(call);
}

static const GArray *find_rules(const struct tool_map *map, const char *name)
{
    const GArray *rules = g_hash_table_lookup(map->rules, name);
    if (rules || !mcp_tool_of(name))
        return rules;
    rules = g_hash_table_lookup(map->rules, mcp_tool_of(name));
    return rules && !g_array_index(rules, struct tool_rule, 0).is_claudes ? rules : NULL;
}

/* A relative path denies a call of a tool that is known for certain. Where we only recognise the
 * name of some server's tool, a grant without `resources` still covers it. */
static void weigh_targets(struct tool_call *call, const struct tool_rule *rule, const char *cwd)
{
    const bool is_guess = !rule->declared && (mcp_tool_of(call->operation) ||
                                              g_str_has_prefix(call->operation, "git_") ||
                                              g_str_equal(call->operation, "fetch"));
    bool names_all = true;
    for (guint i = 0; i < call->targets->len; i++) {
        struct target *target = &g_array_index(call->targets, struct target, i);
        target->unresolved |= target->relative && !is_guess;
        names_all &= target->resource != NULL;
    }
    call->opaque |= is_guess;
    if (is_guess && !names_all)
        tool_call_find_mentions(call, cwd);
}

void tool_map_describe(const struct tool_map *map, struct tool_call *call, const char *cwd)
{
    const GArray *rules = find_rules(map, call->operation);
    if (rules) {
        const struct tool_rule *first = &g_array_index(rules, struct tool_rule, 0);
        apply_rules(first, rules->len, call, cwd_for(call, first->tool.name, cwd));
        weigh_targets(call, first, cwd);
    } else {
        tool_call_describe_unmapped(call, cwd);
    }
    name_server(call);
}

bool tool_map_declares(const struct tool_map *map, const char *name)
{
    const GArray *rules = find_rules(map, name);
    return rules && g_array_index(rules, struct tool_rule, 0).declared;
}

const char *tool_map_sole_argument(const struct tool_map *map, const char *name)
{
    const GArray *rules = find_rules(map, name);
    if (!rules || rules->len != 1)
        return NULL;
    const struct tool_rule *rule = &g_array_index(rules, struct tool_rule, 0);
    if (rule->tool.key && rule->recipient)
        return NULL;
    return rule->tool.key ? rule->tool.key : rule->recipient;
}

static void add_rule(struct tool_map *map, struct tool_rule rule)
{
    GArray *rules = g_hash_table_lookup(map->rules, rule.tool.name);
    if (!rules) {
        rules = g_array_new(false, false, sizeof(struct tool_rule));
        g_hash_table_insert(map->rules, (gpointer)rule.tool.name, rules);
    }
    g_array_append_val(rules, rule);
}

static bool check_entry_types(json_t *entry, GError **error)
{
    static const char *const type_names[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a text",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "a boolean",
        [JSON_FALSE] = "a boolean",  [JSON_NULL] = "null",
    };
    if (!json_is_object(entry))
        return fail(error, ERROR_USAGE, "an entry must be an object, not %s",
                    type_names[json_typeof(entry)]);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(entry, key, value)
        if (!json_is_string(value) &&
            text_is_one_of(text_of(key), "effect file resource recipient classification"))
            return fail(error, ERROR_USAGE, "\"%s\" must be a text (a JSON string), not %s%s", key,
                        type_names[json_typeof(value)],
                        json_is_array(value) ? "; for several, make a list of entries" : "");
    return true;
}

/* A tool that deletes one name and makes another moves the content. */
static void mark_moves(GArray *rules)
{
    bool makes = false;
    for (guint i = 0; i < rules->len; i++) {
        const enum effect effect = g_array_index(rules, struct tool_rule, i).tool.effect;
        makes |= effect_is_change(effect) && effect != EFFECT_DELETE;
    }
    for (guint i = 0; makes && i < rules->len; i++)
        if (g_array_index(rules, struct tool_rule, i).tool.effect == EFFECT_DELETE)
            g_array_index(rules, struct tool_rule, i).tool.reading = READS_TREE;
}

static bool read_rule(struct tool_map *map, const char *name, json_t *entry, GError **error)
{
    struct tool_rule rule = { .tool.name = name, .declared = true };
    const char *effect = NULL;
    const char *file = NULL;
    const char *resource = NULL;
    if (!check_entry_types(entry, error))
        return false;
    json_error_t fault;
    if (json_unpack_ex(entry, &fault, JSON_STRICT, "{ss s?s s?s s?s s?s}", "effect", &effect,
                       "file", &file, "resource", &resource, "recipient", &rule.recipient,
                       "classification", &rule.classification) != 0)
        return fail(error, ERROR_USAGE, "%s", fault.text);
    rule.tool.effect = field_choice_find(FIELD_EFFECT, effect, strlen(effect));
    rule.tool.key = file ? file : resource;
    rule.tool.naming = file ? NAMES_FILE : NAMES_TEXT;
    if (!rule.tool.effect)
        return fail(error, ERROR_USAGE, "\"%s\" is not an effect", effect);
    if (file && resource)
        return fail(error, ERROR_USAGE,
                    "give \"file\" or \"resource\"; for both, make a list of two");
    if ((rule.tool.key && !node_check_path(rule.tool.key, error)) ||
        (rule.recipient && !node_check_path(rule.recipient, error)))
        return false;
    add_rule(map, rule);
    return true;
}

static bool read_file(struct tool_map *map, const char *path, GError **error)
{
    g_autofree char *text = file_read_text(path, ERROR_USAGE, error);
    if (!text)
        return false;
    json_error_t fault;
    json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, &fault);
    if (!document)
        return fail(error, ERROR_USAGE, "%s:%d: %s", path, fault.line, fault.text);
    g_ptr_array_add(map->documents, document);
    if (!json_is_object(document))
        return fail(error, ERROR_USAGE, "%s: expected an object with a member for each tool", path);
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(document, name, entry) {
        g_hash_table_remove(map->rules, name);
        const size_t count = json_array_size(entry);
        for (size_t i = 0; i < MAX(count, 1); i++)
            if (!read_rule(map, name, count > 0 ? json_array_get(entry, i) : entry, error))
                return fail_within(error, "%s: %s: ", path, name);
        mark_moves(g_hash_table_lookup(map->rules, name));
    }
    return true;
}

static void free_rules(gpointer rules)
{
    g_array_unref(rules);
}

static void free_document(gpointer document)
{
    json_decref(document);
}

struct tool_map *tool_map_load(const char *const *paths, GError **error)
{
    g_autoptr(ToolMap) map = g_new(struct tool_map, 1);
    map->rules = string_map_new(NULL, free_rules);
    map->documents = g_ptr_array_new_with_free_func(free_document);
    const struct known_tool *const shipped[] = { mcp_tools, claude_tools };
    for (size_t i = 0; i < G_N_ELEMENTS(shipped); i++)
        for (const struct known_tool *tool = shipped[i]; tool->name; tool++)
            add_rule(map,
                     (struct tool_rule){ .tool = *tool, .is_claudes = shipped[i] == claude_tools });
    for (; *paths; paths++)
        if (!read_file(map, *paths, error))
            return NULL;
    return g_steal_pointer(&map);
}

void tool_map_free(struct tool_map *map)
{
    if (!map)
        return;
    g_hash_table_unref(map->rules);
    g_ptr_array_unref(map->documents);
    g_free(map);
}

bool tool_message_check(struct bytes message, GError **error)
{
    if (!json_check_strict(message, NULL, NULL, error))
        return false;
    const struct node params = node_member((struct node){ message }, "params");
    if (json_keys_differ_by_case((struct node){ message }) || json_keys_differ_by_case(params))
        return fail(error, ERROR_INPUT, "it repeats a key in another letter case");
    return true;
}
