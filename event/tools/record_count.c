#include "event/tools/record_count.h"

/* What follows that first step of the path, or NULL if it has another. */
static const char *path_below(const char *path, const char *root)
{
    const char *rest = path && g_str_has_prefix(path, root) ? path + strlen(root) : NULL;
    return rest && strchr(".[", *rest) ? rest + (*rest == '.') : NULL;
}

bool record_count_check_path(const char *path, GError **error)
{
    if ((!path_below(path, "arguments") && !path_below(path, "result")) || strstr(path, "[*]") ||
        strstr(path, ":]"))
        return fail(error, ERROR_USAGE,
                    "\"records\" must be the path of one list or number, such as \"result.rows\" "
                    "or \"arguments.ids\"");
    return node_check_path(path, error);
}

const char *record_count_argument(const char *path)
{
    return path_below(path, "arguments");
}

static struct bytes without_space(struct bytes text)
{
    while (text.size > 0 && g_ascii_isspace(text.at[0]))
        text = (struct bytes){ text.at + 1, text.size - 1 };
    return text_trimmed(text);
}

static void count_member(struct bytes name G_GNUC_UNUSED, struct node value G_GNUC_UNUSED,
                         void *count)
{
    ++*(int64_t *)count;
}

static int64_t count_entries(struct node value)
{
    int64_t count = 0;
    node_visit_members(value, count_member, &count);
    FOR_EACH_NODE(element, value)
        count++;
    return count;
}

/* Servers take 5.0 and "5" for 5, "[1,2]" for a list, and some a negative limit for none. */
static int64_t count_of(struct node value)
{
    if (!node_exists(value))
        return -1;
    if (node_type(value) == NODE_ARRAY || node_type(value) == NODE_OBJECT)
        return count_entries(value);
    g_auto(Arena) memory = { 0 };
    const struct bytes text = without_space(node_text(value, &memory));
    const char *digits = arena_copy(&memory, text.at, text.size);
    char *end = NULL;
    const double number = g_ascii_strtod(digits, &end);
    if (end == digits || *end)
        return MAX(1, count_entries((struct node){ text }));
    return number >= 0 && number < INT32_MAX ? (int64_t)number : INT32_MAX;
}

/* JSON may come inside a string. Prose is no value. */
static struct node decoded(struct node value, struct arena *memory)
{
    const struct node inner = { node_type(value) == NODE_STRING
                                    ? without_space(node_text(value, memory))
                                    : value.json };
    const bool is_prose =
        node_type(inner) == NODE_LITERAL && !text_has_only(inner.json, "0123456789");
    return is_prose ? (struct node){ 0 } : inner;
}

static int64_t count_in_result(struct bytes result, const char *path)
{
    g_auto(Arena) memory = { 0 };
    const struct node whole = decoded((struct node){ without_space(result) }, &memory);
    /* Some clients give a hook only the content of an MCP result. */
    const struct node content =
        node_type(whole) == NODE_ARRAY ? whole : node_member(whole, "content");
    const struct node block = node_next(content, (struct node){ 0 });
    const bool is_text = node_is(node_member(block, "type"), "text");
    const struct node none = { 0 };
    const struct node places[] = { node_member(whole, "structuredContent"),
                                   is_text ? decoded(node_member(block, "text"), &memory) : none,
                                   *path || !is_text ? whole : none };
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const struct node value = *path ? node_get(places[i], path) : places[i];
        if (node_exists(value) && node_type(value) != NODE_OBJECT)
            return count_of(value);
    }
    return -1;
}

int64_t record_count_of(const struct tool_call *call, struct bytes result)
{
    const char *in_arguments = record_count_argument(call->records_path);
    const char *in_result = path_below(call->records_path, "result");
    if (in_arguments)
        return count_of(*in_arguments ? node_get(call->arguments, in_arguments) : call->arguments);
    return in_result ? count_in_result(result, in_result) : -1;
}

void record_count_set(struct event *first, const struct tool_call *call, struct bytes result)
{
    const int64_t count = record_count_of(call, result);
    if (count >= 0)
        event_set_number(first, FIELD_RECORDS, count);
}
