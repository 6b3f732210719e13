/* Finds a followed file again after it was renamed, copied or compressed. */
#include "base/text.h"
#include "collector/follow/follow_search.h"
#include "store/db/checksum.h"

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

void search_list_siblings(struct search *search, bool with_unrelated)
{
    g_clear_pointer(&search->siblings, g_array_unref);
    search->siblings = siblings_list(search->names, with_unrelated);
    search->listing = hash_listing(search, search->siblings);
}

bool sibling_is_in_place(const struct sibling *sibling, const struct content *content)
{
    const struct file_status status = content_status(content);
    return file_status_is_same(&status, &sibling->status);
}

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
            if (!content || !sibling_is_in_place(sibling, content))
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

/* A file that keeps its name when it is compressed needs no content to be known by. */
static bool was_compressed_in_place(const struct search *search, const struct file_identity *id)
{
    for (guint i = 0; i < search->siblings->len; i++) {
        const struct sibling *sibling = sibling_at(search, i);
        g_autofree char *name =
            sibling->compression ? name_without_compression(sibling->path) : NULL;
        if (name && g_strcmp0(name, id->name) == 0 && sibling->status.created >= id->status.created)
            return true;
    }
    return false;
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
    if (!id.superseded && id.seen.size == 0 && !was_compressed_in_place(search, &id)) {
        search->lost_empty = true;
        search->empty_created = id.status.created;
    }
    if (id.read.size == id.seen.size || !relocate(search, file, id.read)) {
        search->lost_a_file |= id.read.size > 0;
        followed_file_finish(file);
    }
    return true;
}

void search_recover_lost_files(struct search *search)
{
    enum {
        TRIES = 5
    };
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_extend(files, search->followed->files, NULL, NULL);
    search->learned = g_ptr_array_new();
    search_list_siblings(search, true);
    for (guint i = 0; i < files->len; i++) {
        if (followed_file_look(files->pdata[i]))
            continue;
        if (search->followed->current == files->pdata[i])
            search->followed->current = NULL;
        for (int tries = 1; !recover(search, files->pdata[i], tries == TRIES); tries++)
            search_list_siblings(search, true);
    }
    g_ptr_array_extend_and_steal(search->names, g_steal_pointer(&search->learned));
}
