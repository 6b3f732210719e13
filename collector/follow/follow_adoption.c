/* Tells which of the rotated files beside a followed one are new, and opens those. */
#include "collector/follow/follow_search.h"

#include <errno.h>

enum {
    OPEN_FILES_MAX = 128, /* further rotated files wait their turn */
    FINISHED_FILES_SPARE = 64,
};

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
        if (followed_files_any_lost(followed)) /* this may be its copy */
            return false;
        is_finished = sibling->doubtful;
        if (sibling->doubtful) {
            follow_report_loss(followed->options, sibling->path, followed->last_time,
                               "a file that may be a rotated one was not read");
        } else {
            const struct finished_file start =
                finished_files_find_start(followed, *content, extent.size);
            followed_file_new(followed, g_steal_pointer(content), sibling->path, start,
                              !search->lost_a_file);
            sibling->adopted = search->has_progress = true;
        }
    }
    if (is_finished)
        finished_files_add(followed, stored);
    return true;
}

/* The inventory also takes in unusual names, as they may turn out to be those of rotated files. */
static bool may_be_rotated(const struct search *search, const struct sibling *sibling)
{
    return sibling->rotated ||
           (is_older(search, sibling) && strpbrk(strrchr(sibling->path, '/'), "0123456789"));
}

/* False if the file is left for a later search. */
static bool adopt(struct search *search, struct sibling *sibling)
{
    struct followed_path *followed = search->followed;
    if (!may_be_rotated(search, sibling) || sibling->status.size == 0 ||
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
    return content && sibling_is_in_place(sibling, content) && consider(search, sibling, &content);
}

void search_adopt_rotated_files(struct search *search)
{
    for (guint i = 0; i < search->siblings->len; i++)
        search->is_incomplete |= !adopt(search, sibling_at(search, i));
    finished_files_trim(search->followed,
                        2 * (uint64_t)search->siblings->len + FINISHED_FILES_SPARE);
}
