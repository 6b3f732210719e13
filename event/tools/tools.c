#include "event/tools/tools.h"

#include "base/file.h"
#include "base/hash_table.h"
#include "base/json/json.h"
#include "base/json/json_strict.h"
#include "event/tools/shell.h"

struct tool_rule {
    struct known_tool tool;
    const char *recipient, *classification;
    bool declared;
};

struct tool_map {
    GHashTable *rules; /* an array of struct tool_rule for each name */
    GPtrArray *documents;
};

void tool_call_init_named(struct tool_call *call, struct bytes text, struct node arguments)
{
    *call = (struct tool_call){ .arguments = arguments,
                                .targets = g_array_new(false, false, sizeof(struct target)) };
    char *operation = arena_copy(&call->memory, text.at, text.size);
    for (size_t i = 0; i < text.size; i++) /* a NUL must not make it pass for a shorter name */
        if (operation[i] == '\0')
            operation[i] = '\x01';
    call->operation = operation;
}

void tool_call_init(struct tool_call *call, struct node name, struct node arguments)
{
    g_auto(Arena) memory = { 0 };
    tool_call_init_named(call, node_text(name, &memory), arguments);
}

void tool_call_clear(struct tool_call *call)
{
    g_clear_pointer(&call->targets, g_array_unref);
    arena_clear(&call->memory);
}

/* A file's name may hold the marks that would start a URL's query or fragment. */
static void file_uri_append(GString *out, struct bytes path)
{
    g_string_append(out, "file://");
    for (size_t i = 0; i < path.size; i++) {
        if (path.at[i] == '%' || path.at[i] == '?' || path.at[i] == '#')
            g_string_append_printf(out, "%%%02X", path.at[i]);
        else
            put_u8(out, path.at[i]);
    }
}

static void name_file(struct tool_call *call, struct target *target, const char *path,
                      const char *cwd)
{
    target->resource = path;
    /* A server chooses for itself what a relative path starts from, and what ~ is. */
    target->unresolved = path[0] != '/' && (!cwd || cwd[0] != '/' || path[0] == '~');
    if (target->unresolved)
        return;
    g_autofree char *normal = g_canonicalize_filename(path, cwd ? cwd : "/");
    target->path = arena_strdup(&call->memory, normal + (normal[1] == '/'));
    g_autoptr(GString) uri = g_string_new(NULL);
    file_uri_append(uri, text_of(target->path));
    target->resource = arena_strdup(&call->memory, uri->str);
    /* A server may open the composed name instead, which a pattern would have matched. */
    g_autofree char *composed = g_utf8_normalize(normal, -1, G_NORMALIZE_NFC);
    target->unresolved = g_strcmp0(composed, normal) != 0;
}

/* Parsers differ on these: some take a backslash for a slash, and drop tabs and line ends. */
static bool is_ambiguous_url(const char *name)
{
    const char *scheme = g_uri_peek_scheme(name);
    return scheme && strpbrk(name, g_str_equal(scheme, "file") ? "\\\t\r\n?#" : "\\\t\r\n");
}

void tool_call_add(struct tool_call *call, struct target target, enum naming naming,
                   struct node value, const char *cwd)
{
    struct bytes text = node_text(value, &call->memory);
    text = naming == NAMES_PROGRAM ? shell_program(text) : text;
    /* A data: URL holds its content, after the comma. */
    if (naming == NAMES_TEXT && text.size > 5 &&
        g_ascii_strncasecmp((const char *)text.at, "data:", 5) == 0)
        text = text_take_until(&text, ",");
    const char *name = arena_copy(&call->memory, text.at, text.size);
    const bool is_file_url = g_strcmp0(g_uri_peek_scheme(name), "file") == 0;
    g_autofree char *path = is_file_url ? g_filename_from_uri(name, NULL, NULL) : NULL;
    const bool unclear = target.unresolved || (naming != NAMES_FILE &&
                                               (is_ambiguous_url(name) || (is_file_url && !path)));
    if (node_type(value) > NODE_LITERAL || strlen(name) < text.size)
        target.unresolved = true;
    else if (path && naming != NAMES_FILE)
        name_file(call, &target, path, NULL);
    else if (naming == NAMES_FILE && (text.size > 0 || cwd))
        name_file(call, &target, text.size > 0 ? name : ".", cwd);
    else if (text.size > 0)
        target.resource = name;
    target.unresolved |= unclear;
    call->opaque |= naming == NAMES_PROGRAM;
    if (call->targets->len < TOOL_TARGETS_MAX)
        g_array_append_val(call->targets, target);
    else
        g_array_index(call->targets, struct target, TOOL_TARGETS_MAX - 1).unresolved = true;
}

static void add_resources(const struct known_tool *tool, struct target target,
                          struct tool_call *call, const char *cwd)
{
    const struct node absent = { 0 };
    const struct node value = tool->key ? node_get(call->arguments, tool->key) : absent;
    if (node_type(value) != NODE_ARRAY) {
        tool_call_add(call, target, tool->naming, value, cwd);
        return;
    }
    bool empty = true;
    FOR_EACH_NODE(element, value) {
        tool_call_add(call, target, tool->naming, element, cwd);
        empty = false;
    }
    if (empty)
        tool_call_add(call, target, tool->naming, absent, cwd);
}

/* A text that holds several addresses could match a pattern by its last one. */
static struct target addressed(struct target target, struct node to, struct arena *memory)
{
    const struct bytes text = node_text(to, memory);
    const char *name = arena_copy(memory, text.at, text.size);
    target.recipient = text.size > 0 ? name : NULL;
    target.unresolved |= strcspn(name, ",; \t\r\n") < text.size;
    return target;
}

static bool reads_a_tree(const char *tool)
{
    static const char *const tools[] = { "Grep", "Glob", "search_files", "directory_tree", NULL };
    return g_strv_contains(tools, tool);
}

/* Glob's pattern can lead out of its `path`. */
static bool leaves_its_tree(struct tool_call *call)
{
    if (!g_str_equal(call->operation, "Glob"))
        return false;
    const struct bytes text = node_text(node_member(call->arguments, "pattern"), &call->memory);
    const char *pattern = arena_copy(&call->memory, text.at, text.size);
    return g_regex_match_simple("(^|[{,])[/~]|\\.\\.", pattern, 0, 0);
}

static void apply_rule(const struct tool_rule *rule, struct tool_call *call, const char *cwd)
{
    const struct target target = {
        .effect = rule->tool.effect,
        .declared = rule->declared,
        .classification = rule->classification,
        .recursive = reads_a_tree(call->operation),
        .unresolved = leaves_its_tree(call),
    };
    const struct node to =
        rule->recipient ? node_get(call->arguments, rule->recipient) : (struct node){ 0 };
    const guint before = call->targets->len;
    FOR_EACH_NODE(element, to) {
        if (call->targets->len == TOOL_TARGETS_MAX) {
            g_array_index(call->targets, struct target, TOOL_TARGETS_MAX - 1).unresolved = true;
            return;
        }
        add_resources(&rule->tool, addressed(target, element, &call->memory), call, cwd);
    }
    if (call->targets->len == before)
        add_resources(&rule->tool, addressed(target, to, &call->memory), call, cwd);
}

void known_tools_describe(const struct known_tool *tools, struct tool_call *call, const char *cwd)
{
    for (const struct known_tool *tool = tools; tool->name; tool++)
        if (g_str_equal(tool->name, call->operation))
            apply_rule(&(struct tool_rule){ .tool = *tool }, call, cwd);
}

void tool_map_describe(const struct tool_map *map, struct tool_call *call, const char *cwd)
{
    const GArray *rules = g_hash_table_lookup(map->rules, call->operation);
    for (guint i = 0; rules && i < rules->len; i++)
        apply_rule(&g_array_index(rules, struct tool_rule, i), call, cwd);
    if (!rules) {
        call->opaque = true;
        g_array_append_vals(call->targets, &(struct target){ .effect = EFFECT_UNKNOWN }, 1);
    }
}

bool tool_map_declares(const struct tool_map *map, const char *name)
{
    const GArray *rules = g_hash_table_lookup(map->rules, name);
    return rules && g_array_index(rules, struct tool_rule, 0).declared;
}

const char *tool_map_sole_argument(const struct tool_map *map, const char *name)
{
    const GArray *rules = g_hash_table_lookup(map->rules, name);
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

static bool read_rule(struct tool_map *map, const char *name, json_t *entry, GError **error)
{
    struct tool_rule rule = { .tool.name = name, .declared = true };
    const char *effect = NULL;
    const char *file = NULL;
    const char *resource = NULL;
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
    const struct known_tool *const shipped[] = { filesystem_tools, claude_tools };
    for (size_t i = 0; i < G_N_ELEMENTS(shipped); i++)
        for (const struct known_tool *tool = shipped[i]; tool->name; tool++)
            add_rule(map, (struct tool_rule){ .tool = *tool });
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
    if (json_keys_differ_by_case((struct node){ message }) || json_keys_differ_by_case(params) ||
        json_keys_differ_by_case(node_member(params, "arguments")))
        return fail(error, ERROR_INPUT, "it repeats a key");
    return true;
}
