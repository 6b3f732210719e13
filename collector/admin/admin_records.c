#include "collector/admin/admin_records.h"

#include "collector/admin/admin_state.h"
#include "collector/admin/token_entries.h"
#include "query/investigate/subject_filter.h"
#include "store/digest_key.h"
#include "store/provenance.h"
#include "store/secret_patterns.h"
#include "store/snapshot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define LOCK_FILE "changes.lock"

typedef struct comparison {
    struct store *store;
    struct redactor *redactor;
    json_t *recorded, *current; /* states by item; only the items of `current` are compared */
    GError *unreadable;         /* why `current` lacks some */
} Comparison;

static void comparison_clear(struct comparison *comparison)
{
    redactor_free(comparison->redactor);
    json_decref(comparison->recorded);
    json_decref(comparison->current);
    g_clear_error(&comparison->unreadable);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

static enum visit take_state(struct event *record, void *recorded, GError **error)
{
    const char *text = event_text(record, FIELD_DOCUMENT);
    g_autoptr(json_t) document = text ? json_loads(text, 0, NULL) : NULL;
    const char *item = json_text_at(document, "item");
    if (!item) {
        fail(error, ERROR_DAMAGED, "record %" PRIu64 " is no log.admin that this aalog reads",
             event_index(record));
        return VISIT_FAIL;
    }
    json_t *state = json_object_get(document, "state");
    if (json_is_object(state))
        json_object_set(recorded, item, state);
    else
        json_object_del(recorded, item);
    return VISIT_NEXT;
}

json_t *admin_recorded(struct store *store, GError **error)
{
    g_autoptr(json_t) recorded = json_object();
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_DOCUMENT);
    clause_add_choice(selection_add_clause(&selection), FIELD_KIND, KIND_LOG_ADMIN);
    return snapshot && snapshot_scan(snapshot, &selection, take_state, recorded, error)
               ? g_steal_pointer(&recorded)
               : NULL;
}

static bool comparison_begin(struct comparison *comparison, struct store *store, GError **error)
{
    comparison->store = store;
    comparison->current = json_object();
    comparison->redactor = redactor_for_log(store, NULL, error);
    comparison->recorded = comparison->redactor ? admin_recorded(store, error) : NULL;
    return comparison->recorded != NULL;
}

static bool compare_files(struct comparison *self, struct store *store, GError **error)
{
    if (!comparison_begin(self, store, error))
        return false;
    const char *folder = store_folder(store);
    GError **first = &self->unreadable;
    g_autoptr(json_t) entries = token_entries_read(folder, first);
    if (entries)
        admin_state_tokens(self->current, entries, self->recorded, self->redactor);
    (void)!admin_state_aliases(self->current, folder, self->redactor, *first ? NULL : first);
    (void)!admin_state_config(self->current, folder, self->redactor, *first ? NULL : first);
    return true;
}

static bool check_all_read(const struct comparison *comparison, GError **error)
{
    return !comparison->unreadable ||
           fail(error, ERROR_FAILED, "%s", comparison->unreadable->message);
}

static const char *token_operation(const json_t *old, const json_t *new)
{
    if (json_is_null(new))
        return "token.remove";
    if (token_entry_is_revoked(new) && !token_entry_is_revoked(old))
        return "token.revoke";
    if (!old)
        return "token.add";
    const bool is_rotated = g_strcmp0(json_text_at(old, "rotated"), json_text_at(new, "rotated"));
    return is_rotated ? "token.rotate" : "token.change";
}

/* NULL if the item has not changed. */
static const char *operation_on(const struct comparison *comparison, const char *item)
{
    const json_t *old = json_object_get(comparison->recorded, item);
    const json_t *new = json_object_get(comparison->current, item);
    if (json_equal(old ? old : json_null(), new))
        return NULL;
    if (g_str_has_prefix(item, ITEM_TOKEN))
        return token_operation(old, new);
    if (g_str_equal(item, ITEM_ALIASES))
        return "aliases.change";
    return g_str_equal(item, ITEM_CONFIG) ? "config.change" : "config.load";
}

static void add_record(struct batch *batch, const struct comparison *comparison, const char *item,
                       enum admin_cause cause)
{
    json_t *state = json_object_get(comparison->current, item);
    const json_t *named = json_is_null(state) ? json_object_get(comparison->recorded, item) : state;
    g_autoptr(json_t) document = json_pack("{ss sO}", "item", item, "state", state);
    if (cause == ADMIN_COMMAND) {
        g_autofree char *user =
            subject_digest(redactor_digester(comparison->redactor), g_get_user_name());
        json_object_update_new(
            document, json_pack("{sI ss}", "os_uid", (json_int_t)getuid(), "os_user", user));
    }
    g_auto(Arena) arena = { 0 };
    struct event record;
    event_init_log(&record, KIND_LOG_ADMIN);
    event_set_text(&record, FIELD_OPERATION, operation_on(comparison, item));
    event_append_attr(&record, "cause", cause == ADMIN_COMMAND ? "command" : "noticed", &arena);
    event_append_attr(&record, "name", json_text_at(named, "name"), &arena);
    batch_add_with_document(batch, &record, document);
}

static json_t *list_operations(const struct comparison *comparison)
{
    json_t *operations = json_array();
    const char *item = NULL;
    const json_t *state = NULL;
    json_object_foreach(comparison->current, item, state) {
        const char *operation = operation_on(comparison, item);
        if (operation && !json_has_text(operations, operation))
            json_array_append_new(operations, json_string(operation));
    }
    return operations;
}

static bool record_differences(const struct comparison *comparison, enum admin_cause cause,
                               GError **error)
{
    g_autoptr(Batch) batch = batch_new();
    const char *item = NULL;
    const json_t *state = NULL;
    json_object_foreach(comparison->current, item, state) {
        if (operation_on(comparison, item))
            add_record(batch, comparison, item, cause);
    }
    return batch_count(batch) == 0 || store_append(comparison->store, &batch, 1, error);
}

json_t *admin_unrecorded(struct store *store, GError **error)
{
    g_auto(Comparison) comparison = { 0 };
    return compare_files(&comparison, store, error) && check_all_read(&comparison, error)
               ? list_operations(&comparison)
               : NULL;
}

struct file_lock *admin_records_lock(const char *folder, bool wait, GError **error)
{
    g_autofree char *path = g_build_filename(folder, LOCK_FILE, NULL);
    struct file_lock *lock =
        file_lock_take(path, O_RDWR | O_CREAT | (wait ? 0 : O_NONBLOCK), error);
    if (lock)
        (void)!file_take_owner(path, folder, NULL);
    return lock;
}

/* It takes no lock and writes nothing, which is enough for nearly every caller. */
static bool is_all_recorded(struct store *store)
{
    g_autoptr(json_t) unrecorded = admin_unrecorded(store, NULL);
    return unrecorded && json_array_size(unrecorded) == 0;
}

static bool record_files(struct store *store, GError **error)
{
    g_autoptr(FileLock) lock = admin_records_lock(store_folder(store), true, error);
    g_auto(Comparison) comparison = { 0 };
    return lock && compare_files(&comparison, store, error) &&
           record_differences(&comparison, ADMIN_NOTICED, error) &&
           check_all_read(&comparison, error);
}

bool admin_record_changes(struct store *store, GError **error)
{
    return is_all_recorded(store) || record_files(store, error);
}

bool admin_record_changes_in(const char *folder, GError **error)
{
    g_autofree char *original = backup_original(folder);
    g_autoptr(Store) store = original ? NULL : store_open(folder, STORE_READ, NULL);
    if (!store || !store_has_digest_key(store) || is_all_recorded(store))
        return true;
    store_close(store);
    store = store_open(folder, STORE_WRITE_EXISTING, error);
    return store && record_files(store, error);
}

bool admin_record_load(struct store *store, const struct config *loaded, GError **error)
{
    g_autoptr(FileLock) lock = admin_records_lock(store_folder(store), true, error);
    g_auto(Comparison) comparison = { 0 };
    if (!lock || !comparison_begin(&comparison, store, error))
        return false;
    admin_state_serve(comparison.current, store_folder(store), loaded, comparison.redactor);
    return record_differences(&comparison, ADMIN_COMMAND, error);
}

bool admin_record_tokens(struct store *store, const json_t *entries, enum admin_cause cause,
                         GError **error)
{
    g_auto(Comparison) comparison = { 0 };
    if (!comparison_begin(&comparison, store, error))
        return false;
    admin_state_tokens(comparison.current, entries, comparison.recorded, comparison.redactor);
    return record_differences(&comparison, cause, error);
}
