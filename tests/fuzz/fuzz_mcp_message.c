/* Whatever a line holds, a denial of it is one line of JSON, whose id is never null. A list
 * of tools stays as well formed as it was, whichever are hidden. */
#include "base/json/json_strict.h"
#include "enforce/mcp/mcp_message.h"
#include "enforce/mcp/tool_list.h"
#include "tests/fuzz/fuzz.h"

static void check_uri(struct node uri, void *line)
{
    const struct bytes *whole = line;
    g_assert(uri.json.size == 0 ||
             (uri.json.at >= whole->at && uri.json.at + uri.json.size <= whole->at + whole->size));
}

static void check_list(struct bytes line)
{
    const struct node response = mcp_message_of(line);
    g_autoptr(ToolList) list = tool_list_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (!mcp_envelope_is_plain(line) || !tool_list_add_page(list, response, seen, NULL))
        return;
    for (guint i = 0; i < list->tools->len; i++)
        ((struct listed_tool *)list->tools->pdata[i])->is_shown = (i + line.size) % 2;
    g_autoptr(GString) shown = g_string_new(NULL);
    tool_list_put_shown(list, response, shown);
    mcp_set_member(shown, "result", "cacheScope", "\"private\"");
    g_assert(!json_check_strict(line, NULL, NULL, NULL) ||
             json_check_strict(bytes_of(shown), NULL, NULL, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes line = { data, size };
    const struct node message = mcp_message_of(line);
    g_autofree char *ambiguity = mcp_find_ambiguity(line);
    g_assert(!mcp_needs_decision(message) || !mcp_is_response(message));
    mcp_visit_embedded(message, check_uri, &line);
    check_list(line);

    g_autoptr(GString) reply = g_string_new(NULL);
    mcp_put_denial(reply, message, ambiguity ? ambiguity : "denied");
    g_assert(json_check_strict(bytes_of(reply), NULL, NULL, NULL));
    g_assert(memchr(reply->str, '\n', reply->len) == reply->str + reply->len - 1);
    const struct node id = node_member((struct node){ bytes_of(reply) }, "id");
    g_assert(id.json.size == 0 || node_exists(id));
    return 0;
}
