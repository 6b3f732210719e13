#include "cli/args.h"
#include "collector/tokens.h"
#include "report/text_table.h"
#include "store/store.h"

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

static bool add_rights(json_t *terms, const struct args *args, GError **error)
{
    if (!args_has(args, "read"))
        return add_components(terms, args_texts(args, "component"), error);
    if (args_has(args, "component") || args_has(args, "principal") || args_has(args, "source"))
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

static bool add_limit(json_t *terms, const struct args *args, const char *flag, GError **error)
{
    const char *text = args_text(args, flag);
    return !text || json_object_set_new(terms, flag, limit_text(flag, text, error)) == 0;
}

static bool add_sources(json_t *terms, const char *const *names, GError **error)
{
    g_autoptr(json_t) sources = json_array();
    for (; *names; names++)
        if (json_array_append_new(sources, limit_text("source", *names, error)) != 0)
            return false;
    if (json_array_size(sources) > 0)
        json_object_set(terms, "sources", sources);
    return true;
}

static enum status run_add(const struct args *args, GError **error)
{
    const char *name = args_operands(args)[0];
    g_autoptr(json_t) terms = json_pack("{ss}", "name", name);
    if (!check_name(name, error) || !add_rights(terms, args, error) ||
        !add_limit(terms, args, "tenant", error) || !add_limit(terms, args, "principal", error) ||
        !add_sources(terms, args_texts(args, "source"), error))
        return failure();
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_WRITE, error);
    g_autofree char *secret = store ? tokens_add(store_folder(store), terms, error) : NULL;
    if (!secret)
        return failure();
    print_line(STYLE_PLAIN, "%s", secret);
    return STATUS_OK;
}

static const char *text_of(const json_t *token, const char *key)
{
    return json_text_at(token, key);
}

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

static enum status run_list(const struct args *args, GError **error)
{
    g_autoptr(json_t) tokens = tokens_list(args_log_folder(args), error);
    if (!tokens)
        return failure();
    g_autoptr(TextTable) table =
        TEXT_TABLE("NAME", "COMPONENTS", "TENANT", "PRINCIPAL", "SOURCES", "CREATED");
    size_t i = 0;
    const json_t *token = NULL;
    json_array_foreach(tokens, i, token) {
        g_autofree char *components = json_is_true(json_object_get(token, "read"))
                                          ? g_strdup("(reads only)")
                                          : join_list(token, "components");
        g_autofree char *sources = join_list(token, "sources");
        if (args_has(args, "json"))
            print_json(token);
        else
            TEXT_TABLE_ADD(table, STYLE_PLAIN, text_of(token, "name"), components,
                           text_of(token, "tenant"), text_of(token, "principal"), sources,
                           text_of(token, "created"));
    }
    text_table_print(table);
    if (json_array_size(tokens) == 0)
        print_diagnostic("no tokens in %s", args_log_folder(args));
    return STATUS_OK;
}

static enum status run_revoke(const struct args *args, GError **error)
{
    if (!tokens_revoke(args_log_folder(args), args_operands(args)[0], error))
        return failure();
    print_line(STYLE_PLAIN, "Revoked %s", args_operands(args)[0]);
    return STATUS_OK;
}

static const struct flag add_flags[] = {
    { "component", "NAME", "A component that it may report for", true },
    { "read", NULL, "It may ask questions with --server, and send nothing", false },
    { "tenant", "NAME", "The only tenant that it may report for, or see", false },
    { "principal", "NAME", "The only principal that it may report for", false },
    { "source", "NAME", "A source that it may name; without any, it may name all", true },
    { 0 },
};

const struct command token_add_command = {
    .name = "token add",
    .group = GROUP_COLLECT,
    .summary = "Make a token for a sender or a reader, and print its secret",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog token add proxy --component network > proxy.token\n"
                "aalog token add laptop-7 --component harness --principal alice@example.com\n"
                "aalog token add acme-soc --read --tenant acme\n",
    .details = "The secret is shown this once; the log keeps only its hash.\n",
    .flags = { add_flags },
    .run = run_add,
};

const struct command token_list_command = {
    .name = "token list",
    .group = GROUP_COLLECT,
    .summary = "List the tokens and their limits",
    .examples = "aalog token list\n",
    .flags = { json_flags },
    .run = run_list,
};

const struct command token_revoke_command = {
    .name = "token revoke",
    .group = GROUP_COLLECT,
    .summary = "Revoke a token, with effect from the next request",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog token revoke laptop-7\n",
    .run = run_revoke,
};
