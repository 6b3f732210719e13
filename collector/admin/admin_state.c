#include "collector/admin/admin_state.h"

#include "base/file.h"
#include "collector/admin/token_entries.h"
#include "collector/served_config.h"
#include "event/spelling.h"
#include "net/client/destination.h"
#include "query/attribution/aliases.h"
#include "query/investigate/subject_filter.h"
#include "query/investigate/whole_name.h"
#include "retention/holds.h"

#include <sys/stat.h>

enum {
    SECRET_ID_DIGITS = 16
};

static bool names_person(const char *text, const char *principal)
{
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    const char *folded = spelling_fold(text, first);
    const char *person = principal && *principal ? spelling_fold(principal, second) : NULL;
    for (const char *at = folded; person && (at = strstr(at, person)) != NULL; at++)
        if (name_is_delimited(folded, at, strlen(person)))
            return true;
    return strchr(text, '@') != NULL;
}

/* NULL for a NULL text. */
static json_t *conceal(const char *text, const char *principal, struct redactor *redactor)
{
    if (!text)
        return NULL;
    g_autofree char *shown = names_person(text, principal)
                                 ? subject_digest(redactor_digester(redactor), text)
                                 : redactor_clean(redactor, FIELD_SOURCE, text);
    return json_string(shown);
}

static json_t *conceal_list(const json_t *list, const char *principal, struct redactor *redactor)
{
    json_t *shown = list ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(list); i++)
        json_array_append_new(
            shown, conceal(json_string_value(json_array_get(list, i)), principal, redactor));
    return shown;
}

/* Shows that a secret changed, and is of no use for finding it. */
static json_t *secret_id(const json_t *holder)
{
    const char *hash = json_text_at(holder, "sha256");
    g_autofree char *again = token_hash_secret(hash ? hash : "");
    return json_stringn(again, SECRET_ID_DIGITS);
}

static json_t *describe_previous(const json_t *previous, struct redactor *redactor)
{
    json_t *shown = previous ? json_array() : NULL;
    size_t i = 0;
    const json_t *earlier = NULL;
    json_array_foreach(previous, i, earlier)
        json_array_append_new(shown,
                              json_pack("{so so*}", "secret_id", secret_id(earlier), "until",
                                        conceal(json_text_at(earlier, "until"), NULL, redactor)));
    return shown;
}

static json_t *describe_token(const json_t *entry, struct redactor *redactor)
{
    static const char *const texts[] = { "name", "tenant", "created", "rotated", "expires" };
    const char *principal = json_text_at(entry, "principal");
    g_autofree char *person = principal && !token_entry_is_revoked(entry)
                                  ? subject_digest(redactor_digester(redactor), principal)
                                  : NULL;
    json_t *state =
        json_pack("{sb so* so* ss* so so*}", "read", json_is_true(json_object_get(entry, "read")),
                  "components", conceal_list(json_object_get(entry, "components"), NULL, redactor),
                  "sources", conceal_list(json_object_get(entry, "sources"), principal, redactor),
                  "principal", person, "secret_id", secret_id(entry), "previous",
                  describe_previous(json_object_get(entry, "previous"), redactor));
    json_object_set_new(state, "templates",
                        conceal_list(json_object_get(entry, "templates"), principal, redactor));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        json_object_set_new(state, texts[i],
                            conceal(json_text_at(entry, texts[i]), principal, redactor));
    return state;
}

/* A revoked entry has lost its principal and its hash, so its terms are those on record. */
static json_t *describe_revoked(const json_t *entry, const json_t *on_record,
                                struct redactor *redactor)
{
    json_t *state = on_record ? json_deep_copy(on_record) : describe_token(entry, redactor);
    json_t *when = conceal(json_text_at(entry, "revoked"), NULL, redactor);
    json_object_set_new(state, "revoked", when ? when : json_true());
    return state;
}

/* An entry that was copied by hand shares its `created` with another. */
static char *token_key(const json_t *entry, json_t *copies, struct redactor *redactor)
{
    g_autoptr(json_t) created = conceal(json_text_at(entry, "created"), NULL, redactor);
    const char *time = created ? json_string_value(created) : "undated";
    const json_int_t number = json_integer_value(json_object_get(copies, time)) + 1;
    json_object_set_new(copies, time, json_integer(number));
    return number == 1 ? g_strconcat(ITEM_TOKEN, time, NULL)
                       : g_strdup_printf(ITEM_TOKEN "%s #%" JSON_INTEGER_FORMAT, time, number);
}

void admin_state_tokens(json_t *items, const json_t *entries, const json_t *recorded,
                        struct redactor *redactor)
{
    const char *known = NULL;
    const json_t *state = NULL;
    json_object_foreach((json_t *)recorded, known, state) {
        if (g_str_has_prefix(known, ITEM_TOKEN))
            json_object_set_new(items, known, json_null());
    }
    g_autoptr(json_t) copies = json_object();
    size_t i = 0;
    const json_t *entry = NULL;
    json_array_foreach(entries, i, entry) {
        g_autofree char *key = token_key(entry, copies, redactor);
        json_object_set_new(items, key,
                            token_entry_is_revoked(entry)
                                ? describe_revoked(entry, json_object_get(recorded, key), redactor)
                                : describe_token(entry, redactor));
    }
}

/* The digest is keyed, since a file may hold a name or a secret that could be guessed. */
static json_t *describe_text(const char *text, struct redactor *redactor)
{
    g_autofree char *digest = hold_digest(redactor_digester(redactor), text);
    return json_pack("{ss}", "digest", digest);
}

/* Null if there is no such file. Reading a pipe would take its text from another reader. */
static json_t *describe_file(const char *path, struct redactor *redactor, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return json_null();
    g_autofree char *text = file_read_text(path, ERROR_FAILED, error);
    return text ? describe_text(text, redactor) : NULL;
}

bool admin_state_aliases(json_t *items, const char *folder, struct redactor *redactor,
                         GError **error)
{
    g_autofree char *path = g_build_filename(folder, ALIASES_FILE, NULL);
    return json_object_set_new(items, ITEM_ALIASES, describe_file(path, redactor, error)) == 0;
}

/* No path or URL is among these, since one may hold a secret or a person's name. */
static json_t *describe_config(const struct config *config, struct redactor *redactor)
{
    json_t *sinks = json_array();
    for (guint i = 0; i < config->sinks->len; i++) {
        const struct destination *sink = config->sinks->pdata[i];
        json_array_append_new(sinks, conceal(sink->name, NULL, redactor));
    }
    json_t *state = describe_text(config->text ? config->text : "", redactor);
    json_object_update_new(state, config_policy(config));
    json_object_update_new(state, json_pack("{so sb sb sb}", "sinks", sinks, "tls",
                                            config->tls.certificate != NULL, "client_certificates",
                                            config->tls.client_ca != NULL, "public_metrics",
                                            config->serve.public_metrics));
    return state;
}

static json_t *describe_config_file(const char *path, struct redactor *redactor, GError **error)
{
    json_t *state = describe_file(path, redactor, error);
    if (!json_is_object(state))
        return state;
    g_autoptr(Config) config = config_load(path, NULL, NULL);
    json_object_update_new(state, config ? describe_config(config, redactor)
                                         : json_pack("{sb}", "invalid", true));
    return state;
}

/* The folder's own file matters even beside another, since its minimum retention binds. */
bool admin_state_config(json_t *items, const char *folder, struct redactor *redactor,
                        GError **error)
{
    g_autofree char *own_path = g_build_filename(folder, CONFIG_FILE, NULL);
    g_autofree char *served_path = served_config_path(folder);
    g_autoptr(json_t) own = describe_config_file(own_path, redactor, error);
    g_autoptr(json_t) served =
        own && served_path ? describe_config_file(served_path, redactor, error) : json_null();
    if (!own || !served)
        return false;
    if (json_is_object(served) && json_is_object(own) && !json_equal(served, own))
        json_object_set(served, "folder_file", own);
    json_object_set(items, ITEM_CONFIG, json_is_object(served) ? served : own);
    return true;
}

void admin_state_serve(json_t *items, const char *folder, const struct config *loaded,
                       struct redactor *redactor)
{
    g_autofree char *own_path = g_build_filename(folder, CONFIG_FILE, NULL);
    json_t *state = loaded->path ? describe_config(loaded, redactor) : json_null();
    if (loaded->path)
        json_object_set_new(state, "in_folder", json_boolean(g_str_equal(loaded->path, own_path)));
    json_object_set_new(items, ITEM_SERVE, state);
}

static void stamp_file(GString *stamp, const char *path)
{
    struct stat file = { 0 };
    if (path)
        (void)stat(path, &file);
    g_string_append_printf(stamp, "%ju %jd %jd.%ld ", (uintmax_t)file.st_ino,
                           (intmax_t)file.st_size, (intmax_t)file.st_ctim.tv_sec,
                           file.st_ctim.tv_nsec);
}

char *admin_files_stamp(const char *folder)
{
    static const char *const names[] = { TOKENS_FILE, ALIASES_FILE, CONFIG_FILE };
    GString *stamp = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        stamp_file(stamp, path);
    }
    g_autofree char *served = served_config_path(folder);
    stamp_file(stamp, served);
    return g_string_free(stamp, false);
}
