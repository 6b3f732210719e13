#include "enforce/remote/outbox_destination.h"

#include "enforce/remote/outbox_internal.h"
#include "enforce/remote/state_folder.h"
#include "net/http_status.h"

#define AFTER_URL " with the token "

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

char **state_folders_of(const char *outbox_folder)
{
    g_autofree char *above = g_build_filename(outbox_folder, OUTBOX_STATE_FOLDER, NULL);
    g_auto(GStrv) names = destinations_named_in(above);
    GPtrArray *paths = g_ptr_array_new();
    for (char **name = names; *name; name++)
        g_ptr_array_add(paths, g_build_filename(above, *name, NULL));
    g_ptr_array_add(paths, g_build_filename(above, TASKS_FOLDER, NULL));
    g_ptr_array_add(paths, NULL);
    return (char **)g_ptr_array_free(paths, false);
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

/* True if the file had another text before. */
static bool note_text(const struct outbox *outbox, const char *file, const char *text)
{
    g_autofree char *known = read_text(outbox, outbox->destination, file);
    return text && g_strcmp0(known, text) != 0 && write_text(outbox, file, text);
}

void outbox_note_address(const struct outbox *outbox)
{
    const struct outbox_options *options = &outbox->options;
    g_autofree char *path = lasting_path(options->token_file);
    g_autofree char *address =
        g_strconcat(options->url, AFTER_URL, path ? "in " : "that was given then", path, NULL);
    g_autofree char *digest =
        options->token ? g_compute_hmac_for_string(G_CHECKSUM_SHA256, outbox->key.bytes,
                                                   sizeof outbox->key.bytes, options->token, -1)
                       : NULL;
    note_text(outbox, ADDRESS_FILE, address);
    note_text(outbox, SECRET_DIGEST_FILE, digest);
}

bool outbox_note_sender(struct outbox *outbox, const char *sender)
{
    return note_text(outbox, SENDER_FILE, sender);
}

static bool has_same_text(const struct outbox *outbox, const char *destination, const char *file)
{
    g_autofree char *ours = read_text(outbox, outbox->destination, file);
    g_autofree char *its = read_text(outbox, destination, file);
    return ours && its && g_str_equal(ours, its);
}

/* A secret that this collector has never known is nobody else's, but a mistake for ours. */
static bool had_wrong_secret(const struct outbox *outbox, const char *destination)
{
    g_autofree char *sender = read_text(outbox, destination, SENDER_FILE);
    g_autofree char *address = read_text(outbox, destination, ADDRESS_FILE);
    g_autofree char *ours = g_strconcat(outbox->options.url, AFTER_URL, NULL);
    return !sender && address && g_str_has_prefix(address, ours) &&
           outbox_last_failure(outbox, destination) == HTTP_UNAUTHORIZED;
}

static bool is_same_sender(const struct outbox *outbox, const char *destination)
{
    return has_same_text(outbox, destination, SENDER_FILE) ||
           has_same_text(outbox, destination, SECRET_DIGEST_FILE) ||
           had_wrong_secret(outbox, destination);
}

/* The other destinations for which events wait: those of this sender, or else the rest. */
static GStrvBuilder *list_others(const struct outbox *outbox, bool are_of_sender)
{
    GStrvBuilder *others = g_strv_builder_new();
    g_auto(GStrv) names = destinations_named_in(outbox->queue_folder);
    for (char **name = names; *name; name++)
        if (!g_str_equal(*name, outbox->destination) &&
            is_same_sender(outbox, *name) == are_of_sender)
            g_strv_builder_add(others, *name);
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
