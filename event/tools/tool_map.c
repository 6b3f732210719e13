/* Reads the operator's --tools files. */
#include "base/file.h"
#include "base/hash_table.h"
#include "base/json/json.h"
#include "event/tools/record_count.h"
#include "event/tools/tool_rules.h"

static void add_rule(struct tool_map *map, struct tool_rule rule)
{
    GArray *rules = g_hash_table_lookup(map->rules, rule.tool.name);
    if (!rules) {
        rules = g_array_new(false, false, sizeof(struct tool_rule));
        g_hash_table_insert(map->rules, (gpointer)rule.tool.name, rules);
    }
    g_array_append_val(rules, rule);
}

#define ENTRY_KEYS "effect file resource shell cwd recipient classification records"

static bool check_entry(json_t *entry, GError **error)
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
    json_object_foreach(entry, key, value) {
        if (!text_is_one_of(text_of(key), ENTRY_KEYS))
            return fail(error, ERROR_USAGE, "unknown key \"%s\"; an entry takes: " ENTRY_KEYS, key);
        if (!json_is_string(value))
            return fail(error, ERROR_USAGE, "\"%s\" must be a text (a JSON string), not %s%s", key,
                        type_names[json_typeof(value)],
                        json_is_array(value) ? "; for several, make a list of entries" : "");
    }
    return json_object_get(entry, "effect") || json_object_get(entry, "shell") ||
           fail(error, ERROR_USAGE, "an entry needs \"effect\", or \"shell\"");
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

static bool check_rule(const struct tool_rule *rule, GError **error)
{
    const struct known_tool *tool = &rule->tool;
    const bool is_shell = naming_is_shell(tool->naming);
    if (is_shell && (tool->effect != EFFECT_EXECUTE || rule->recipient))
        return fail(error, ERROR_USAGE,
                    "\"shell\" takes no \"recipient\", and no \"effect\" but "
                    "\"execute\": its line says what it does");
    if (!is_shell && tool->folder_keys[0])
        return fail(error, ERROR_USAGE, "\"cwd\" needs \"shell\"");
    const char *const paths[] = { tool->key, tool->folder_keys[0], rule->recipient };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (paths[i] && !node_check_path(paths[i], error))
            return false;
    return !rule->records || record_count_check_path(rule->records, error);
}

static bool read_rule(struct tool_map *map, const char *name, json_t *entry, GError **error)
{
    if (!check_entry(entry, error))
        return false;
    struct tool_rule rule = { .tool.name = name,
                              .tool.folder_keys[0] = json_text_at(entry, "cwd"),
                              .recipient = json_text_at(entry, "recipient"),
                              .classification = json_text_at(entry, "classification"),
                              .records = json_text_at(entry, "records"),
                              .origin = FROM_OPERATOR };
    const char *effect =
        json_object_get(entry, "effect") ? json_text_at(entry, "effect") : "execute";
    const char *file = json_text_at(entry, "file");
    const char *resource = json_text_at(entry, "resource");
    const char *shell = json_text_at(entry, "shell");
    rule.tool.effect = field_choice_find(FIELD_EFFECT, effect, strlen(effect));
    rule.tool.key = shell ? shell : file ? file : resource;
    rule.tool.naming = shell ? NAMES_SHELL_LINE : file ? NAMES_FILE : NAMES_TEXT;
    if (!rule.tool.effect)
        return fail(error, ERROR_USAGE, "\"%s\" is not an effect", effect);
    if ((file != NULL) + (resource != NULL) + (shell != NULL) > 1)
        return fail(error, ERROR_USAGE,
                    "give \"file\" or \"resource\" or \"shell\"; for several, make a list");
    if (rule.records && g_hash_table_contains(map->rules, name))
        return fail(error, ERROR_USAGE,
                    "only a tool's first entry takes \"records\", since a call is counted once");
    if (!check_rule(&rule, error))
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
    g_autoptr(ToolMap) map = g_new0(struct tool_map, 1);
    map->rules = string_map_new(NULL, free_rules);
    map->documents = g_ptr_array_new_with_free_func(free_document);
    for (; *paths; paths++)
        if (!read_file(map, *paths, error))
            return NULL;
    return g_steal_pointer(&map);
}

void tool_map_add_client(struct tool_map *map, const struct known_tool *tools)
{
    map->client = tools;
}

void tool_map_free(struct tool_map *map)
{
    if (!map)
        return;
    g_hash_table_unref(map->rules);
    g_ptr_array_unref(map->documents);
    g_free(map);
}
