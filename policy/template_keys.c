#include "policy/template_keys.h"

#include "base/suggest.h"
#include "policy/template_edit.h"

enum shape {
    SHAPE_TEXT,
    SHAPE_NUMBER,
    SHAPE_FLAG,
    SHAPE_FLAG_OR_TEXT,
    SHAPE_APPROVAL,
    SHAPE_EFFECT,
    SHAPE_LIST_NAME,
    SHAPE_OBJECT,
};

enum count {
    ONE,
    ANY_NUMBER,
    ONE_OR_MORE,
};

struct key {
    const char *name; /* NULL ends a table */
    const char *meaning;
    enum shape shape;
    enum count count;
    bool required;
    const struct key *keys; /* of an object */
};

/* clang-format off */
#define LIMIT_KEYS                                                                                \
    { "effects", "The effects covered; any if absent", .shape = SHAPE_EFFECT,                     \
      .count = ONE_OR_MORE },                                                                     \
    { "resources", "Patterns for the resource; any if absent", .shape = SHAPE_TEXT,               \
      .count = ONE_OR_MORE },                                                                     \
    { "recipients", "Patterns for the recipient; any if absent", .shape = SHAPE_TEXT,             \
      .count = ONE_OR_MORE },                                                                     \
    { "commands", "A shell's programs, with subcommands and risky flags; any if absent",          \
      .shape = SHAPE_TEXT, .count = ONE_OR_MORE },                                                \
    { "optional", "The lists that also match an event without that field",                        \
      .shape = SHAPE_LIST_NAME, .count = ANY_NUMBER }

#define PERMISSION_KEYS                                                                           \
    { "operation", "The operation; * matches any text", .shape = SHAPE_TEXT, .required = true },  \
    LIMIT_KEYS,                                                                                   \
    { "approval", "Each use needs a person's approval; with \"user\", the agent's user's will do", \
      .shape = SHAPE_APPROVAL },                                                                  \
    { "unknown_targets", "Under confine_shell, its programs may run with unknown targets",        \
      .shape = SHAPE_FLAG },                                                                      \
    { "private", "Its hosts may resolve to private addresses", .shape = SHAPE_FLAG },             \
    { "max_uses", "How many actions one task may use it for", .shape = SHAPE_NUMBER },            \
    { "max_records", "How many records those may touch in all", .shape = SHAPE_NUMBER },          \
    { "max_bytes_out", "How many bytes those may send in all", .shape = SHAPE_NUMBER }
/* clang-format on */

static const struct key grant_keys[] = {
    { "id", "The grant's name, unique in the template", .shape = SHAPE_TEXT, .required = true },
    PERMISSION_KEYS,
    { "keep", "Why a review must never propose to remove it", .shape = SHAPE_FLAG_OR_TEXT },
    { "period_days", "It is needed only once in this many days", .shape = SHAPE_NUMBER },
    { 0 },
};

static const struct key eligible_keys[] = {
    PERMISSION_KEYS,
    { "supported_by", "The resource owner who gives standing consent", .shape = SHAPE_TEXT },
    { 0 },
};

static const struct key deny_keys[] = {
    { "id", "The entry's name, unique in the template", .shape = SHAPE_TEXT, .required = true },
    { "operation", "The operation; any if absent", .shape = SHAPE_TEXT },
    LIMIT_KEYS,
    { "loose_globs", "If false, a shell's glob matches only if it spells part of a denied name",
      .shape = SHAPE_FLAG },
    { "why", "What a denial says, such as whom to ask", .shape = SHAPE_TEXT },
    { 0 },
};

static const struct key trigger_keys[] = {
    { "grant", "The grant whose use fires the rule", .shape = SHAPE_TEXT },
    { "classification", "The label whose reading fires the rule", .shape = SHAPE_TEXT },
    { 0 },
};

static const struct key rule_keys[] = {
    { "when", "What fires the rule", .shape = SHAPE_OBJECT, .required = true,
      .keys = trigger_keys },
    { "remove", "The grants that the task then loses", .shape = SHAPE_TEXT, .count = ONE_OR_MORE,
      .required = true },
    { 0 },
};

static const struct key template_keys[] = {
    { "name", "The name that events give as their template", .shape = SHAPE_TEXT,
      .required = true },
    { "version", "A registered version never changes", .shape = SHAPE_NUMBER, .required = true },
    { "owner", "Who decides on changes", .shape = SHAPE_TEXT },
    { "purpose", "What the task is for", .shape = SHAPE_TEXT },
    { "max_seconds", "How long a task may run", .shape = SHAPE_NUMBER },
    { "baseline", "It only denies, and binds every task", .shape = SHAPE_FLAG },
    { "confine_shell", "The files and URLs of a shell line need a grant too", .shape = SHAPE_FLAG },
    { "grants", "What a task may do. Only a baseline may leave it out", .shape = SHAPE_OBJECT,
      .count = ANY_NUMBER, .keys = grant_keys },
    { "deny", "What no task may do, whatever is granted", .shape = SHAPE_OBJECT,
      .count = ANY_NUMBER, .keys = deny_keys },
    { "eligible", "What the task definition supports but does not grant", .shape = SHAPE_OBJECT,
      .count = ANY_NUMBER, .keys = eligible_keys },
    { "ratchet", "Rules that take grants from a running task", .shape = SHAPE_OBJECT,
      .count = ANY_NUMBER, .keys = rule_keys },
    { 0 },
};

static const struct key root = { "template", "The grants that a task is dispatched with",
                                 .shape = SHAPE_OBJECT, .keys = template_keys };

/* In the checks, `path` is the JSON path of the value, and a failure leaves it at the fault. They
 * recurse only as deep as the tables nest. */

static bool check_key(const struct key *key, json_t *value, GString *path, GError **error);

static bool check_text(const json_t *value, GError **error)
{
    if (json_string_length(value) == 0)
        return fail(error, ERROR_INPUT, "must be a text that is not empty");
    if (json_string_length(value) > TEMPLATE_TEXT_MAX_BYTES)
        return fail(error, ERROR_INPUT, "is longer than %d bytes", TEMPLATE_TEXT_MAX_BYTES);
    return true;
}

static bool check_effect(const json_t *value, GError **error)
{
    if (!check_text(value, error))
        return false;
    struct suggestion suggestion = { .typed = json_string_value(value) };
    if (field_choice_find(FIELD_EFFECT, suggestion.typed, json_string_length(value)))
        return true;
    g_autoptr(GString) known = g_string_new("");
    for (int effect = EFFECT_READ; effect < EFFECT_COUNT; effect++) {
        const char *name = field_choice_name(FIELD_EFFECT, effect);
        suggestion_offer(&suggestion, name);
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", name);
    }
    g_autofree char *hint = suggestion_phrase(&suggestion);
    return fail(error, ERROR_INPUT, "\"%.60s\" is not an effect (%s)%s", suggestion.typed,
                known->str, hint);
}

static bool check_list_name(const json_t *value, GError **error)
{
    const char *name = json_string_value(value);
    return g_strcmp0(name, "resources") == 0 || g_strcmp0(name, "recipients") == 0 ||
           fail(error, ERROR_INPUT, "must be \"resources\" or \"recipients\"");
}

static const struct key *find_key(const struct key *keys, const char *name, GError **error)
{
    struct suggestion suggestion = { .typed = name };
    for (const struct key *key = keys; key->name; key++) {
        if (strcmp(key->name, name) == 0)
            return key;
        suggestion_offer(&suggestion, key->name);
    }
    g_autofree char *hint = suggestion_phrase(&suggestion);
    fail(error, ERROR_INPUT, "unknown key \"%.60s\"%s", name, hint);
    return NULL;
}

static bool check_object(const struct key *keys, json_t *object, GString *path, GError **error)
{
    if (!json_is_object(object))
        return fail(error, ERROR_INPUT, "must be a JSON object");
    const size_t here = path->len;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(object, name, value) {
        const struct key *key = find_key(keys, name, error);
        if (!key)
            return false;
        g_string_append_printf(path, "%s%s", here ? "." : "", name);
        if (!check_key(key, value, path, error))
            return false;
        g_string_truncate(path, here);
    }
    for (const struct key *key = keys; key->name; key++)
        if (key->required && !json_object_get(object, key->name))
            return fail(error, ERROR_INPUT, "\"%s\" is required", key->name);
    return true;
}

static bool check_one(const struct key *key, json_t *value, GString *path, GError **error)
{
    switch (key->shape) {
    case SHAPE_TEXT:
        return check_text(value, error);
    case SHAPE_NUMBER:
        if (json_is_real(value) && json_real_value(value) >= 1 &&
            json_real_value(value) <= (double)INTEGER_MAX &&
            json_real_value(value) == (double)(int64_t)json_real_value(value))
            return fail(error, ERROR_INPUT,
                        "must have no decimal point or exponent: write 1, not 1.0");
        return (json_integer_value(value) >= 1 && json_integer_value(value) <= INTEGER_MAX) ||
               fail(error, ERROR_INPUT, "must be a whole number from 1 to 2^53-1, without quotes");
    case SHAPE_FLAG:
        return json_is_boolean(value) || fail(error, ERROR_INPUT, "must be true or false");
    case SHAPE_FLAG_OR_TEXT:
        return json_is_boolean(value) || check_text(value, error);
    case SHAPE_APPROVAL:
        return json_is_boolean(value) || g_strcmp0(json_string_value(value), "user") == 0 ||
               fail(error, ERROR_INPUT, "must be true or false, or \"user\"");
    case SHAPE_EFFECT:
        return check_effect(value, error);
    case SHAPE_LIST_NAME:
        return check_list_name(value, error);
    case SHAPE_OBJECT:
        return check_object(key->keys, value, path, error);
    }
    g_assert_not_reached();
}

static bool check_key(const struct key *key, json_t *value, GString *path, GError **error)
{
    if (key->count == ONE)
        return check_one(key, value, path, error);
    if (!json_is_array(value))
        return fail(error, ERROR_INPUT, "must be a list, in [ ]");
    if (key->count == ONE_OR_MORE && json_array_size(value) == 0)
        return fail(error, ERROR_INPUT, "must not be empty%s",
                    key->required ? "" : "; leave it out to match any");
    if (json_array_size(value) > TEMPLATE_LIST_MAX)
        return fail(error, ERROR_INPUT, "has more than %d entries", TEMPLATE_LIST_MAX);
    const size_t here = path->len;
    for (size_t i = 0; i < json_array_size(value); i++) {
        g_string_append_printf(path, "[%zu]", i);
        if (!check_one(key, json_array_get(value, i), path, error))
            return false;
        g_string_truncate(path, here);
    }
    return true;
}

bool template_check_keys(json_t *document, GError **error)
{
    g_autoptr(GString) path = g_string_new("");
    return check_key(&root, document, path, error) ||
           fail_within(error, "%s: ", path->len ? path->str : "top level");
}

static json_t *key_schema(const struct key *key);

static json_t *object_schema(const struct key *keys)
{
    json_t *properties = json_object();
    json_t *required = json_array();
    for (const struct key *key = keys; key->name; key++) {
        json_object_set_new(properties, key->name, key_schema(key));
        if (key->required)
            json_array_append_new(required, json_string(key->name));
    }
    return json_pack("{ss so so sb si}", "type", "object", "properties", properties, "required",
                     required, "additionalProperties", false, "minProperties", 1);
}

static json_t *shape_schema(const struct key *key)
{
    switch (key->shape) {
    case SHAPE_TEXT:
        return json_pack("{ss si si}", "type", "string", "minLength", 1, "maxLength",
                         TEMPLATE_TEXT_MAX_BYTES);
    case SHAPE_NUMBER:
        return json_pack("{ss si sI}", "type", "integer", "minimum", 1, "maximum",
                         (json_int_t)INTEGER_MAX);
    case SHAPE_FLAG:
        return json_pack("{ss}", "type", "boolean");
    case SHAPE_FLAG_OR_TEXT:
        return json_pack("{s[ss] si si}", "type", "boolean", "string", "minLength", 1, "maxLength",
                         TEMPLATE_TEXT_MAX_BYTES);
    case SHAPE_APPROVAL:
        return json_pack("{s[bbs]}", "enum", true, false, "user");
    case SHAPE_EFFECT:
        return json_pack("{so}", "enum", effects_json(ANY_EFFECT));
    case SHAPE_LIST_NAME:
        return json_pack("{s[ss]}", "enum", "resources", "recipients");
    case SHAPE_OBJECT:
        return object_schema(key->keys);
    }
    g_assert_not_reached();
}

static json_t *key_schema(const struct key *key)
{
    json_t *schema = shape_schema(key);
    if (key->count != ONE)
        schema = json_pack("{ss so si si}", "type", "array", "items", schema, "minItems",
                           key->count == ONE_OR_MORE ? 1 : 0, "maxItems", TEMPLATE_LIST_MAX);
    json_object_set_new(schema, "description", json_string(key->meaning));
    return schema;
}

json_t *template_schema(void)
{
    json_t *schema = json_pack("{ss ss}", "$schema", "https://json-schema.org/draft/2020-12/schema",
                               "title", "aalog template");
    json_object_update_new(schema, key_schema(&root));
    json_object_set_new(schema, "anyOf",
                        json_pack("[{s[s]} {s[s] s{s{sb}}}]", "required", "grants", "required",
                                  "baseline", "properties", "baseline", "const", true));
    return schema;
}
