#include "collector/tokens.h"

#include "base/hash_table.h"
#include "collector/admin/token_entries.h"
#include "event/spelling.h"
#include "store/db/folder.h"

static void token_clear(gpointer data)
{
    struct token *token = data;
    json_decref(token->document);
    g_free((gpointer)token->sources);
    g_free((gpointer)token->templates);
}

const struct token *token_ref(const struct token *token)
{
    return g_atomic_rc_box_acquire((gpointer)token);
}

void token_unref(const struct token *token)
{
    if (token)
        g_atomic_rc_box_release_full((gpointer)token, token_clear);
}

static void release_token(gpointer token)
{
    token_unref(token);
}

/* `list` may be NULL. False if it is anything but an array of strings. */
static bool read_names(const json_t *list, const char ***names)
{
    *names = g_new0(const char *, json_array_size(list) + 1);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (((*names)[i] = json_string_value(json_array_get(list, i))) == NULL)
            return false;
    return !list || json_is_array(list);
}

/* NULL if the entry is malformed: a limit that cannot be read must not read as no limit. */
static const struct token *token_from_json(json_t *entry, int64_t secret_ends)
{
    struct token *token = g_atomic_rc_box_new0(struct token);
    json_t *components = NULL;
    int reads = 0;
    token->document = json_incref(entry);
    bool valid = json_unpack(entry, "{ss so s?s s?s s?b}", "name", &token->name, "components",
                             &components, "tenant", &token->tenant, "principal", &token->principal,
                             "read", &reads) == 0 &&
                 read_names(json_object_get(entry, "sources"), &token->sources) &&
                 read_names(json_object_get(entry, "templates"), &token->templates);
    token->expires = INT64_MAX;
    valid &= token_entry_time(entry, "expires", &token->expires);
    token->expires = MIN(token->expires, secret_ends);
    token->reads = reads;
    size_t i = 0;
    json_t *item = NULL;
    json_array_foreach(components, i, item)
        token->components |= 1U << field_choice_find(FIELD_COMPONENT, json_string_value(item),
                                                     json_string_length(item));
    if (valid)
        return token;
    token_unref(token);
    return NULL;
}

static bool is_same_name(enum field_id id, const char *left, const char *right)
{
    if (g_str_equal(left, right))
        return true;
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    return id == FIELD_PRINCIPAL &&
           g_str_equal(spelling_of_principal(left, first), spelling_of_principal(right, second));
}

static bool enforce_field(struct event *event, enum field_id id, const char *only, GError **error)
{
    if (!only)
        return true;
    if (!event_has(event, id))
        event_set_text(event, id, only);
    else if (!is_same_name(id, event_text(event, id), only))
        return fail(error, ERROR_INPUT, "the token is limited to another %s", fields[id].name);
    return true;
}

static bool was_made_for(const struct token *token, const char *source)
{
    return g_str_equal(source, token->name) || g_strv_contains(token->sources, source);
}

bool token_allows_source(const struct token *token, const char *source)
{
    return !token->sources[0] || was_made_for(token, source);
}

bool token_allows_template(const struct token *token, const char *name)
{
    return !token->templates[0] || g_strv_contains(token->templates, name);
}

/* An agent can read its harness's token, so only one that is also a broker's vouches for an
 * approver. */
static void mark_claims(const struct token *token, struct event *event)
{
    static const char both[] = "approver\0source";
    const uint32_t harness = 1U << COMPONENT_HARNESS;
    const bool is_agents = (token->components & (harness | 1U << COMPONENT_BROKER)) == harness;
    const char *source = event_text(event, FIELD_SOURCE);
    const bool has_approver = event_kind(event) == KIND_APPROVAL && is_agents;
    const bool has_source = source && event_has(event, FIELD_SEQ) && !was_made_for(token, source);
    const size_t first = has_approver ? 0 : sizeof "approver";
    const size_t end = has_source ? sizeof both : sizeof "approver";
    if (first < end)
        event_set(event, FIELD_CLAIMED,
                  (struct value){ .text = both + first, .size = end - first });
}

bool token_admit(const struct token *token, struct event *event, GError **error)
{
    if (!(token->components >> event_component(event) & 1))
        return fail(error, ERROR_INPUT, "the token may not report for the component \"%s\"",
                    event_choice(event, FIELD_COMPONENT));
    /* It could contradict the broker on someone else's credential, and so hide their actions. */
    if (token->principal && event_kind(event) == KIND_CREDENTIAL &&
        event_component(event) != COMPONENT_BROKER && event_component(event) != COMPONENT_MODEL)
        return fail(error, ERROR_INPUT,
                    "under a token for one principal, only a broker may report credentials");
    const char *source = event_text(event, FIELD_SOURCE);
    if (source && !token_allows_source(token, source))
        return fail(error, ERROR_INPUT, "the token is limited to other sources");
    const char *template = event_text(event, FIELD_TEMPLATE);
    if (template && !token_allows_template(token, template))
        return fail(error, ERROR_INPUT, "the token is limited to other templates");
    mark_claims(token, event);
    return enforce_field(event, FIELD_TENANT, token->tenant, error) &&
           enforce_field(event, FIELD_PRINCIPAL, token->principal, error);
}

struct keyring {
    char *folder, *path;
    struct stat file;    /* as it was when it was read; zeroed if it was missing */
    GHashTable *by_hash; /* NULL until then */
};

struct keyring *keyring_new(const char *folder)
{
    struct keyring *keyring = g_new0(struct keyring, 1);
    keyring->folder = g_strdup(folder);
    keyring->path = g_build_filename(folder, TOKENS_FILE, NULL);
    return keyring;
}

void keyring_free(struct keyring *keyring)
{
    if (!keyring)
        return;
    g_clear_pointer(&keyring->by_hash, g_hash_table_unref);
    g_free(keyring->path);
    g_free(keyring->folder);
    g_free(keyring);
}

/* `holder` has the secret's hash: the entry, or one of its previous secrets. */
static bool index_secret(GHashTable *by_hash, json_t *entry, const json_t *holder)
{
    const char *hash = json_text_at(holder, "sha256");
    int64_t until = holder == entry ? INT64_MAX : INT64_MIN;
    const struct token *token =
        hash && token_entry_time(holder, "until", &until) ? token_from_json(entry, until) : NULL;
    if (token)
        g_hash_table_insert(by_hash, g_ascii_strdown(hash, -1), (gpointer)token);
    return token != NULL;
}

static bool index_entry(GHashTable *by_hash, json_t *entry)
{
    const json_t *previous = json_object_get(entry, "previous");
    for (size_t i = 0; i < json_array_size(previous); i++)
        if (!index_secret(by_hash, entry, json_array_get(previous, i)))
            return false;
    return index_secret(by_hash, entry, entry);
}

static GHashTable *index_by_hash(const char *folder, GError **error)
{
    g_autoptr(json_t) entries = token_entries_read(folder, error);
    if (!entries)
        return NULL;
    g_autoptr(GHashTable) by_hash = string_map_new(g_free, release_token);
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach(entries, i, entry) {
        if (!token_entry_is_revoked(entry) && !index_entry(by_hash, entry)) {
            fail(error, ERROR_FAILED, "%s/" TOKENS_FILE ": entry %zu is not a token", folder,
                 i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&by_hash);
}

bool tokens_check(const char *folder, GError **error)
{
    g_autoptr(GHashTable) by_hash = index_by_hash(folder, error);
    return by_hash != NULL;
}

const struct token *keyring_find(struct keyring *keyring, const char *secret, GError **error)
{
    struct stat file = { 0 };
    /* A log that was moved aside, as for a restore, has revoked nothing. */
    if (stat(keyring->path, &file) != 0 && !g_file_test(keyring->folder, G_FILE_TEST_IS_DIR)) {
        fail(error, ERROR_FAILED, "%s is gone", keyring->folder);
        return NULL;
    }
    if (!keyring->by_hash || !file_is_unchanged(&file, &keyring->file)) {
        g_clear_pointer(&keyring->by_hash, g_hash_table_unref);
        keyring->by_hash = index_by_hash(keyring->folder, error);
        keyring->file = file;
    }
    if (!keyring->by_hash)
        return NULL;
    g_autofree char *hash = token_hash_secret(secret);
    const struct token *token = g_hash_table_lookup(keyring->by_hash, hash);
    if (token && g_get_real_time() < token->expires)
        return token_ref(token);
    fail(error, ERROR_INPUT, "%s",
         token ? "the token has expired, or its secret was rotated"
               : "the token is unknown or revoked");
    return NULL;
}
