#include "collector/follow/follow_rotation.h"

#include "collector/follow/follow_clock.h"
#include "collector/follow/follow_links.h"
#include "collector/follow/follow_search.h"

#include <errno.h>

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

/* A reading of the files' clock says nothing once the clock has been set back before it. */
static int64_t file_time_after(int64_t moment)
{
    return moment / 1000 <= g_get_real_time() ? moment : 0;
}

/* While a follower runs, its neighbours' writes prove nothing: only a new file does. */
static bool link_may_have_passed(const struct search *search, const GPtrArray *possible)
{
    const int64_t since = file_time_after(search->followed->looked_at);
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

/* Whatever the rotation, the name that the last known file has now shows what it calls the files
 * that came after that one. NULL if the path cannot have led to any. `*since` is raised to the
 * making of the known file. */
static GArray *list_successors(const struct search *search, bool has_lost_files, int64_t *since)
{
    const struct followed_path *followed = search->followed;
    const bool is_linked = g_strcmp0(followed->target, followed->path) != 0;
    const bool may_have_backlog = !is_linked && (search->is_first || search->is_retry);
    for (guint i = followed->files->len; followed->target && i-- > 0;) {
        const struct file_identity *id = followed_file_identity(followed->files->pdata[i]);
        const bool is_last = !id->superseded || may_have_backlog;
        g_autofree char *found = is_last && id->content ? content_name(id->content) : NULL;
        if (!found)
            continue;
        g_autofree char *name = name_without_compression(found);
        if (!g_str_equal(name, followed->target)) {
            if (is_linked && !has_lost_files && g_strcmp0(found, id->name) == 0)
                continue; /* the link moved, and not the file */
            if (!content_is_compressed(id->content))
                *since = MAX(*since, id->status.created);
            return siblings_list_alike(followed->target, name);
        }
        if (!is_linked || !links_made_since(followed->path, *since))
            continue;
        g_autoptr(GArray) alike = siblings_list_alike(followed->path, name);
        struct file_status now;
        *since = MAX(*since, id->status.created + 1);
        if (file_status_of(followed->path, &now) && file_status_is_same(&now, &id->status))
            return g_steal_pointer(&alike); /* the link may have moved away and back */
    }
    return NULL;
}

/* Adds those that the search does not know by their names. The inventory tells whether a related
 * one is new, and only times tell for the rest. A compressor keeps the modification time. */
static bool add_successors(struct search *search, GArray *successors, int64_t since)
{
    const guint known = search->siblings->len;
    for (guint i = 0; successors && i < successors->len; i++) {
        struct sibling sibling = g_array_index(successors, struct sibling, i);
        const struct file_status *status = &sibling.status;
        const bool is_new = (status->created ? status->created : status->modified) >= since &&
                            (!sibling.compression || status->modified >= since);
        if (!(is_new || sibling.related) || is_rotated(search, status))
            continue;
        sibling.path = g_strdup(sibling.path);
        g_array_append_val(search->siblings, sibling);
    }
    return search->siblings->len > known;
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
                           struct file_status at_path, int64_t now)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) possible = g_ptr_array_new_with_free_func(g_free);
    struct search search = { followed, names, .at_path = at_path, .is_first = !watch->next_search,
                             .is_retry = watch->incomplete_searches > 0 };
    const char *target = list_names(&search, possible);
    const bool had_older_files = finished_files_exist(followed);
    const bool has_lost_files = followed_files_any_lost(followed);
    if (has_lost_files)
        search_recover_lost_files(&search);
    int64_t since = file_time_after(search.is_first ? followed->looked_at : watch->searched_at);
    g_autoptr(GArray) successors = list_successors(&search, has_lost_files, &since);
    search_list_siblings(&search, false);
    if (add_successors(&search, successors, since) || has_lost_files ||
        search.listing != watch->listing)
        search_adopt_rotated_files(&search);

    if (a_number_is_missing(&search) || empty_file_is_missing(&search, had_older_files))
        followed_path_report_loss(followed, "a rotated file was removed before it was read");
    if (link_may_have_passed(&search, possible))
        followed_path_report_loss(followed, "a link was moved, perhaps by way of other files");
    g_array_unref(search.siblings);

    watch->listing = search.is_incomplete ? 0 : search.listing;
    watch->incomplete_searches = !search.is_incomplete ? 0
                                 : search.has_progress ? 1
                                                       : watch->incomplete_searches + 1;
    watch->searched_at = now;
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
    const int64_t now = file_clock_read(followed->path);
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
    if (search || followed_files_any_lost(followed) ||
        g_get_monotonic_time() >= watch->next_search ||
        followed_files_find(followed, &status) != followed->current ||
        (content && !followed->current))
        search_folders(watch, followed, status, now);
    followed->looked_at = now;

    followed->current = followed_files_find(followed, &status);
    if (content && !followed->current)
        followed->current =
            start_current(followed, content, g_strcmp0(old_target, followed->target) != 0);
    else
        content_free(content);
}
