#include "store/proof/keys.h"

#include "base/json/json.h"
#include "store/db/folder.h"
#include "store/store_internal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The suffix of a new key's file until its rotation is committed. A crash can leave it in place. */
#define NEXT_SUFFIX ".next"

/* $AALOG_SIGNING_KEY, else the folder's own file, with links followed. The caller frees it. */
static char *signing_key_path(const char *folder)
{
    const char *outside = g_getenv("AALOG_SIGNING_KEY");
    g_autofree char *path =
        outside && *outside ? g_strdup(outside) : g_build_filename(folder, SIGNING_KEY_FILE, NULL);
    char *target = realpath(path, NULL);
    return target ? target : g_steal_pointer(&path);
}

static struct signer *signer_from_file(const char *path, const char *origin, GError **error)
{
    uint8_t seed[SIGNER_SEED_SIZE];
    struct signer *signer =
        key_file_read(path, seed, error) ? signer_new(origin, seed, error) : NULL;
    explicit_bzero(seed, sizeof seed);
    return signer;
}

static bool signs_as(const struct signer *signer, const char *verifier_key)
{
    return signer && g_str_equal(signer_verifier_key(signer), verifier_key);
}

struct signer *signer_load(const char *folder, const char *origin, const char *expected,
                           GError **error)
{
    g_autofree char *path = signing_key_path(folder);
    if (!expected)
        return key_file_ensure(path, error) ? signer_from_file(path, origin, error) : NULL;
    g_autofree char *next_path = g_strconcat(path, NEXT_SUFFIX, NULL);
    g_autoptr(Signer) next = signer_from_file(next_path, origin, NULL);
    if (signs_as(next, expected))
        return g_steal_pointer(&next);
    g_autoptr(Signer) signer = signer_from_file(path, origin, error);
    if (!signer)
        fail_within(error, "no signing key (is $AALOG_SIGNING_KEY set?): ");
    else if (!signs_as(signer, expected))
        fail(error, ERROR_FAILED, "%s is not this log's signing key", path);
    else
        return g_steal_pointer(&signer);
    return NULL;
}

static bool remove_next_key(const char *path, GError **error)
{
    g_autofree char *next_path = g_strconcat(path, NEXT_SUFFIX, NULL);
    return unlink(next_path) == 0 || errno == ENOENT || fail_errno(error, "%s", next_path);
}

bool signing_key_copy(const char *from, const char *to, const char *origin, const char *expected,
                      bool *found, GError **error)
{
    /* In this order, since a rotation renames the first to the second. */
    static const char *const names[] = { SIGNING_KEY_FILE NEXT_SUFFIX, SIGNING_KEY_FILE };
    uint8_t seed[SIGNER_SEED_SIZE];
    *found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !*found; i++) {
        g_autofree char *path = g_build_filename(from, names[i], NULL);
        g_autoptr(Signer) signer =
            key_file_read(path, seed, NULL) ? signer_new(origin, seed, NULL) : NULL;
        *found = signs_as(signer, expected);
    }
    g_autofree char *copy = g_build_filename(to, SIGNING_KEY_FILE, NULL);
    const bool copied =
        !*found || (key_file_write(copy, seed, error) && remove_next_key(copy, error));
    explicit_bzero(seed, sizeof seed);
    return copied;
}

/* No checkpoint starts like this, since an origin has no spaces. */
static char *endorsement_text(const char *key)
{
    return g_strdup_printf("aalog key rotation\n%s\n", key);
}

static bool commit_rotation(struct store *store, const struct signer *old, const char *key,
                            const char *user, GError **error)
{
    g_autofree char *text = endorsement_text(key);
    g_autofree char *endorsement = note_sign(old, text, error);
    if (!endorsement)
        return false;
    g_autoptr(json_t) facts = json_pack("{ss ss ss ss*}", "endorsement", endorsement, "key", key,
                                        "previous", signer_verifier_key(old), "user", user);
    struct event record;
    event_init_log(&record, KIND_LOG_KEY);
    g_autoptr(Batch) batch = batch_new();
    batch_add_with_document(batch, &record, facts);
    return store_add(
        store, &(struct append_request){ .batches = &batch, .count = 1, .new_key = key }, error);
}

static bool install_next_key(const char *next_path, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return (rename(next_path, path) == 0 || fail_errno(error, "cannot replace %s", path)) &&
           folder_sync(folder, error);
}

/* Creates the next key's file. Even under sudo, it must belong to the owner of the current key. */
static bool create_next_key(const char *next_path, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return key_file_create(next_path, error) && file_take_owner(next_path, path, error) &&
           folder_sync(folder, error);
}

bool store_rotate_key(struct store *store, const char *user, GError **error)
{
    g_autoptr(AdminLock) lock = store_lock_admin_records(store, error);
    g_autoptr(Snapshot) snapshot = lock ? snapshot_new(store, error) : NULL;
    if (!snapshot)
        return false;
    const char *origin = snapshot_origin(snapshot);
    const char *current = snapshot_verifier_key(snapshot);
    g_autofree char *path = signing_key_path(store->folder);
    g_autofree char *next_path = g_strconcat(path, NEXT_SUFFIX, NULL);
    g_autoptr(Signer) interrupted = signer_from_file(next_path, origin, NULL);
    if (signs_as(interrupted, current) && !install_next_key(next_path, path, error))
        return false;

    g_autoptr(Signer) old = signer_load(store->folder, origin, current, error);
    g_autoptr(Signer) next = old && create_next_key(next_path, path, error)
                                 ? signer_from_file(next_path, origin, error)
                                 : NULL;
    return next && commit_rotation(store, old, signer_verifier_key(next), user, error) &&
           install_next_key(next_path, path, error);
}

struct key_chain {
    const char *trusted;
    uint64_t size;
    char *latest, *wanted;
    bool reaches_trusted;
};

static bool is_endorsed(const char *previous, const char *key, const char *endorsement)
{
    g_autofree char *text = endorsement_text(key);
    return g_str_has_prefix(endorsement, text) && note_verify(endorsement, previous, NULL);
}

static enum visit follow_rotation(struct event *record, void *context, GError **error)
{
    struct key_chain *chain = context;
    const char *text = event_text(record, FIELD_DOCUMENT);
    g_autoptr(json_t) document = text ? json_loads(text, 0, NULL) : NULL;
    if (json_object_get(document, "digest_key"))
        return VISIT_NEXT;
    const char *previous = NULL;
    const char *key = NULL;
    const char *endorsement = NULL;
    if (json_unpack(document, "{ss ss ss}", "previous", &previous, "key", &key, "endorsement",
                    &endorsement) != 0 ||
        (chain->latest && !g_str_equal(chain->latest, previous)) ||
        !is_endorsed(previous, key, endorsement)) {
        fail(error, ERROR_DAMAGED, "the key before record %" PRIu64 " did not endorse its rotation",
             event_index(record));
        return VISIT_FAIL;
    }
    chain->reaches_trusted |=
        g_str_equal(previous, chain->trusted) || g_str_equal(key, chain->trusted);
    if (!chain->wanted && chain->size <= event_index(record))
        chain->wanted = g_strdup(previous);
    g_free(chain->latest);
    chain->latest = g_strdup(key);
    return VISIT_NEXT;
}

char *snapshot_key_at(struct snapshot *snapshot, const char *trusted, uint64_t size, GError **error)
{
    g_auto(Selection) rotations;
    selection_init(&rotations);
    rotations.fields = FIELD_BIT(FIELD_DOCUMENT);
    clause_add_choice(selection_add_clause(&rotations), FIELD_KIND, KIND_LOG_KEY);
    struct key_chain chain = { .trusted = trusted, .size = size };
    const bool scanned = snapshot_scan(snapshot, &rotations, follow_rotation, &chain, error);
    g_autofree char *latest = chain.latest;
    g_autofree char *wanted = chain.wanted;
    if (!scanned)
        return NULL;
    if (!chain.reaches_trusted)
        return g_strdup(trusted);
    return wanted ? g_steal_pointer(&wanted) : g_steal_pointer(&latest);
}
