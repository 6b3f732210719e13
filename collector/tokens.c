#include "collector/tokens.h"

#include "base/bytes.h"
#include "base/hash_table.h"
#include "base/random.h"
#include "event/spelling.h"
#include "event/timestamp.h"
#include "store/db/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define TOKENS_FILE "tokens.json"
#define SECRET_PREFIX "aalt_" /* so that redaction and secret scanners recognise it */
/* As long as a hash, whose place it takes when there is no room to write the file anew. */
#define REVOKED_HASH "revoked........................................................."

enum {
    SECRET_BYTES = 24
};

static void token_clear(gpointer data)
{
    struct token *token = data;
    json_decref(token->document);
    g_free((gpointer)token->sources);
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

/* NULL if the entry is malformed: a limit that cannot be read must not read as no limit. */
static const struct token *token_from_json(json_t *entry)
{
    struct token *token = g_atomic_rc_box_new0(struct token);
    json_t *components = NULL;
    json_t *sources = NULL;
    int reads = 0;
    token->document = json_incref(entry);
    bool valid = json_unpack(entry, "{ss so s?s s?s s?o s?b}", "name", &token->name, "components",
                             &components, "tenant", &token->tenant, "principal", &token->principal,
                             "sources", &sources, "read", &reads) == 0 &&
                 (!sources || json_is_array(sources));
    token->reads = reads;
    token->sources = g_new0(const char *, json_array_size(sources) + 1);
    size_t i = 0;
    json_t *item = NULL;
    json_array_foreach(sources, i, item) {
        token->sources[i] = json_string_value(item);
        valid &= json_is_string(item);
    }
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
    if (source && event_has(event, FIELD_SEQ) && !was_made_for(token, source))
        event_set(event, FIELD_CLAIMED,
                  (struct value){ .text = "source", .size = sizeof "source" });
    return enforce_field(event, FIELD_TENANT, token->tenant, error) &&
           enforce_field(event, FIELD_PRINCIPAL, token->principal, error);
}

/* A secret is random, so one round of a plain hash is enough. */
static char *hash_secret(const char *secret)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
}

static char *tokens_path(const char *folder)
{
    return g_build_filename(folder, TOKENS_FILE, NULL);
}

static json_t *read_entries(const char *path, GError **error)
{
    struct stat file;
    if (stat(path, &file) != 0 && errno == ENOENT)
        return json_array();
    json_error_t fault;
    g_autoptr(json_t) entries = json_load_file(path, JSON_REJECT_DUPLICATES, &fault);
    for (size_t i = json_array_size(entries); i-- > 0;)
        if (g_strcmp0(json_text_at(json_array_get(entries, i), "sha256"), REVOKED_HASH) == 0)
            json_array_remove(entries, i);
    if (json_is_array(entries))
        return g_steal_pointer(&entries);
    fail(error, ERROR_FAILED, "%s: %s", path, entries ? "expected an array" : fault.text);
    return NULL;
}

static bool write_entries(const char *path, const json_t *entries, GError **error)
{
    g_autofree char *text = json_dumps(entries, JSON_INDENT(2));
    return file_replace(path, text, strlen(text), error);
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
    keyring->path = tokens_path(folder);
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

static GHashTable *index_by_hash(const char *path, GError **error)
{
    g_autoptr(json_t) entries = read_entries(path, error);
    if (!entries)
        return NULL;
    g_autoptr(GHashTable) by_hash = string_map_new(g_free, release_token);
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach(entries, i, entry) {
        const char *hash = json_text_at(entry, "sha256");
        const struct token *token = hash ? token_from_json(entry) : NULL;
        if (!token) {
            fail(error, ERROR_FAILED, "%s: entry %zu is not a token", path, i + 1);
            return NULL;
        }
        g_hash_table_insert(by_hash, g_strdup(hash), (gpointer)token);
    }
    return g_steal_pointer(&by_hash);
}

static bool same_file(const struct stat *left, const struct stat *right)
{
    return left->st_ino == right->st_ino && left->st_size == right->st_size &&
           left->st_ctim.tv_sec == right->st_ctim.tv_sec &&
           left->st_ctim.tv_nsec == right->st_ctim.tv_nsec;
}

const struct token *keyring_find(struct keyring *keyring, const char *secret, GError **error)
{
    struct stat file = { 0 };
    /* A log that was moved aside, as for a restore, has revoked nothing. */
    if (stat(keyring->path, &file) != 0 && !g_file_test(keyring->folder, G_FILE_TEST_IS_DIR)) {
        fail(error, ERROR_FAILED, "%s is gone", keyring->folder);
        return NULL;
    }
    if (!keyring->by_hash || !same_file(&file, &keyring->file)) {
        g_clear_pointer(&keyring->by_hash, g_hash_table_unref);
        keyring->by_hash = index_by_hash(keyring->path, error);
        keyring->file = file;
    }
    if (!keyring->by_hash)
        return NULL;
    g_autofree char *hash = hash_secret(secret);
    const struct token *token = g_hash_table_lookup(keyring->by_hash, hash);
    if (!token)
        fail(error, ERROR_INPUT, "the token is unknown or revoked");
    return token ? token_ref(token) : NULL;
}

json_t *tokens_list(const char *folder, GError **error)
{
    g_autofree char *path = tokens_path(folder);
    json_t *entries = read_entries(path, error);
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach(entries, i, entry)
        json_object_del(entry, "sha256");
    return entries;
}

/* The array's size if there is none. */
static size_t position_of(const json_t *entries, const char *name)
{
    size_t i = 0;
    while (i < json_array_size(entries) &&
           g_strcmp0(json_text_at(json_array_get(entries, i), "name"), name))
        i++;
    return i;
}

static char *generate_secret(void)
{
    uint8_t random[SECRET_BYTES];
    random_fill(random, sizeof random);
    GString *secret = g_string_new(SECRET_PREFIX);
    put_hex(secret, random, sizeof random);
    return g_string_free(secret, false);
}

char *tokens_add(const char *folder, json_t *properties, GError **error)
{
    g_autofree char *path = tokens_path(folder);
    g_autoptr(FileLock) lock = folder_lock(folder, error);
    g_autoptr(json_t) entries = lock ? read_entries(path, error) : NULL;
    if (!entries)
        return NULL;
    const char *name = json_text_at(properties, "name");
    if (position_of(entries, name) < json_array_size(entries)) {
        fail(error, ERROR_USAGE, "there is a token named \"%s\" already; revoke it first", name);
        return NULL;
    }
    g_autofree char *secret = generate_secret();
    g_autofree char *hash = hash_secret(secret);
    char now[TIMESTAMP_SIZE];
    json_t *entry = json_copy(properties);
    json_object_update_new(
        entry,
        json_pack("{ss ss}", "created", timestamp_format(g_get_real_time(), now), "sha256", hash));
    json_array_append_new(entries, entry);
    return write_entries(path, entries, error) ? g_steal_pointer(&secret) : NULL;
}

/* Writing over a few bytes needs no free space, and any part of the write already revokes. */
static bool overwrite_hash(const char *path, const char *hash)
{
    g_autofree char *text = NULL;
    const size_t size = strlen(REVOKED_HASH);
    const char *found = hash && strlen(hash) == size && g_file_get_contents(path, &text, NULL, NULL)
                            ? strstr(text, hash)
                            : NULL;
    const int file = found ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    const bool written =
        pwrite(file, REVOKED_HASH, size, found - text) == (ssize_t)size && fdatasync(file) == 0;
    close(file);
    return written;
}

bool tokens_revoke(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = tokens_path(folder);
    g_autoptr(FileLock) lock = folder_lock(folder, error);
    g_autoptr(json_t) entries = lock ? read_entries(path, error) : NULL;
    if (!entries)
        return false;
    const size_t position = position_of(entries, name);
    g_autofree char *hash = g_strdup(json_text_at(json_array_get(entries, position), "sha256"));
    /* An earlier attempt may have replaced the file, and then failed to sync the folder. */
    if (json_array_remove(entries, position) != 0)
        return folder_sync(folder, error) &&
               fail(error, ERROR_USAGE, "no token is named \"%s\"; see aalog token list", name);
    g_autoptr(GError) cause = NULL;
    return write_entries(path, entries, &cause) ||
           (overwrite_hash(path, hash) && folder_sync(folder, NULL)) ||
           fail(error, ERROR_FAILED, "%s", cause->message);
}
