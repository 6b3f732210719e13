#include "store/digest_key.h"

#include "store/db/folder.h"
#include "store/store_internal.h"

#include <stdatomic.h>

enum key_match {
    KEY_UNBOUND, /* the log has no key yet, or is in format 1 */
    KEY_SAME,
    KEY_OTHER,
};

static struct hash key_id(const struct digest_key *key)
{
    const struct {
        char label[sizeof "aalog digest key id"];
        struct digest_key key;
    } input = { "aalog digest key id", *key };
    return hash_bytes(&input, sizeof input);
}

static bool match_key(struct txn *txn, const struct digest_key *key, enum key_match *match,
                      GError **error)
{
    const struct hash id = key_id(key);
    struct bytes stored;
    if (!txn_find(txn, DB_HEAD, DIGEST_ID_KEY, &stored, error))
        return false;
    if (!stored.at)
        *match = KEY_UNBOUND;
    else
        *match = bytes_equal(stored, (struct bytes){ id.bytes, HASH_SIZE }) ? KEY_SAME : KEY_OTHER;
    return true;
}

static bool fail_replaced(GError **error)
{
    return fail(error, ERROR_FAILED,
                "the log was given another digest key while it was open; start again");
}

bool digest_key_bind(struct txn *txn, const struct digest_key *key, bool replace, GError **error)
{
    enum key_match match = KEY_UNBOUND;
    if (!replace && !match_key(txn, key, &match, error))
        return false;
    if (match != KEY_UNBOUND)
        return match == KEY_SAME || fail_replaced(error);
    const struct hash id = key_id(key);
    return txn_put(txn, DB_HEAD, DIGEST_ID_KEY, (struct bytes){ id.bytes, HASH_SIZE }, error);
}

bool digest_key_was_replaced(const struct store *store, struct txn *txn, GError **error)
{
    enum key_match match = KEY_UNBOUND;
    if (!store->digest_key || !match_key(txn, store->digest_key, &match, NULL) ||
        match != KEY_OTHER)
        return false;
    fail_replaced(error);
    return true;
}

static char *key_path(const struct store *store)
{
    return g_build_filename(store->folder, DIGEST_KEY_FILE, NULL);
}

static bool read_checked(const struct store *store, struct digest_key *key, GError **error)
{
    g_autofree char *path = key_path(store);
    g_autoptr(GError) cause = NULL;
    if (key_file_read(path, key->bytes, &cause)) {
        g_autoptr(Txn) txn = db_begin(store->db, DB_LATEST, error);
        enum key_match match = KEY_UNBOUND;
        if (!txn || !match_key(txn, key, &match, error))
            return false;
        if (match != KEY_OTHER)
            return true;
        fail(&cause, ERROR_DAMAGED, "%s is not this log's digest key", path);
    }
    if (!error_is(cause, ERROR_DAMAGED) && folder_has(store->folder, DIGEST_KEY_FILE))
        return fail(error, ERROR_FAILED, "%s", cause->message);
    return fail(error, cause->code,
                "%s; copy it from a backup or, if it is lost, run \"aalog key accept-digest\"",
                cause->message);
}

bool store_check_digest_key(const struct store *store, GError **error)
{
    struct digest_key key;
    return read_checked(store, &key, error);
}

bool store_has_digest_key(const struct store *store)
{
    g_autoptr(Txn) txn = db_begin(store->db, DB_LATEST, NULL);
    struct bytes stored;
    return txn && txn_find(txn, DB_HEAD, DIGEST_ID_KEY, &stored, NULL) && stored.at;
}

/* A writer keeps the first key that it gives out, and each of its commits checks that one. */
bool store_digest_key(const struct store *store, struct digest_key *key, GError **error)
{
    if (!store->use) {
        g_autofree char *path = key_path(store);
        return key_file_read(path, key->bytes, error);
    }
    if (!store->digest_key) {
        if (!read_checked(store, key, error))
            return false;
        struct digest_key *none = NULL;
        struct digest_key *copy = g_memdup2(key, sizeof *key);
        if (!atomic_compare_exchange_strong(&((struct store *)store)->digest_key, &none, copy))
            g_free(copy);
    }
    *key = *store->digest_key;
    return true;
}

static bool commit_key(struct store *store, const struct digest_key *key, const char *user,
                       GError **error)
{
    const struct hash id = key_id(key);
    g_autoptr(GString) digits = g_string_new(NULL);
    put_hex(digits, id.bytes, HASH_SIZE);
    g_autoptr(json_t) facts = json_pack("{ss ss*}", "digest_key", digits->str, "user", user);
    struct event record;
    event_init_log(&record, KIND_LOG_KEY);
    g_autoptr(Batch) batch = batch_new();
    batch_add_with_document(batch, &record, facts);
    const struct append_request request = {
        .batches = &batch, .count = 1, .digest_key = key, .replaces_digest_key = true
    };
    return store_add(store, &request, error);
}

bool store_accept_digest_key(struct store *store, const char *user, bool *changed, GError **error)
{
    g_autoptr(AdminLock) lock = store_lock_admin_records(store, error);
    if (!lock)
        return false;
    g_autoptr(GError) cause = NULL;
    *changed = !store_check_digest_key(store, &cause);
    if (!*changed)
        return true;
    if (!error_is(cause, ERROR_DAMAGED) && folder_has(store->folder, DIGEST_KEY_FILE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    g_autofree char *path = key_path(store);
    struct digest_key key;
    return (key_file_read(path, key.bytes, NULL) ||
            (key_file_create(path, error) && key_file_read(path, key.bytes, error))) &&
           commit_key(store, &key, user, error);
}
