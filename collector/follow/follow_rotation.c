#include "collector/follow/follow_rotation.h"

#include "base/text.h"
#include "collector/follow/follow_file.h"
#include "collector/follow/follow_links.h"
#include "collector/follow/follow_siblings.h"
#include "store/db/checksum.h"

#include <errno.h>

enum {
    OPEN_FILES_MAX = 128, /* further rotated files wait their turn */
    FINISHED_FILES_SPARE = 64,
    CLOCK_TICK_NANOSECONDS = 10000000, /* by which a file's times may lag */
};

/* One search of the folders. It is abandoned, and made again, if files move while it runs. */
struct search {
    struct followed_path *followed;
    GPtrArray *names;   /* that the path and its files have had */
    GPtrArray *learned; /* more of them, for the next listing */
    GArray *siblings;
    uint64_t listing;
    struct file_status at_path; /* zeroed if nothing is there */

    bool is_first;      /* of this run */
    bool is_incomplete; /* some file is left for a later search */
    bool has_progress;
    bool lost_a_file;      /* so a rotated file may repeat what was read */
    bool lost_empty;       /* a file went that was empty when last seen */
    bool met_finished;     /* some older file is still there */
    bool met_compressed;   /* one that was not known */
    int64_t empty_created; /* when the empty file was made */
    unsigned number;       /* of the name under which the newest saved file was found */
};

static struct sibling *sibling_at(const struct search *search, guint position)
{
    return &g_array_index(search->siblings, struct sibling, position);
}

/* Leaves out the growth of the files that are being read. */
static uint64_t hash_listing(const struct search *search, const GArray *siblings)
{
    uint64_t sum = 1;
    for (guint i = 0; i < siblings->len; i++) {
        const struct sibling *sibling = &g_array_index(siblings, struct sibling, i);
        const struct file_status *status = &sibling->status;
        const bool may_grow = file_status_is_same(status, &search->at_path) ||
                              followed_files_find(search->followed, status);
        const uint64_t seed =
            status->inode + (may_grow ? 0 : status->size + (uint64_t)status->changed);
        if (sibling->rotated)
            sum += checksum(text_of(sibling->path), seed);
    }
    return sum;
}

static void list_siblings(struct search *search, bool with_unrelated)
{
    g_clear_pointer(&search->siblings, g_array_unref);
    search->siblings = siblings_list(search->names, with_unrelated);
    search->listing = hash_listing(search, search->siblings);
}

/* Whether a file is still where the listing saw it. */
static bool is_in_place(const struct sibling *sibling, const struct content *content)
{
    const struct file_status status = content_status(content);
    return file_status_is_same(&status, &sibling->status);
}

/* Finding lost files */

/* A device's number may change when the machine restarts. */
static bool had_inode(const struct file_identity *id, const struct file_status *status)
{
    return id->status.inode == status->inode &&
           (id->status.created == 0 || id->status.created == status->created);
}

enum likeness {
    LIKE_SAME_INODE,
    LIKE_COPY,
    LIKE_COMPRESSED_COPY,
    LIKENESS_COUNT,
};

static bool is_like(const struct file_identity *id, const struct sibling *sibling,
                    enum likeness likeness, struct extent wanted)
{
    if (likeness == LIKE_SAME_INODE) /* a truncated file is not the empty one that it was */
        return had_inode(id, &sibling->status) && (wanted.size > 0 || id->seen.size == 0);
    return sibling->related && wanted.size > 0 &&
           sibling->compression ==
               (likeness == LIKE_COPY ? COMPRESSION_NONE : COMPRESSION_READABLE);
}

/* Moves the file to a sibling that holds `wanted`. Tries the newest first, as older ones may start
 * with the same bytes. */
static const struct sibling *relocate(const struct search *search, struct followed_file *file,
                                      struct extent wanted)
{
    const struct file_identity *id = followed_file_identity(file);
    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++) {
        for (guint i = search->siblings->len; i-- > 0;) {
            const struct sibling *sibling = sibling_at(search, i);
            const struct followed_file *user =
                followed_files_find(search->followed, &sibling->status);
            if ((user && user != file) || !is_like(id, sibling, likeness, wanted))
                continue;
            g_autoptr(Content) content = content_open(sibling->path, search->followed->seed);
            if (!content || !is_in_place(sibling, content))
                continue;
            if (likeness == LIKE_COMPRESSED_COPY)
                content_decompress(content);
            if (content_holds(content, id->read) && content_holds(content, wanted)) {
                followed_file_move_to(file, g_steal_pointer(&content), sibling->path);
                return sibling;
            }
        }
    }
    return NULL;
}

/* A file that was found under an unusual name shows what the newer rotated files are called. */
static void learn_series(const struct search *search, const struct sibling *found)
{
    for (guint i = 0; !found->rotated && found->related && i < search->siblings->len; i++) {
        const struct sibling *sibling = sibling_at(search, i);
        if (sibling->related && sibling->status.created >= found->status.created &&
            names_are_of_one_series(sibling->path, found->path))
            g_ptr_array_add(search->learned, name_without_compression(sibling->path));
    }
}

/* Whether nothing was renamed or written since the listing, so that a file missing from it is gone.
 */
static bool listing_holds(struct search *search)
{
    g_autoptr(GArray) again = siblings_list(search->names, false);
    return hash_listing(search, again) == hash_listing(search, search->siblings);
}

/* False if the search must be made again. */
static bool recover(struct search *search, struct followed_file *file, bool is_last_try)
{
    const struct file_identity id = *followed_file_identity(file);
    const struct sibling *found = relocate(search, file, id.seen);
    if (found) {
        learn_series(search, found);
        if (!id.content && !id.superseded)
            search->number = found->number;
        return true;
    }
    if (!is_last_try && !listing_holds(search))
        return false;

    if (id.read.size < id.seen.size)
        followed_path_report_loss(search->followed,
                                  "a followed file went before it was read to its end");
    else if (!id.superseded && id.seen.size > 0)
        followed_path_report_loss(
            search->followed, "a followed file was truncated or removed, and no copy was found");
    if (!id.superseded && id.seen.size == 0) {
        search->lost_empty = true;
        search->empty_created = id.status.created;
    }
    if (id.read.size == id.seen.size || !relocate(search, file, id.read)) {
        search->lost_a_file |= id.read.size > 0;
        followed_file_finish(file);
    }
    return true;
}

static void recover_lost_files(struct search *search)
{
    enum {
        TRIES = 5
    };
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_extend(files, search->followed->files, NULL, NULL);
    search->learned = g_ptr_array_new();
    list_siblings(search, true);
    for (guint i = 0; i < files->len; i++) {
        if (followed_file_look(files->pdata[i]))
            continue;
        if (search->followed->current == files->pdata[i])
            search->followed->current = NULL;
        for (int tries = 1; !recover(search, files->pdata[i], tries == TRIES); tries++)
            list_siblings(search, true);
    }
    g_ptr_array_extend_and_steal(search->names, g_steal_pointer(&search->learned));
}

/* Opening new files */

static bool any_file_is_lost(const struct followed_path *followed)
{
    for (guint i = 0; i < followed->files->len; i++) {
        if (!followed_file_look(followed->files->pdata[i]))
            return true;
    }
    return false;
}

static bool has_time_of_open_file(const struct followed_path *followed, int64_t modified)
{
    for (guint i = 0; i < followed->files->len; i++) {
        const int64_t known = followed_file_identity(followed->files->pdata[i])->status.modified;
        if (modified == known || modified == known - known % 1000000000)
            return true;
    }
    return false;
}

/* The file that a compressed one is being made from, if that is still there. */
static struct content *open_original(const struct search *search, const struct sibling *sibling)
{
    g_autofree char *name = name_without_compression(sibling->path);
    return sibling->compression ? content_open(name, search->followed->seed) : NULL;
}

static bool is_older(const struct search *search, const struct sibling *sibling)
{
    return !search->followed->has_inventory &&
           sibling->status.modified <= search->followed->older_until;
}

static const char unreadable[] = "a rotated file cannot be read";

/* Yields true, since that settles the file. */
static bool note_unreadable(struct search *search, const struct sibling *sibling, const char *cause)
{
    struct followed_path *followed = search->followed;
    const int64_t modified = sibling->status.modified;
    g_autoptr(Content) original = open_original(search, sibling);
    if (original || finished_files_have_time(followed, modified))
        return true;
    if (!is_older(search, sibling) && !has_time_of_open_file(followed, modified))
        follow_report_loss(followed->options, sibling->path, followed->last_time, cause);
    const struct extent in_place_of_content = { 0, (uint64_t)modified };
    finished_files_add(followed,
                       (struct finished_file){ in_place_of_content, .modified = modified });
    return true;
}

/* The open file that this is a copy of, or a copy of the start of. */
static const struct file_identity *find_original(const struct followed_path *followed,
                                                 struct extent extent)
{
    for (guint i = 0; i < followed->files->len; i++) {
        const struct file_identity *id = followed_file_identity(followed->files->pdata[i]);
        const bool is_same =
            extent.size == id->seen.size && extent.fingerprint == id->seen.fingerprint;
        if (is_same || (!content_is_compressed(id->content) && content_holds(id->content, extent)))
            return id;
    }
    return NULL;
}

/* Whether the file has lines that are in no other. If not, `*is_finished` says whether all of them
 * have been dealt with. */
static bool has_own_lines(struct search *search, const struct sibling *sibling,
                          struct extent extent, bool *is_finished)
{
    const struct file_identity *original = find_original(search->followed, extent);
    const bool is_known = finished_files_have(search->followed, extent);
    search->met_finished |= is_known;
    search->met_compressed |= sibling->compression && !is_known && !original;
    *is_finished = is_known || (original && extent.size <= original->read.size);
    g_autoptr(Content) uncompressed = open_original(search, sibling);
    return !*is_finished && !original && !content_holds(uncompressed, extent);
}

/* Takes the content, if the file is to be read. False if files have moved meanwhile. */
static bool consider(struct search *search, struct sibling *sibling, struct content **content)
{
    struct followed_path *followed = search->followed;
    struct finished_file stored = { .modified = sibling->status.modified };
    if (!content_whole_extent(*content, &stored.extent))
        return note_unreadable(search, sibling, unreadable);
    if (finished_files_have(followed, stored.extent)) {
        search->met_finished = true;
        return true;
    }
    bool is_finished = is_older(search, sibling);
    struct extent extent = stored.extent;
    if (!is_finished && sibling->compression) {
        content_decompress(*content);
        if (!content_whole_extent(*content, &extent))
            return note_unreadable(search, sibling, unreadable);
    }
    if (extent.size == 0 && content_is_damaged(*content))
        return note_unreadable(search, sibling, unreadable);
    if (extent.size == 0) {
        search->met_compressed |= sibling->status.created >= search->empty_created;
        return true;
    }
    if (!is_finished && has_own_lines(search, sibling, extent, &is_finished)) {
        if (any_file_is_lost(followed)) /* this may be its copy */
            return false;
        const struct finished_file start =
            finished_files_find_start(followed, *content, extent.size);
        followed_file_new(followed, g_steal_pointer(content), sibling->path, start,
                          !search->lost_a_file);
        sibling->adopted = search->has_progress = true;
    }
    if (is_finished)
        finished_files_add(followed, stored);
    return true;
}

/* False if the file is left for a later search. */
static bool adopt(struct search *search, struct sibling *sibling)
{
    struct followed_path *followed = search->followed;
    if (!sibling->rotated || sibling->status.size == 0 ||
        file_status_is_same(&sibling->status, &search->at_path) ||
        followed_files_find(followed, &sibling->status))
        return true;
    if (sibling->compression == COMPRESSION_UNREADABLE)
        return note_unreadable(search, sibling,
                               "a rotated file is compressed with neither gzip nor zstd");
    if (followed->files->len >= OPEN_FILES_MAX) {
        search->has_progress = true; /* reading them makes room */
        return false;
    }
    g_autoptr(Content) content = content_open(sibling->path, followed->seed);
    if (!content && errno != ENOENT && errno != EMFILE && errno != ENFILE)
        return note_unreadable(search, sibling, unreadable);
    return content && is_in_place(sibling, content) && consider(search, sibling, &content);
}

static void adopt_rotated_files(struct search *search)
{
    for (guint i = 0; i < search->siblings->len; i++)
        search->is_incomplete |= !adopt(search, sibling_at(search, i));
    finished_files_trim(search->followed,
                        2 * (uint64_t)search->siblings->len + FINISHED_FILES_SPARE);
}

/* Signs of files that came and went unseen */

/* Numbers count down to the newest file, unless an older one has a lower number. */
static bool a_number_is_missing(const struct search *search)
{
    unsigned newer = 0;
    for (guint i = 0; i < search->siblings->len; i++) {
        const struct sibling *sibling = sibling_at(search, i);
        if (sibling->number == 0 || sibling->number >= search->number)
            continue;
        if (!sibling->adopted)
            return false;
        newer++;
    }
    return newer + 1 < search->number;
}

static bool is_rotated(const struct search *search, const struct file_status *status)
{
    for (guint i = 0; i < search->siblings->len; i++) {
        const struct sibling *sibling = sibling_at(search, i);
        if (sibling->rotated && file_status_is_same(&sibling->status, status))
            return true;
    }
    return false;
}

/* While a follower runs, its neighbours' writes prove nothing: only a new file does. */
static bool link_may_have_passed(const struct search *search, const GPtrArray *possible)
{
    const int64_t looked_at = search->followed->looked_at;
    const int64_t since =
        looked_at / 1000 <= g_get_real_time() ? looked_at - CLOCK_TICK_NANOSECONDS : 0;
    for (guint i = 0; i < possible->len; i++) {
        struct file_status status;
        if (file_status_of(possible->pdata[i], &status) && status.is_regular && status.size > 0 &&
            (search->is_first ? status.changed : status.created) >= since &&
            !is_rotated(search, &status) && !followed_files_find(search->followed, &status))
            return true;
    }
    return false;
}

/* An empty file leaves nothing to know its compressed copy by. Rotation removes the oldest files
 * first, so a new compressed file is taken for that copy unless all the older ones are gone. */
static bool empty_file_is_missing(const struct search *search, bool had_older_files)
{
    return search->lost_empty &&
           (!search->met_compressed || (had_older_files && !search->met_finished));
}

/* The search */

static const char *list_names(struct search *search, GPtrArray *possible)
{
    const struct followed_path *followed = search->followed;
    links_add_names(search->names, followed->path);
    const char *target = search->names->pdata[search->names->len - 1];
    if (followed->target && strcmp(followed->target, target) != 0) {
        g_ptr_array_add(search->names, g_strdup(followed->target));
        links_find_passed(followed->target, target, search->names, possible);
    }
    for (guint i = 0; i < followed->files->len; i++) {
        const char *name = followed_file_identity(followed->files->pdata[i])->name;
        if (name && !g_ptr_array_find_with_equal_func(search->names, name, g_str_equal, NULL))
            g_ptr_array_add(search->names, name_without_compression(name));
    }
    return target;
}

static void search_folders(struct rotation_watch *watch, struct followed_path *followed,
                           struct file_status at_path)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) possible = g_ptr_array_new_with_free_func(g_free);
    struct search search = { followed, names, .at_path = at_path, .is_first = !watch->next_search };
    const char *target = list_names(&search, possible);
    const bool had_older_files = finished_files_exist(followed);
    const bool has_lost_files = any_file_is_lost(followed);
    if (has_lost_files)
        recover_lost_files(&search);
    list_siblings(&search, false);
    if (has_lost_files || search.listing != watch->listing)
        adopt_rotated_files(&search);

    if (a_number_is_missing(&search) || empty_file_is_missing(&search, had_older_files))
        followed_path_report_loss(followed, "a rotated file was removed before it was read");
    if (link_may_have_passed(&search, possible))
        followed_path_report_loss(followed, "a link was moved, perhaps by way of other files");
    g_array_unref(search.siblings);

    watch->listing = search.is_incomplete ? 0 : search.listing;
    watch->incomplete_searches = !search.is_incomplete ? 0
                                 : search.has_progress ? 1
                                                       : watch->incomplete_searches + 1;
    watch->next_search = g_get_monotonic_time() + G_TIME_SPAN_SECOND;
    followed->changed |= !followed->has_inventory;
    followed->has_inventory = true;
    if (!search.is_incomplete && at_path.is_regular && g_strcmp0(target, followed->target) != 0) {
        g_free(followed->target);
        followed->target = g_strdup(target);
        followed->changed = true;
    }
}

static struct content *open_path(struct rotation_watch *watch, const struct followed_path *followed)
{
    struct content *content = content_open(followed->path, followed->seed);
    const int problem = content ? 0 : errno;
    if (problem && problem != watch->open_errno && !followed->options->once &&
        (problem != ENOENT || followed->files->len == 0))
        follow_notice(followed->options, "waiting for %s: %s", followed->path, g_strerror(problem));
    watch->open_errno = problem;
    return content;
}

/* A program that saves by renaming a longer copy over the file has not started a new one. */
static bool is_longer_copy(struct followed_file *file, struct content *content)
{
    const struct file_identity *id = file ? followed_file_identity(file) : NULL;
    return id && followed_file_look(file) && id->status.is_unlinked && id->seen.size > 0 &&
           content_holds(content, id->seen);
}

/* A link may lead back to a file that was read before. Any other new file is read whole, even if
 * it starts like an old one. */
static struct followed_file *start_current(struct followed_path *followed, struct content *content,
                                           bool is_relinked)
{
    const struct finished_file start =
        is_relinked ? finished_files_find_start(followed, content, content_status(content).size)
                    : (struct finished_file){ 0 };
    return followed_file_new(followed, content,
                             followed->target ? followed->target : followed->path, start, true);
}

void rotation_look(struct rotation_watch *watch, struct followed_path *followed, bool search)
{
    const int64_t now = g_get_real_time() * 1000;
    struct content *content = open_path(watch, followed);
    const struct file_status status = content ? content_status(content) : (struct file_status){ 0 };
    if (content && !followed_files_find(followed, &status) &&
        is_longer_copy(followed->current, content)) {
        g_autofree char *name = g_strdup(followed_file_identity(followed->current)->name);
        followed_file_move_to(followed->current, content, name);
        return;
    }
    g_autofree char *old_target = g_strdup(followed->target);
    if (search)
        watch->listing = 0;
    if (search || any_file_is_lost(followed) || g_get_monotonic_time() >= watch->next_search ||
        followed_files_find(followed, &status) != followed->current ||
        (content && !followed->current))
        search_folders(watch, followed, status);
    followed->looked_at = now;

    followed->current = followed_files_find(followed, &status);
    if (content && !followed->current)
        followed->current =
            start_current(followed, content, g_strcmp0(old_target, followed->target) != 0);
    else
        content_free(content);
}
