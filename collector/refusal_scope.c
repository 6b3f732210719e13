#include "collector/refusal_scope.h"

#include "base/json/json_nesting.h"
#include "base/json/json_node.h"
#include "base/json/json_scanner.h"
#include "base/text.h"
#include "query/coverage/gaps.h"

enum {
    READABLE_BYTES = 64 << 10 /* how far into refused text its scope is looked for */
};

static bool skip_past(struct cursor *in, const char *token)
{
    while (in->left > 0 && g_ascii_isspace(*in->at))
        cursor_u8(in);
    const size_t size = strlen(token);
    return bytes_equal(cursor_bytes(in, size), (struct bytes){ (const uint8_t *)token, size });
}

/* NULL unless the JSON starts with a string that is valid text, and not empty. */
static char *first_string(struct bytes json)
{
    struct scanner scanner = scanner_over(json);
    g_autoptr(GString) buffer = g_string_new(NULL);
    struct json_token token;
    const bool is_text = scanner_token(&scanner, buffer, &token) && token.type == TOKEN_STRING &&
                         token.size > 0 && g_utf8_validate_len(token.text, token.size, NULL);
    return is_text ? g_strndup(token.text, token.size) : NULL;
}

/* The text of a member of the outermost object, or NULL. Never one from inside a payload. */
static char *readable_member(struct bytes text, const char *quoted_name)
{
    struct nesting nesting = { 0 };
    text.size = MIN(text.size, READABLE_BYTES);
    for (struct cursor in = cursor_over(text); in.left > 0;) {
        struct cursor ahead = in;
        if (*in.at == '"' && nesting.depth == 1 && !nesting.in_string &&
            skip_past(&ahead, quoted_name) && skip_past(&ahead, ":"))
            return first_string((struct bytes){ ahead.at, ahead.left });
        nesting_step(&nesting, cursor_u8(&in));
        if (nesting.depth == 0 && !g_ascii_isspace(in.at[-1]))
            break;
    }
    return NULL;
}

static char *cleaned(struct redactor *redactor, enum field_id id, const char *text)
{
    return text ? redactor_clean(redactor, id, text) : NULL;
}

/* The source that the event would have had in the log. */
static char *local_source(struct redactor *redactor, struct bytes text)
{
    g_autofree char *source = readable_member(text, "\"source\"");
    if (source)
        return cleaned(redactor, FIELD_SOURCE, source);
    g_autofree char *name = readable_member(text, "\"component\"");
    const uint8_t component = name ? field_choice_find(FIELD_COMPONENT, name, strlen(name)) : 0;
    return g_strdup(field_choice_name(FIELD_COMPONENT, component));
}

/* What the event says of a field. A broken line may be several events, and a repeated key has
 * several values, so neither says anything. */
static char *named(struct redactor *redactor, enum field_id id, struct bytes text,
                   const struct event *event)
{
    if (event)
        return g_strdup(event_text(event, id));
    struct node object;
    if (text.size > READABLE_BYTES || !text_opens_object(text) ||
        !node_parse_object(text, &object, NULL))
        return NULL;
    const struct node member = node_sole_member(object, fields[id].name);
    g_autofree char *value = node_exists(member) ? first_string(member.json) : NULL;
    return cleaned(redactor, id, value);
}

struct refusal_scope refusal_scope_of(struct redactor *redactor, const struct token *token,
                                      struct bytes text, const struct event *event)
{
    if (!token)
        return (struct refusal_scope){ .source = local_source(redactor, text) };
    g_autofree char *written = event ? NULL : readable_member(text, "\"source\"");
    g_autofree char *source = event ? g_strdup(event_text(event, FIELD_SOURCE))
                                    : cleaned(redactor, FIELD_SOURCE, written);
    g_autofree char *principal = token->principal ? g_strdup(token->principal)
                                                  : named(redactor, FIELD_PRINCIPAL, text, event);
    return (struct refusal_scope){
        .source = g_strdup(source && token_allows_source(token, source) ? source : token->name),
        .tenant =
            token->tenant ? g_strdup(token->tenant) : named(redactor, FIELD_TENANT, text, event),
        .principal =
            principal ? gap_principal_digest(redactor_digester(redactor), principal) : NULL,
    };
}

void refusal_scope_clear(struct refusal_scope *scope)
{
    g_free(scope->source);
    g_free(scope->tenant);
    g_free(scope->principal);
}
