#include "collector/folder_removal.h"

#include "collector/erasure/outbox_erasure.h"
#include "collector/erasure/spool_erasure.h"
#include "enforce/conversation/notes.h"
#include "enforce/remote/outbox_takeover.h"
#include "retention/copy_reader.h"
#include "store/provenance.h"

#define SPOOL_FOLDER "spool"

/* What a folder holds. A path is NULL where there is no such thing. */
typedef struct contents {
    char *log, *outbox, *spool;
    char *old_outbox; /* the log of an earlier release, until a harness deletes it */
} Contents;

static void contents_clear(struct contents *contents)
{
    g_free(contents->log);
    g_free(contents->outbox);
    g_free(contents->spool);
    g_free(contents->old_outbox);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Contents, contents_clear)

static struct contents list_outbox(const char *folder)
{
    return (struct contents){ .outbox = outbox_has_queue(folder) ? g_strdup(folder) : NULL,
                              .old_outbox = store_exists(folder) ? g_strdup(folder) : NULL };
}

/* The folder may also be the outbox or the spool itself. An empty one counts as a missing log. */
static struct contents list_contents(const char *folder)
{
    g_autofree char *outbox = g_build_filename(folder, OUTBOX_FOLDER, NULL);
    g_autofree char *spool = g_build_filename(folder, SPOOL_FOLDER, NULL);
    g_autofree char *whole = g_canonicalize_filename(folder, NULL);
    if (g_str_has_suffix(whole, "/" OUTBOX_FOLDER) &&
        (outbox_has_queue(folder) || store_exists(folder)))
        return list_outbox(folder);
    struct contents found = list_outbox(outbox);
    if (spool_exists(spool) || spool_exists(folder))
        found.spool = g_strdup(spool_exists(spool) ? spool : folder);
    if (store_exists(folder) || !(found.outbox || found.old_outbox || found.spool))
        found.log = g_strdup(folder);
    return found;
}

/* A backup knows no later hold, and a record in it would sign a second history with the log's key.
 */
static bool check_not_backup(const char *folder, GError **error)
{
    g_autofree char *source = backup_original(folder);
    return !source ||
           fail(error, ERROR_INPUT,
                "nothing was removed: %s is a backup of %s; remove the records there, take a new "
                "backup, and delete this one",
                folder, source);
}

static struct log_options options_for(const char *folder, bool changes)
{
    return (struct log_options){ .folder = folder,
                                 .mode = changes ? STORE_WRITE_EXISTING : STORE_READ,
                                 .lock = changes };
}

static bool open_old_outbox(struct log_reader *reader, const struct log_options *options,
                            uint64_t unsent[COMPONENT_COUNT], GError **error)
{
    g_autofree char *above = g_build_filename(options->folder, "..", NULL);
    if (!copy_reader_open(reader, options, above, error))
        return false;
    for (enum component sender = COMPONENT_UNKNOWN; sender < COMPONENT_COUNT; sender++)
        unsent[sender] = outbox_first_untaken(reader->snapshot, sender);
    return true;
}

/* `log` is the folder's, or NULL. */
static bool prune_old_outbox(struct prune_result *result, const char *folder, struct store *log,
                             struct prune_request request, GError **error)
{
    g_autoptr(Snapshot) snapshot = log ? snapshot_new(log, error) : NULL;
    if (log && !snapshot)
        return false;
    g_autoptr(RecordSource) holds = log ? record_source_from_snapshot(snapshot) : NULL;
    const struct log_options options = options_for(folder, !request.dry_run);
    struct pruning_rules rules = { .cutoff = request.cutoff,
                                   .minimum = request.minimum,
                                   .other_holds = holds };
    request.sinks = NULL;
    g_auto(LogReader) outbox = { 0 };
    return (open_old_outbox(&outbox, &options, rules.unsent, error) &&
            prune_on_request(result, &outbox, &request, &rules, error)) ||
           fail_within(error, "the outbox: ");
}

/* It holds only what has yet to be delivered, and so loses nothing. */
static bool prune_outbox(struct prune_result *result, const char *folder,
                         const struct prune_request *request, GError **error)
{
    uint64_t waiting = 0;
    if (!outbox_count_waiting(folder, request->cutoff.before, &waiting, error))
        return fail_within(error, "the outbox: ");
    if (!result->plan.ranges)
        result->plan = (struct pruning){ request->cutoff.before, .ranges = record_ranges_new() };
    result->plan.kept[KEPT_UNSENT] += waiting;
    result->done = !result->refused;
    return true;
}

bool folder_prune(struct folder_prune *pruned, const char *folder,
                  const struct prune_request *request, GError **error)
{
    if (!request->dry_run && !check_not_backup(folder, error))
        return false;
    g_auto(Contents) contents = list_contents(folder);
    pruned->has_spool = contents.spool != NULL;
    const struct log_options options = options_for(folder, !request->dry_run);
    struct pruning_rules rules = prune_rules_for(&request->cutoff);
    rules.minimum = request->minimum;
    g_auto(LogReader) log = { 0 };
    if ((contents.log && !log_reader_open(&log, &options, error)) ||
        !prune_check_request(request, error) ||
        (contents.log && !prune_on_request(&pruned->log, &log, request, &rules, error)))
        return false;
    if (pruned->log.refused)
        return true;
    return (!contents.old_outbox ||
            prune_old_outbox(&pruned->outbox, contents.old_outbox, log.store, *request, error)) &&
           (!contents.outbox || prune_outbox(&pruned->outbox, contents.outbox, request, error));
}

void folder_prune_clear(struct folder_prune *pruned)
{
    prune_result_clear(&pruned->log);
    prune_result_clear(&pruned->outbox);
}

/* What is open of one place. */
struct opened {
    struct erasure_place *place;
    struct log_reader reader;
    struct outbox_erasure *outbox;
    struct spool_erasure *spool;
    uint64_t unsent[COMPONENT_COUNT];
};

static void opened_clear(void *element)
{
    struct opened *opened = element;
    log_reader_clear(&opened->reader);
    outbox_erasure_free(opened->outbox);
    spool_erasure_free(opened->spool);
}

static void place_clear(void *element)
{
    struct erasure_place *place = element;
    g_free(place->path);
    erasure_clear(&place->erasure);
    g_clear_error(&place->failure);
}

static void add_place(GArray *places, enum erasure_place_type type, const char *path)
{
    if (!path)
        return;
    g_autofree char *real = realpath(path, NULL);
    for (guint i = 0; real && type == PLACE_SPOOL && i < places->len; i++) {
        const struct erasure_place *known = &g_array_index(places, struct erasure_place, i);
        g_autofree char *other = realpath(known->path, NULL);
        if (known->type == type && g_strcmp0(real, other) == 0)
            return;
    }
    g_array_append_vals(places, &(struct erasure_place){ .type = type, .path = g_strdup(path) }, 1);
}

static GArray *list_places(const struct folder_erasure *where, GError **error)
{
    g_auto(Contents) contents = list_contents(where->folder);
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct erasure_place));
    g_array_set_clear_func(places, place_clear);
    add_place(places, PLACE_LOG,
              store_exists(where->folder) || !where->spools[0] ? contents.log : NULL);
    add_place(places, PLACE_OLD_OUTBOX, contents.old_outbox);
    add_place(places, PLACE_OUTBOX, contents.outbox);
    add_place(places, PLACE_SPOOL, contents.spool);
    for (const char *const *spool = where->spools; *spool; spool++) {
        if (!spool_exists(*spool)) {
            fail(error, ERROR_USAGE, "there is no spool in %s", *spool);
            return NULL;
        }
        add_place(places, PLACE_SPOOL, *spool);
    }
    return g_steal_pointer(&places);
}

static bool open_place(struct opened *opened, const struct folder_erasure *where, bool confirmed,
                       GError **error)
{
    struct log_options options = options_for(opened->place->path, confirmed);
    options.aliases_path = where->aliases_path;
    if (opened->place->type == PLACE_LOG)
        return log_reader_open(&opened->reader, &options, error);
    if (opened->place->type == PLACE_OLD_OUTBOX)
        return open_old_outbox(&opened->reader, &options, opened->unsent, error);
    if (opened->place->type == PLACE_OUTBOX)
        opened->outbox = outbox_erasure_open(opened->place->path, error);
    else
        opened->spool = spool_erasure_open(opened->place->path, error);
    return opened->outbox || opened->spool;
}

static bool open_scratch_log(struct opened *opened, struct history *delivered,
                             const struct folder_erasure *where, GError **error)
{
    const struct log_options options = {
        .store = opened->spool ? spool_erasure_copy(opened->spool, delivered, error)
                               : outbox_erasure_copy(opened->outbox, delivered, error),
        .aliases_path = where->aliases_path,
    };
    g_autofree char *settings =
        opened->spool ? g_strdup(where->folder) : g_build_filename(opened->place->path, "..", NULL);
    return options.store && copy_reader_open(&opened->reader, &options, settings, error);
}

/* `log` is the folder's, or NULL. */
static bool select_in(struct opened *opened, const struct log_reader *log,
                      const struct folder_erasure *where, struct erasure_request request,
                      GError **error)
{
    if ((opened->spool || opened->outbox) &&
        !open_scratch_log(opened, log ? log->history : NULL, where, error))
        return false;
    if (opened->place->type != PLACE_LOG) {
        request.keeper = log;
        request.minimum = 0; /* it binds the log, not the copies on their way to one */
        request.unsent = opened->unsent;
    }
    return where->add_conditions(&opened->reader, where->context, error) &&
           erasure_select(&opened->place->erasure, &opened->reader, &request, error);
}

static bool remove_from(struct opened *opened, const struct erasure_request *request,
                        GError **error)
{
    struct erasure *erasure = &opened->place->erasure;
    /* What harnesses have noted names tasks and folders, and they can do without it. */
    if (!opened->spool && request->confirmed)
        notes_erase(opened->place->path);
    if (!opened->spool && !opened->outbox)
        return erasure_apply(erasure, &opened->reader, request, error);
    if (!request->confirmed)
        return true;
    g_autoptr(Subject) subject = erasure_subject(&opened->reader, request);
    erasure->applied = opened->spool
                           ? spool_erasure_remove(opened->spool, erasure->ranges, subject, error)
                           : outbox_erasure_remove(opened->outbox, erasure->ranges, subject, error);
    return erasure->applied;
}

/* Trouble with a copy must not keep the log from being erased, but a doubt stops everything. */
static bool may_go_on(struct erasure_place *place, GError **error)
{
    if (!place->failure || (place->type != PLACE_LOG && !error_is(place->failure, ERROR_INPUT) &&
                            !error_is(place->failure, ERROR_USAGE)))
        return true;
    g_propagate_error(error, g_steal_pointer(&place->failure));
    return false;
}

static bool erase_places(struct opened *all, guint count, const struct folder_erasure *where,
                         const struct erasure_request *request, GError **error)
{
    /* The log is opened last, so that a record that is being delivered to it is seen somewhere. */
    for (guint i = count; i-- > 0;)
        if (!open_place(&all[i], where, request->confirmed, &all[i].place->failure) &&
            !may_go_on(all[i].place, error))
            return false;
    const struct log_reader *log = all[0].place->type == PLACE_LOG ? &all[0].reader : NULL;
    for (struct opened *one = all; one < all + count; one++)
        if (!one->place->failure && !select_in(one, log, where, *request, &one->place->failure) &&
            !may_go_on(one->place, error))
            return false;
    for (struct opened *one = all; one < all + count; one++)
        if (!one->place->failure)
            (void)remove_from(one, request, &one->place->failure);
    return true;
}

GArray *folder_erase(const struct folder_erasure *where, const struct erasure_request *request,
                     GError **error)
{
    if (request->confirmed && !check_not_backup(where->folder, error))
        return NULL;
    g_autoptr(GArray) places = list_places(where, error);
    if (!places)
        return NULL;
    g_autoptr(GArray) opened = g_array_new(false, true, sizeof(struct opened));
    g_array_set_clear_func(opened, opened_clear);
    g_array_set_size(opened, places->len);
    struct opened *all = &g_array_index(opened, struct opened, 0);
    for (guint i = 0; i < places->len; i++)
        all[i].place = &g_array_index(places, struct erasure_place, i);
    return erase_places(all, places->len, where, request, error) ? g_steal_pointer(&places) : NULL;
}
