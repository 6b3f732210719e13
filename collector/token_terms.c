#include "collector/token_terms.h"

#include "event/field.h"
#include "event/timestamp.h"

enum {
    TOKEN_NAME_MAX = 128
};

/* The name becomes the `sender` and default `source` of records, and a label of metrics. */
static bool check_name(const char *name, GError **error)
{
    const size_t length = strlen(name);
    if (length == 0 || length > TOKEN_NAME_MAX ||
        strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-@:/") != length)
        return fail(error, ERROR_USAGE, "a token's name is 1 to %d letters, digits and . _ - @ : /",
                    TOKEN_NAME_MAX);
    return true;
}

static bool add_components(json_t *terms, const char *const *values, GError **error)
{
    json_t *components = json_array();
    json_object_set_new(terms, "components", components);
    for (; *values; values++) {
        g_auto(GStrv) names = g_strsplit(*values, ",", -1);
        for (char **name = names; *name; name++) {
            const uint8_t component = field_choice_find(FIELD_COMPONENT, *name, strlen(*name));
            if (!field_choice_is_for_producers(FIELD_COMPONENT, component))
                return fail(error, ERROR_USAGE,
                            "--component takes broker, engine, harness, ratchet, network or model, "
                            "not \"%s\"",
                            *name);
            json_array_append_new(components,
                                  json_string(field_choice_name(FIELD_COMPONENT, component)));
        }
    }
    return json_array_size(components) > 0 ||
           fail(error, ERROR_USAGE, "say which --component the token may report for, or --read");
}

static bool add_rights(json_t *terms, const struct token_request *request, GError **error)
{
    if (!request->reads)
        return add_components(terms, request->components, error);
    if (request->components[0] || request->principal || request->sources[0] ||
        request->templates[0])
        return fail(error, ERROR_USAGE,
                    "a token with --read sends nothing, and its only limit is --tenant");
    json_object_update_new(terms, json_pack("{s[] sb}", "components", "read", true));
    return true;
}

static json_t *limit_text(const char *flag, const char *text, GError **error)
{
    json_t *value = text[0] ? json_string(text) : NULL;
    if (!value)
        fail(error, ERROR_USAGE, "--%s needs a UTF-8 text that is not empty", flag);
    return value;
}

static bool add_limit(json_t *terms, const char *flag, const char *text, GError **error)
{
    return !text || json_object_set_new(terms, flag, limit_text(flag, text, error)) == 0;
}

static bool add_names(json_t *terms, const char *key, const char *flag, const char *const *names,
                      GError **error)
{
    g_autoptr(json_t) list = json_array();
    for (; *names; names++)
        if (json_array_append_new(list, limit_text(flag, *names, error)) != 0)
            return false;
    if (json_array_size(list) > 0)
        json_object_set(terms, key, list);
    return true;
}

json_t *token_terms_new(const struct token_request *request, GError **error)
{
    g_autoptr(json_t) terms = json_pack("{ss}", "name", request->name);
    if (!check_name(request->name, error) || !add_rights(terms, request, error) ||
        !add_limit(terms, "tenant", request->tenant, error) ||
        !add_limit(terms, "principal", request->principal, error) ||
        !add_names(terms, "sources", "source", request->sources, error) ||
        !add_names(terms, "templates", "template", request->templates, error))
        return NULL;
    char time[TIMESTAMP_SIZE];
    if (request->expires != 0)
        json_object_set_new(terms, "expires",
                            json_string(timestamp_format(request->expires, time)));
    return g_steal_pointer(&terms);
}
