#include "enforce/mcp/tool_list.h"

#include "base/hash_table.h"
#include "base/json/json_canonical.h"
#include "base/json/json_strict.h"
#include "base/text.h"

enum {
    PAGE_MAX_BYTES = 16 << 20
};

static void free_tool(void *data)
{
    struct listed_tool *tool = data;
    g_free(tool->name);
    g_free(tool->first_digest);
    g_free(tool->digest);
    g_free(tool);
}

struct tool_list *tool_list_new(void)
{
    const struct tool_list list = { .tools = g_ptr_array_new_with_free_func(free_tool),
                                    .by_name = string_map_new(NULL, NULL),
                                    .failure = g_strdup("none was at hand") };
    return g_memdup2(&list, sizeof list);
}

void tool_list_free(struct tool_list *list)
{
    if (!list)
        return;
    g_hash_table_unref(list->by_name);
    g_ptr_array_unref(list->tools);
    g_free(list->server_name);
    g_free(list->failure);
    g_free(list);
}

char *portable_digest_of(struct bytes bytes)
{
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes.at, bytes.size);
    return g_strconcat("sha256:", hash, NULL);
}

struct listed_tool *tool_list_find(const struct tool_list *list, const char *name)
{
    return name ? g_hash_table_lookup(list->by_name, name) : NULL;
}

/* Takes the name. */
static struct listed_tool *add_tool(struct tool_list *list, char *name)
{
    struct listed_tool *tool = g_new0(struct listed_tool, 1);
    tool->name = name;
    g_ptr_array_add(list->tools, tool);
    g_hash_table_insert(list->by_name, name, tool);
    return tool;
}

/* NULL unless it has a name that a call could give. The caller frees it. */
static char *name_of(struct node definition)
{
    g_auto(Arena) arena = { 0 };
    const struct node value = node_member(definition, "name");
    const struct bytes name = node_text(value, &arena);
    const bool is_valid = node_type(value) == NODE_STRING && name.size > 0 &&
                          name.size <= TOOL_NAME_MAX_BYTES && !memchr(name.at, '\0', name.size);
    return is_valid ? g_strndup((const char *)name.at, name.size) : NULL;
}

static struct listed_tool *tool_of(const struct tool_list *list, struct node definition)
{
    g_autofree char *name = name_of(definition);
    return tool_list_find(list, name);
}

static enum tool_status read_definition(struct listed_tool *tool, struct node definition)
{
    if (!json_check_strict(definition.json, NULL, NULL, NULL) ||
        json_keys_differ_by_case(definition))
        return TOOL_AMBIGUOUS;
    g_autoptr(GString) form = g_string_new(NULL);
    json_put_canonical(form, definition.json);
    g_free(tool->digest);
    tool->digest = portable_digest_of(bytes_of(form));
    return TOOL_LISTED;
}

/* A name stays repeated until a whole listing has it once. `seen` maps a tool to its status in this
 * listing alone. False if there is no room. */
static bool add_definition(struct tool_list *list, struct node definition, GHashTable *seen)
{
    g_autofree char *name = name_of(definition);
    struct listed_tool *tool = tool_list_find(list, name);
    if (!tool && name && list->tools->len < LISTED_TOOLS_MAX)
        tool = add_tool(list, g_steal_pointer(&name));
    if (!tool)
        return !name;
    const enum tool_status status =
        g_hash_table_contains(seen, tool) ? TOOL_REPEATED : read_definition(tool, definition);
    g_hash_table_insert(seen, tool, GINT_TO_POINTER(status));
    if (tool->status != TOOL_REPEATED)
        tool->status = status;
    return true;
}

static void keep_first_digests(struct tool_list *list)
{
    for (guint i = 0; i < list->tools->len; i++) {
        struct listed_tool *tool = list->tools->pdata[i];
        if (tool->status == TOOL_LISTED && !tool->first_digest)
            tool->first_digest = g_strdup(tool->digest);
    }
}

static bool is_list_result(struct node result)
{
    const struct node tools = node_member(result, "tools");
    struct node last = { 0 };
    FOR_EACH_NODE(definition, tools)
        last = definition;
    return node_parse_object(result.json, &result, NULL) &&
           g_utf8_validate_len((const char *)result.json.at, result.json.size, NULL) &&
           !json_keys_differ_by_case(result) && node_type(tools) == NODE_ARRAY &&
           node_ends_after(tools, last);
}

bool tool_list_add_page(struct tool_list *list, struct node response, GHashTable *seen,
                        GError **error)
{
    const struct node result = node_member(response, "result");
    if (response.json.size > PAGE_MAX_BYTES)
        return fail(error, ERROR_INPUT, "a page of the server's list is over 16 MiB");
    if (!node_exists(result))
        return fail(error, ERROR_INPUT, "the server answered with an error");
    if (!is_list_result(result))
        return fail(error, ERROR_INPUT, "the server's answer is not a well-formed list of tools");
    const struct node tools = node_member(result, "tools");
    bool has_room = true;
    FOR_EACH_NODE(definition, tools)
        has_room = has_room && add_definition(list, definition, seen);
    keep_first_digests(list);
    return has_room || fail(error, ERROR_INPUT, "the server has listed over 4,096 tools");
}

void tool_list_set_failure(struct tool_list *list, const char *cause)
{
    g_free(list->failure);
    list->failure = g_strdup(cause);
}

void tool_list_finish(struct tool_list *list, GHashTable *seen)
{
    for (guint i = 0; i < list->tools->len; i++) {
        struct listed_tool *tool = list->tools->pdata[i];
        tool->status = (enum tool_status)GPOINTER_TO_INT(g_hash_table_lookup(seen, tool));
    }
    keep_first_digests(list);
    tool_list_set_failure(list, NULL);
}

static void put_range(GString *out, const uint8_t *start, const uint8_t *end)
{
    put_bytes(out, start, (size_t)(end - start));
}

void tool_list_put_shown(const struct tool_list *list, struct node response, GString *out)
{
    const uint8_t *done = response.json.at;
    bool has_shown = false;
    const struct node tools = node_get(response, "result.tools");
    FOR_EACH_NODE(definition, tools) {
        const struct listed_tool *tool = tool_of(list, definition);
        const bool is_shown = tool && tool->is_shown;
        /* Before the first is the start of the line, and before any other a comma. */
        if (done == response.json.at || (is_shown && has_shown))
            put_range(out, done, definition.json.at);
        if (is_shown)
            put_bytes(out, definition.json.at, definition.json.size);
        has_shown |= is_shown;
        done = definition.json.at + definition.json.size;
    }
    put_range(out, done, response.json.at + response.json.size);
}

static void put_text(GString *out, const char *text)
{
    const struct bytes bytes = text_of(text);
    put_le32(out, (uint32_t)bytes.size);
    put_bytes(out, bytes.at, bytes.size);
}

static char *take_text(struct cursor *in)
{
    const struct bytes text = cursor_bytes(in, cursor_le32(in));
    return text.size > 0 ? g_strndup((const char *)text.at, text.size) : NULL;
}

void tool_list_encode(const struct tool_list *list, GString *out)
{
    put_text(out, list->failure);
    put_text(out, list->server_name);
    for (guint i = 0; i < list->tools->len; i++) {
        const struct listed_tool *tool = list->tools->pdata[i];
        put_text(out, tool->name);
        put_text(out, tool->first_digest);
        put_text(out, tool->digest);
        put_u8(out, (uint8_t)tool->status);
        put_u8(out, tool->is_shown);
    }
}

struct tool_list *tool_list_decode(struct bytes encoded)
{
    struct tool_list *list = tool_list_new();
    struct cursor in = cursor_over(encoded);
    g_free(list->failure);
    list->failure = take_text(&in);
    list->server_name = take_text(&in);
    for (char *name; (name = take_text(&in)) != NULL;) {
        struct listed_tool *tool = add_tool(list, name);
        tool->first_digest = take_text(&in);
        tool->digest = take_text(&in);
        tool->status = cursor_u8(&in);
        tool->is_shown = cursor_u8(&in);
    }
    return list;
}
