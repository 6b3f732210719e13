#include "query/log_reader.h"

#include "query/cluster/cluster.h"
#include "store/secret_patterns.h"

static void open_history(struct log_reader *reader)
{
    reader->source->aliases = reader->aliases;
    reader->source->memory_limit = reader->options.memory_limit;
    reader->history = history_new(reader->source);
}

static void open_filter(struct log_reader *reader)
{
    reader->filter = filter_new();
    filter_set_aliases(reader->filter, reader->aliases);
}

void log_reader_drop_history(struct log_reader *reader)
{
    g_clear_pointer(&reader->history, history_free);
    g_clear_pointer(&reader->source, record_source_free);
}

void log_reader_move_to(struct log_reader *reader, struct snapshot *snapshot)
{
    const struct log_options *options = &reader->options;
    log_reader_drop_history(reader);
    snapshot_free(reader->snapshot);
    reader->snapshot = snapshot;
    if (!options->lock) /* under the lock, only a removal that is on record can be under way */
        snapshot_refuse_removals(snapshot);
    snapshot_skip_damage(snapshot, options->on_damage, options->damage_context);
    reader->source = options->tenant ? record_source_for_tenant(snapshot, options->tenant)
                                     : record_source_from_snapshot(snapshot);
    open_history(reader);
}

bool log_reader_open(struct log_reader *reader, const struct log_options *options, GError **error)
{
    reader->options = *options;
    struct store *store =
        options->store ? options->store : store_open(options->folder, options->mode, error);
    reader->store = store;
    if (store && options->lock)
        reader->lock = store_lock_admin_records(store, error);
    if (!store || (options->lock && !reader->lock))
        return false;
    reader->redactor = redactor_for_log(store, NULL, error);
    if (reader->redactor)
        reader->aliases =
            aliases_load(store_folder(store), options->aliases_path, reader->redactor, error);
    struct snapshot *snapshot = reader->aliases ? snapshot_new(store, error) : NULL;
    if (!snapshot)
        return false;
    log_reader_move_to(reader, snapshot);
    open_filter(reader);
    return true;
}

bool log_reader_open_cluster(struct log_reader *reader, const char *url,
                             const struct client_options *connection, const char *aliases_path,
                             GError **error)
{
    /* Each log's key stays with its collector: see log_reader_check_searchable(). */
    static const struct digest_key no_key;
    reader->redactor = redactor_new(&no_key, NULL, error);
    if (reader->redactor && aliases_path)
        reader->aliases = aliases_load("", aliases_path, reader->redactor, error);
    if (!reader->redactor || (aliases_path && !reader->aliases))
        return false;
    struct opensearch *client =
        opensearch_new(url, g_getenv(OPENSEARCH_SECRET_VARIABLE), connection, error);
    reader->source = client ? record_source_from_cluster(client, error) : NULL;
    if (!reader->source)
        return fail_within(error, "--cluster: ");
    open_history(reader);
    open_filter(reader);
    return true;
}

bool log_reader_check_searchable(const struct log_reader *reader, const char *typed, GError **error)
{
    if (reader->store)
        return true;
    g_autofree char *clean = redactor_clean(reader->redactor, FIELD_RESOURCE, typed);
    return !text_has_marker(clean) || text_has_marker(typed) ||
           fail(error, ERROR_USAGE,
                "a cluster cannot be searched for a secret, since each log keeps the key of its "
                "digests: run aalog digest on each collector, and search for what it prints");
}

void log_reader_clear(struct log_reader *reader)
{
    g_clear_pointer(&reader->filter, filter_free);
    log_reader_drop_history(reader);
    g_clear_pointer(&reader->snapshot, snapshot_free);
    g_clear_pointer(&reader->aliases, aliases_free);
    g_clear_pointer(&reader->redactor, redactor_free);
    g_clear_pointer(&reader->lock, admin_unlock);
    if (!reader->options.store)
        store_close(reader->store);
    reader->store = NULL;
}
