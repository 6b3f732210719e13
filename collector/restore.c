#include "collector/restore.h"

#include "collector/admin/retention_minimum.h"
#include "collector/admin/token_entries.h"
#include "collector/restore_restraints.h"
#include "query/log_reader.h"
#include "retention/holds.h"
#include "store/backup.h"
#include "store/db/folder.h"
#include "store/provenance.h"
#include "store/removal/record_ranges.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct restore {
    const struct restore_request *request;
    struct snapshot *backup;
    const struct backup_source *source;
    uint64_t generation; /* of the backup */
    struct carried *carried;
    const json_t *restraints;
};

/* How a folder with the backup's records stands to the log that the backup was made from. */
enum kinship {
    KIN_ORIGINAL,
    KIN_SUCCESSOR, /* it stood where the log did, or where it is to be restored */
    KIN_COPY,      /* made by other means, such as a move to another file system */
    KIN_TRIAL,     /* restored to some other place */
    KIN_ANCESTOR,  /* from before the restore that made the log */
};

/* Whether the folder's checkpoint file has the backup's origin; `otherwise` if it has no
 * such file. */
static bool has_same_origin(const struct restore *restore, const char *folder, bool otherwise)
{
    struct checkpoint checkpoint;
    if (!folder_read_checkpoint(folder, &checkpoint))
        return otherwise;
    return g_str_equal(checkpoint.origin, snapshot_origin(restore->backup));
}

/* Anyone can copy a checkpoint, so a stranger's folder could ask for any erasure. */
static bool has_trusted_owner(const struct restore *restore, const char *folder)
{
    struct stat facts, backup;
    return stat(folder, &facts) == 0 &&
           (facts.st_uid == geteuid() ||
            (restore->source->path && facts.st_uid == restore->source->owner) ||
            (stat(restore->request->backup, &backup) == 0 && facts.st_uid == backup.st_uid));
}

static bool is_same_place(const char *left, const char *right)
{
    if (!left || !right)
        return false;
    g_autofree char *first = realpath(left, NULL);
    g_autofree char *second = realpath(right, NULL);
    return g_str_equal(first ? first : left, second ? second : right);
}

static bool may_hold_previous(const struct restore *restore, const char *folder)
{
    return store_exists(folder) && has_trusted_owner(restore, folder) &&
           !folder_has(folder, UNFINISHED_FILE) && has_same_origin(restore, folder, true) &&
           (!folder_has(folder, SOURCE_FILE) || backup_source_is(restore->source, folder)) &&
           !is_same_place(folder, restore->request->backup) &&
           !is_same_place(folder, restore->request->destination);
}

/* Adds the real paths of the folder at `path`, and of those beside it. */
static void look_around(const struct restore *restore, const char *path, GPtrArray *folders)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(whole);
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
    g_autofree char *own_name = g_path_get_basename(whole);
    for (const char *name = own_name; name; name = listing ? g_dir_read_name(listing) : NULL) {
        g_autofree char *sibling = g_build_filename(parent, name, NULL);
        g_autofree char *folder = realpath(sibling, NULL);
        if (folder && may_hold_previous(restore, folder) &&
            !g_ptr_array_find_with_equal_func(folders, folder, g_str_equal, NULL))
            g_ptr_array_add(folders, g_steal_pointer(&folder));
    }
}

/* A backup that an older program made has no note of its source. */
static enum kinship kinship_of(const struct restore *restore, const char *folder)
{
    const struct backup_source *source = restore->source;
    g_auto(RestoreNote) note = restore_note_read(folder);
    g_autofree char *destination = g_canonicalize_filename(restore->request->destination, NULL);
    if (note.generation == restore->generation &&
        (!source->path || backup_source_is(source, folder)))
        return KIN_ORIGINAL;
    if (is_same_place(folder, source->path))
        return KIN_SUCCESSOR;
    if (note.generation <= restore->generation)
        return note.generation == restore->generation ? KIN_COPY : KIN_ANCESTOR;
    return is_same_place(note.path, source->path) || is_same_place(note.path, destination)
               ? KIN_SUCCESSOR
               : KIN_TRIAL;
}

/* The state is PREVIOUS_UNRELATED also if nothing says that a damaged folder held this log. */
static bool examine(const struct restore *restore, const char *folder, struct carried *found,
                    GError **error)
{
    found->folder = g_strdup(folder);
    found->is_original = restore->source->path && kinship_of(restore, folder) == KIN_ORIGINAL;
    if (!carry_examine(restore->backup, found, error))
        return false;
    if (found->state == PREVIOUS_UNREADABLE &&
        !has_same_origin(restore, folder, found->is_original || restore->request->previous))
        found->state = PREVIOUS_UNRELATED;
    return true;
}

static bool fail_unsure(const GPtrArray *folders, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < folders->len; i++)
        g_string_append_printf(names, "%s%s", i ? " or " : "", (const char *)folders->pdata[i]);
    return fail(error, ERROR_USAGE,
                "nothing was restored: cannot tell whether this replaces the log in %s. Name that "
                "log with --previous DIR, to repeat its erasures, holds, key rotations and "
                "revocations, or give --as-is to repeat none",
                names->str);
}

/* What is carried over cannot be undone, so only the original is taken from unasked, and only if no
 * other log may have taken its place. */
static bool find_previous(struct restore *restore, GPtrArray *passed_over, GError **error)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    if (restore->source->path)
        look_around(restore, restore->source->path, folders);
    look_around(restore, restore->request->destination, folders);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    bool has_rival = false;
    for (guint i = 0; i < folders->len; i++) {
        char *folder = folders->pdata[i];
        const enum kinship kinship = kinship_of(restore, folder);
        g_auto(Carried) found = { 0 };
        if (!examine(restore, folder, &found, error))
            return false;
        if (found.state == PREVIOUS_UNRELATED || kinship == KIN_ANCESTOR)
            continue;
        if (kinship != KIN_TRIAL)
            g_ptr_array_add(candidates, folder);
        if (kinship == KIN_TRIAL || kinship == KIN_COPY) {
            g_ptr_array_add(passed_over, g_strdup(folder));
        } else if (kinship == KIN_SUCCESSOR || restore->carried->folder) {
            has_rival = true;
        } else {
            *restore->carried = found;
            found = (struct carried){ 0 };
        }
    }
    return candidates->len == 0 || (restore->carried->folder && !has_rival) ||
           fail_unsure(candidates, error);
}

static bool take_previous(struct restore *restore, const char *folder, GError **error)
{
    if (!store_exists(folder))
        return fail(error, ERROR_USAGE, "there is no log in %s", folder);
    return examine(restore, folder, restore->carried, error) &&
           (restore->carried->state != PREVIOUS_UNRELATED ||
            fail(error, ERROR_USAGE, "the log in %s does not continue this backup", folder));
}

static bool repeat_revocations(const char *copy, struct carried *carried, GError **error)
{
    g_autoptr(json_t) restored = tokens_list(copy, false, error);
    if (json_array_size(restored) == 0)
        return restored != NULL;
    g_autoptr(json_t) later =
        folder_has(carried->folder, TOKENS_FILE) ? token_entries_read(carried->folder, NULL) : NULL;
    if (!later)
        carried_note_problem(carried, "its tokens cannot be read");
    return !later || tokens_carry_over(copy, later, &carried->revocations, error);
}

struct held_search {
    struct holds *holds;
    GArray *ranges;
};

static enum visit note_if_held(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct held_search *search = context;
    if (holds_cover(search->holds, record))
        record_ranges_add(search->ranges, event_index(record));
    return VISIT_NEXT;
}

static bool find_held(struct store *store, GArray *ranges, GError **error)
{
    g_auto(LogReader) log = { 0 };
    g_autoptr(Holds) holds = holds_new(NULL, MENTION_WHOLE);
    return log_reader_open(&log, &(struct log_options){ .store = store }, error) &&
           holds_add(holds, log.history, log.source, error) &&
           history_scan(log.history, log.filter, HOLD_FIELDS, note_if_held,
                        &(struct held_search){ holds, ranges }, error);
}

static bool finish_restore(const char *copy, void *context, GError **error)
{
    struct restore *restore = context;
    struct carried *carried = restore->carried;
    if (carried->folder &&
        !(carry_over(restore->backup, copy, find_held, carried, error) &&
          repeat_revocations(copy, carried, error) &&
          (carried->state != PREVIOUS_READ ||
           (restore_restraints_write(restore->restraints, copy, carried, error) &&
            retention_minimum_carry_over(carried->folder, copy, &carried->minimum, error)))))
        return fail_within(error, "cannot carry over what came after the backup: ");
    return restore_note_write(copy, restore->request->destination, error);
}

bool restore_backup(const struct restore_request *request, struct verification *result,
                    struct carried *carried, GPtrArray *passed_over, GError **error)
{
    g_autoptr(Store) store = store_open(request->backup, STORE_READ, error);
    g_autoptr(Snapshot) backup = store ? snapshot_new(store, error) : NULL;
    if (!backup)
        return false;
    g_auto(BackupSource) source = backup_source_read(request->backup);
    g_auto(RestoreNote) note = restore_note_read(request->backup);
    struct restore restore = { request, backup, &source, note.generation, carried, NULL };
    if (!(request->previous ? take_previous(&restore, request->previous, error)
                            : request->as_is || find_previous(&restore, passed_over, error)))
        return false;
    g_autoptr(json_t) restraints = carried->folder && carried->state == PREVIOUS_READ
                                       ? restore_restraints_read(carried->folder, backup)
                                       : NULL;
    restore.restraints = restraints;
    return store_restore(store, request->destination, finish_restore, &restore, result, error);
}
