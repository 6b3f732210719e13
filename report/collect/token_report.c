#include "report/collect/token_report.h"

#include "base/json/json.h"
#include "report/text_table.h"

static char *join_list(const json_t *token, const char *key)
{
    GString *text = g_string_new(NULL);
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach(json_object_get(token, key), i, item)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               json_is_string(item) ? json_string_value(item) : "?");
    return g_string_free(text, false);
}

static char *describe_state(const json_t *token)
{
    GString *text = g_string_new(json_text_at(token, "state"));
    const bool is_active = g_str_equal(text->str, "active");
    const char *end =
        json_text_at(token, g_str_equal(text->str, "revoked") ? "revoked" : "expires");
    const char *overlap = json_text_at(token, "overlap_until");
    if (end)
        g_string_append_printf(text, " %s %.19sZ", is_active ? "until" : "since", end);
    if (overlap)
        g_string_append_printf(text, "; old secret until %.19sZ", overlap);
    return g_string_free(text, false);
}

void tokens_print(struct output *out, const json_t *tokens, bool as_json)
{
    g_autoptr(TextTable) table = TEXT_TABLE(out, "NAME", "COMPONENTS", "TENANT", "PRINCIPAL",
                                            "SOURCES", "TEMPLATES", "CREATED", "STATE");
    size_t i = 0;
    const json_t *token = NULL;
    json_array_foreach(tokens, i, token) {
        g_autofree char *components = json_is_true(json_object_get(token, "read"))
                                          ? g_strdup("(reads only)")
                                          : join_list(token, "components");
        g_autofree char *sources = join_list(token, "sources");
        g_autofree char *templates = join_list(token, "templates");
        g_autofree char *state = describe_state(token);
        if (as_json)
            print_json(out, token);
        else
            TEXT_TABLE_ADD(table, STYLE_PLAIN, json_text_at(token, "name"), components,
                           json_text_at(token, "tenant"), json_text_at(token, "principal"), sources,
                           templates, json_text_at(token, "created"), state);
    }
    text_table_print(table);
}
