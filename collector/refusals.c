#include "collector/refusals.h"

#include "base/json/json.h"
#include "base/json/json_nesting.h"
#include "base/json/json_scanner.h"

enum {
    READABLE_BYTES = 64 << 10 /* how far into refused text its source is looked for */
};

struct group {
    char *source; /* NULL if unknown */
    char *cause;
    int64_t count;
};

struct refusals {
    struct redactor *redactor;
    const char *sender;
    GArray *groups;
};

static void group_clear(void *element)
{
    struct group *group = element;
    g_free(group->source);
    g_free(group->cause);
}

struct refusals *refusals_new(struct redactor *redactor, const char *sender)
{
    struct refusals *refusals = g_new(struct refusals, 1);
    *refusals = (struct refusals){
        .redactor = redactor,
        .sender = sender,
        .groups = g_array_new(FALSE, FALSE, sizeof(struct group)),
    };
    g_array_set_clear_func(refusals->groups, group_clear);
    return refusals;
}

void refusals_free(struct refusals *refusals)
{
    if (!refusals)
        return;
    g_array_unref(refusals->groups);
    g_free(refusals);
}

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

/* The source that the event would have had in the log. */
static char *source_of(const struct refusals *refusals, struct bytes text)
{
    g_autofree char *source = readable_member(text, "\"source\"");
    if (source)
        return redactor_clean(refusals->redactor, FIELD_SOURCE, source);
    if (refusals->sender)
        return g_strdup(refusals->sender);
    g_autofree char *name = readable_member(text, "\"component\"");
    const uint8_t component = name ? field_choice_find(FIELD_COMPONENT, name, strlen(name)) : 0;
    return g_strdup(field_choice_name(FIELD_COMPONENT, component));
}

/* False if that needs a new group and there are `groups_max` already. */
static bool count_in(GArray *groups, const char *source, const char *cause, guint groups_max)
{
    for (guint i = 0; i < groups->len; i++) {
        struct group *group = &g_array_index(groups, struct group, i);
        if (g_strcmp0(group->source, source) == 0 && strcmp(group->cause, cause) == 0) {
            group->count++;
            return true;
        }
    }
    if (groups->len >= groups_max)
        return false;
    const struct group group = { .source = g_strdup(source), .cause = g_strdup(cause), .count = 1 };
    g_array_append_val(groups, group);
    return true;
}

/* An offset would make every cause different. */
static char *without_offset(const char *message)
{
    const char *offset = strstr(message, " at byte ");
    return offset ? g_strndup(message, (size_t)(offset - message)) : g_strdup(message);
}

void refusals_add(struct refusals *refusals, struct bytes text, const char *message)
{
    static const char various[] = "various causes";
    g_autofree char *cause = without_offset(message);
    g_autofree char *source = source_of(refusals, text);
    if (!count_in(refusals->groups, source, cause, REFUSAL_GROUPS_MAX) &&
        !count_in(refusals->groups, source, various, 2 * REFUSAL_GROUPS_MAX))
        count_in(refusals->groups, NULL, various, G_MAXUINT);
}

void refusals_flush(struct refusals *refusals, struct batch *batch)
{
    g_autoptr(GString) attrs = g_string_new(NULL);
    for (guint i = 0; i < refusals->groups->len; i++) {
        const struct group *group = &g_array_index(refusals->groups, struct group, i);
        g_string_truncate(attrs, 0);
        put_bytes(attrs, "cause", sizeof "cause");
        put_bytes(attrs, group->cause, strlen(group->cause) + 1);

        struct event reject;
        event_init_log(&reject, KIND_LOG_REJECT);
        event_set_text(&reject, FIELD_SENDER, refusals->sender);
        event_set_text(&reject, FIELD_SOURCE, group->source);
        event_set_number(&reject, FIELD_RECORDS, group->count);
        event_set(&reject, FIELD_ATTRS, (struct value){ .text = attrs->str, .size = attrs->len });
        batch_add(batch, &reject);
    }
    g_array_set_size(refusals->groups, 0);
}
