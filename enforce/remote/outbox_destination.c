#include "enforce/remote/outbox_destination.h"

#include "enforce/remote/outbox_internal.h"
#include "enforce/remote/state_folder.h"

#include <unistd.h>

#define TASK_FILE_PREFIX "task-"

/* NULL for a pipe or a descriptor, whose name says nothing of the token. The last link is not
 * followed, since a secret is often rotated by pointing it elsewhere. */
static char *lasting_path(const char *token_file)
{
    struct stat status;
    if (!token_file || (stat(token_file, &status) == 0 && !S_ISREG(status.st_mode)))
        return NULL;
    g_autofree char *given = g_path_get_dirname(token_file);
    g_autofree char *folder = realpath(given, NULL);
    g_autofree char *name = g_path_get_basename(token_file);
    if (!folder || g_str_equal(folder, "/dev") || g_str_has_prefix(folder, "/proc/"))
        return NULL;
    return g_build_filename(folder, name, NULL);
}

char *destination_name(const struct outbox_options *options)
{
    if (options->destination)
        return g_strdup(options->destination);
    g_autofree char *path = lasting_path(options->token_file);
    const char *key = path ? path : options->token ? options->token : "";
    g_autofree char *digest = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key,
                                                        strlen(key), "destination", -1);
    return g_strndup(digest, DESTINATION_DIGITS);
}

char *destination_state_folder(const char *outbox_folder, const char *name)
{
    return g_build_filename(outbox_folder, OUTBOX_STATE_FOLDER, name, NULL);
}

char **destinations_with_state(const char *outbox_folder)
{
    g_autofree char *folder = g_build_filename(outbox_folder, OUTBOX_STATE_FOLDER, NULL);
    return destinations_named_in(folder);
}

static char *read_text(const struct outbox *outbox, const char *destination, const char *file)
{
    g_autofree char *folder = destination_state_folder(outbox->folder, destination);
    g_autoptr(json_t) content = state_file_read(folder, file);
    return g_strdup(json_text_at(content, file));
}

static bool write_text(const struct outbox *outbox, const char *file, const char *text)
{
    g_autoptr(FileLock) lock = state_folder_lock(outbox->state_folder, NULL);
    g_autoptr(json_t) content = json_pack("{ss}", file, text);
    return lock && content && state_file_write(outbox->state_folder, file, content, false, NULL);
}

void outbox_note_address(const struct outbox *outbox)
{
    g_autofree char *known = read_text(outbox, outbox->destination, ADDRESS_FILE);
    if (known)
        return;
    g_autofree char *path = lasting_path(outbox->options.token_file);
    g_autofree char *address = g_strconcat(outbox->options.url, " with the token ",
                                           path ? "in " : "that was given then", path, NULL);
    write_text(outbox, ADDRESS_FILE, address);
}

static bool is_of_sender(const struct outbox *outbox, const char *destination, const char *sender)
{
    g_autofree char *its = sender ? read_text(outbox, destination, SENDER_FILE) : NULL;
    return its && g_str_equal(its, sender);
}

/* A state file is only ever replaced whole, so a link is as good as a copy. */
static void copy_missing_tasks(const struct outbox *outbox, const char *destination)
{
    g_autofree char *folder = destination_state_folder(outbox->folder, destination);
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; files && (name = g_dir_read_name(files)) != NULL;) {
        g_autofree char *from = g_build_filename(folder, name, NULL);
        g_autofree char *to = g_build_filename(outbox->state_folder, name, NULL);
        if (g_str_has_prefix(name, TASK_FILE_PREFIX) && !strchr(name, '.'))
            (void)!link(from, to);
    }
}

bool outbox_note_sender(struct outbox *outbox, const char *sender)
{
    if (!sender || is_of_sender(outbox, outbox->destination, sender))
        return false;
    g_auto(GStrv) names = destinations_with_state(outbox->folder);
    for (char **name = names; *name; name++)
        if (is_of_sender(outbox, *name, sender))
            copy_missing_tasks(outbox, *name);
    return write_text(outbox, SENDER_FILE, sender);
}

/* The other destinations for which events wait: those of this sender, or else the rest. */
static GStrvBuilder *list_others(const struct outbox *outbox, bool are_of_sender)
{
    GStrvBuilder *others = g_strv_builder_new();
    g_auto(GStrv) names = destinations_named_in(outbox->queue_folder);
    for (char **name = names; *name; name++) {
        if (g_str_equal(*name, outbox->destination))
            continue;
        g_autofree char *sender = read_text(outbox, outbox->destination, SENDER_FILE);
        if (is_of_sender(outbox, *name, sender) == are_of_sender)
            g_strv_builder_add(others, *name);
    }
    return others;
}

char **outbox_served_destinations(const struct outbox *outbox)
{
    g_autoptr(GStrvBuilder) names = list_others(outbox, true);
    g_strv_builder_add(names, outbox->destination);
    return g_strv_builder_end(names);
}

static int64_t last_change(const struct outbox *outbox, const char *destination)
{
    int64_t last = 0;
    for (enum component sender = COMPONENT_UNKNOWN + 1; sender < COMPONENT_COUNT; sender++) {
        const int64_t change =
            queue_last_change((struct queue){ outbox->queue_folder, sender, destination });
        last = MAX(last, change);
    }
    return last;
}

char *outbox_describe_others(const struct outbox *outbox, GTimeSpan idle)
{
    g_autoptr(GStrvBuilder) others = list_others(outbox, false);
    g_auto(GStrv) names = g_strv_builder_end(others);
    g_autofree char *folder = g_shell_quote(outbox->options.folder);
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **name = names; *name; name++) {
        const int64_t change = last_change(outbox, *name);
        if (change == 0 || ABS(g_get_real_time() - change) < idle)
            continue;
        g_autofree char *address = read_text(outbox, *name, ADDRESS_FILE);
        g_string_append_printf(text,
                               "%sevents wait for %s. If that is no longer used, send them with "
                               "\"aalog deliver %s --log %s --to URL --token-file FILE\"",
                               text->len > 0 ? "; " : "",
                               address ? address : "another collector or token", *name, folder);
    }
    return text->len > 0 ? g_strdup(text->str) : NULL;
}
