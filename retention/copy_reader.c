#include "retention/copy_reader.h"

#include "store/secret_patterns.h"

bool copy_reader_open(struct log_reader *reader, const struct log_options *options,
                      const char *settings_folder, GError **error)
{
    struct digest_key key;
    if (!log_reader_open(reader, options, error) || !store_digest_key(reader->store, &key, error))
        return false;
    g_autoptr(Redactor) redactor = redactor_for_folder(settings_folder, NULL, &key, error);
    g_autoptr(Aliases) aliases =
        redactor ? aliases_load(settings_folder, options->aliases_path, redactor, error) : NULL;
    struct snapshot *snapshot = aliases ? snapshot_new(reader->store, error) : NULL;
    if (!snapshot)
        return false;
    log_reader_drop_history(reader);
    aliases_free(reader->aliases);
    redactor_free(reader->redactor);
    reader->aliases = g_steal_pointer(&aliases);
    reader->redactor = g_steal_pointer(&redactor);
    filter_set_aliases(reader->filter, reader->aliases);
    log_reader_move_to(reader, snapshot);
    return true;
}
