#include "enforce/setup/harness_config.h"

#include "base/duration.h"
#include "base/file.h"
#include "base/text.h"

#define AT(member) offsetof(struct harness_config, member)

static const struct ini_key keys[] = {
    { "log", INI_PATH, AT(log) },
    { "template", INI_TEXT, AT(template) },
    { "principal", INI_TEXT, AT(principal) },
    { "to", INI_TEXT, AT(to) },
    { "offline", INI_TEXT, AT(offline) },
    { "token-file", INI_PATH, AT(token_file) },
    { "tls-ca", INI_PATH, AT(tls_ca) },
    { "tls-cert", INI_PATH, AT(tls_cert) },
    { "tls-key", INI_PATH, AT(tls_key) },
    { "tls-pin", INI_PATH, AT(tls_pin) },
    { "allow-plaintext", INI_SWITCH, AT(allow_plaintext) },
    { "enforce", INI_SWITCH, AT(enforce) },
    { "clients", INI_LIST, AT(clients) },
    { 0 },
};

static bool take_tools(void *target, const char *key, const char *value, GError **error)
{
    struct harness_config *config = target;
    if (!*value)
        return fail(error, ERROR_USAGE, "\"%s\" has no value", key);
    g_autofree char *folder = g_path_get_dirname(config->path);
    g_ptr_array_add(config->tools, g_canonicalize_filename(value, folder));
    return true;
}

static const char *const repeating[] = { "tools", NULL };

static const struct ini_section sections[] = {
    { "harness", keys, .repeating = repeating, .take = take_tools },
    { 0 },
};

char *harness_config_default_path(void)
{
    return g_build_filename(g_get_user_config_dir(), "aalog", "harness.ini", NULL);
}

struct harness_config *harness_config_parse(const char *path, const char *text, GError **error)
{
    g_autoptr(HarnessConfig) config = g_new0(struct harness_config, 1);
    config->tools = g_ptr_array_new_null_terminated(1, g_free, true);
    config->owned = g_ptr_array_new_with_free_func(g_free);
    config->path = g_canonicalize_filename(path, NULL);
    g_ptr_array_add(config->owned, (char *)config->path);
    static const char *const none[] = { NULL };
    config->clients = none;
    if (!ini_read(path, skip_bom(text), sections, config, config->owned, error))
        return NULL;
    if (!harness_config_has(text, "enforce")) {
        fail(error, ERROR_USAGE, "%s needs \"enforce = true\" or \"enforce = false\" in [harness]",
             path);
        return NULL;
    }
    return g_steal_pointer(&config);
}

struct harness_config *harness_config_read(const char *path, GError **error)
{
    g_autofree char *text = file_read_text(path, ERROR_USAGE, error);
    return text ? harness_config_parse(path, text, error) : NULL;
}

void harness_config_free(struct harness_config *config)
{
    if (!config)
        return;
    g_ptr_array_unref(config->tools);
    g_ptr_array_unref(config->owned);
    g_free(config);
}

bool offline_period_parse(const char *text, bool has_collector, bool enforce, int64_t *period,
                          GError **error)
{
    if (!text)
        return true;
    if (!has_collector)
        return fail(error, ERROR_USAGE, "--offline needs --to, since a local log is never away");
    if (!enforce)
        return fail(error, ERROR_USAGE,
                    "--offline needs --enforce, since recording never waits for the collector");
    return duration_parse(text, period) ||
           fail(error, ERROR_USAGE, "--offline needs a duration, such as 30min, 8h or 3d");
}

void harness_config_visit(const struct harness_config *config, setting_visitor *visit,
                          void *context)
{
    for (const struct ini_key *key = keys; key->name; key++) {
        const void *member = (const char *)config + key->offset;
        if (key->type == INI_LIST)
            continue;
        if (key->type == INI_SWITCH && *(const bool *)member)
            visit(key->name, NULL, context);
        else if (key->type != INI_SWITCH && *(const char *const *)member)
            visit(key->name, *(const char *const *)member, context);
    }
    for (guint i = 0; i < config->tools->len; i++)
        visit("tools", config->tools->pdata[i], context);
}

enum setting_kind harness_config_kind(const char *flag)
{
    for (const struct ini_key *key = keys; key->name; key++) {
        if (!g_str_equal(key->name, flag) || key->type == INI_LIST)
            continue;
        if (key->type == INI_SWITCH)
            return SETTING_SWITCH;
        return key->type == INI_PATH ? SETTING_PATH : SETTING_TEXT;
    }
    return g_strv_contains(repeating, flag) ? SETTING_PATH : SETTING_UNKNOWN;
}

/* Finds the key's first line, with its line end. */
static bool find_line(const char *text, const char *key, int *start, int *end)
{
    g_autofree char *pattern = g_strdup_printf("(?<![^\\r\\n])\\h*%s\\h*=[^\\r\\n]*\\R?", key);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) && g_match_info_fetch_pos(match, 0, start, end);
}

bool harness_config_has(const char *text, const char *key)
{
    return find_line(text, key, NULL, NULL);
}

static bool append_line(GString *lines, const char *key, const char *given, const char *line_end,
                        GError **error)
{
    g_autofree char *value = *given && harness_config_kind(key) == SETTING_PATH
                                 ? g_canonicalize_filename(given, NULL)
                                 : g_strdup(given);
    if (!g_utf8_validate(value, -1, NULL) ||
        g_regex_match_simple("^$|^[ #]| $| #|\\p{Cc}|(?! )\\p{Zs}", value, 0, 0))
        return fail(error, ERROR_USAGE,
                    "--%s needs one line of UTF-8 text, with no space at its ends or before a #",
                    key);
    g_string_append_printf(lines, "%s = %s%s", key, value, line_end);
    return true;
}

bool harness_config_set(GString *text, const char *key, const char *const *values, GError **error)
{
    const char *line_end = strstr(text->str, "\r\n") ? "\r\n" : "\n";
    g_autoptr(GString) lines = g_string_new(NULL);
    for (const char *const *value = values; *value; value++)
        if (!append_line(lines, key, *value, line_end, error))
            return false;
    if (!g_str_has_suffix(text->str, "\n"))
        g_string_append(text, line_end);
    /* "enforce" stays last, so that a file that was cut short is refused. */
    int place = (int)text->len;
    if (!find_line(text->str, key, &place, NULL))
        find_line(text->str, "enforce", &place, NULL);
    for (int start = 0, end = 0; find_line(text->str, key, &start, &end);)
        g_string_erase(text, start, end - start);
    g_string_insert(text, place, lines->str);
    return true;
}
