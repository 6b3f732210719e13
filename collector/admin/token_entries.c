#include "collector/admin/token_entries.h"

#include "base/bytes.h"
#include "base/random.h"
#include "event/timestamp.h"
#include "store/db/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECRET_PREFIX "aalt_" /* so that redaction and secret scanners recognise it */
/* With the time, it takes the place of the hash, for which the file need not grow. */
#define REVOKED_MARK "revoked "

enum {
    SECRET_BYTES = 24,
    HASH_DIGITS = 64,
};

static json_t *time_json(int64_t time)
{
    char text[TIMESTAMP_SIZE];
    return json_string(timestamp_format(time, text));
}

bool token_entry_time(const json_t *object, const char *key, int64_t *time)
{
    const json_t *value = json_object_get(object, key);
    return !value ||
           (json_is_string(value) &&
            timestamp_parse(json_string_value(value), json_string_length(value), time, NULL));
}

bool token_entry_is_revoked(const json_t *entry)
{
    const json_t *revoked = json_object_get(entry, "revoked");
    return revoked && !json_is_false(revoked) && !json_is_null(revoked);
}

/* The entry stays for ever, so it must not keep the name of someone who may be erased. */
static void apply_revocation_mark(json_t *entry)
{
    const char *hash = json_text_at(entry, "sha256");
    if (!hash || hash[0] != REVOKED_MARK[0])
        return;
    g_autofree char *when = g_strstrip(g_strdup(hash + strcspn(hash, " ")));
    int64_t time = 0;
    json_object_set_new(entry, "revoked",
                        timestamp_parse(when, strlen(when), &time, NULL) ? time_json(time)
                                                                         : json_true());
    json_object_del(entry, "previous");
    if (json_object_get(entry, "principal"))
        json_object_set_new(entry, "principal", json_string("(removed)"));
}

json_t *token_entries_read(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, TOKENS_FILE, NULL);
    struct stat file;
    if (stat(path, &file) != 0 && errno == ENOENT)
        return json_array();
    json_error_t fault;
    g_autoptr(json_t) entries = json_load_file(path, JSON_REJECT_DUPLICATES, &fault);
    for (size_t i = 0; i < json_array_size(entries); i++)
        apply_revocation_mark(json_array_get(entries, i));
    if (json_is_array(entries))
        return g_steal_pointer(&entries);
    fail(error, ERROR_FAILED, "%s: %s", path, entries ? "expected an array" : fault.text);
    return NULL;
}

static bool write_entries(const char *folder, const json_t *entries, GError **error)
{
    g_autofree char *path = g_build_filename(folder, TOKENS_FILE, NULL);
    g_autofree char *text = json_dumps(entries, JSON_INDENT(2));
    return file_replace(path, text, strlen(text), error);
}

bool token_entries_replace(const char *folder, const json_t *read, const json_t *next,
                           GError **error)
{
    g_autoptr(FileLock) lock = folder_lock(folder, error);
    g_autoptr(json_t) current = lock ? token_entries_read(folder, error) : NULL;
    if (current && !json_equal(current, read))
        return fail(error, ERROR_FAILED, "the tokens changed meanwhile; try again");
    return current && write_entries(folder, next, error);
}

/* A secret is random, so one round of a plain hash is enough. */
char *token_hash_secret(const char *secret)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
}

static bool is_usable_as(const json_t *entry, const char *name)
{
    return g_strcmp0(json_text_at(entry, "name"), name) == 0 && !token_entry_is_revoked(entry);
}

static json_t *find_entry(const json_t *entries, const char *name)
{
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (is_usable_as(json_array_get(entries, i), name))
            return json_array_get(entries, i);
    return NULL;
}

static bool fail_unknown(const char *name, GError **error)
{
    return fail(error, ERROR_USAGE, "no token is named \"%s\"; see aalog token list", name);
}

static char *give_new_secret(json_t *entry)
{
    uint8_t random[SECRET_BYTES];
    random_fill(random, sizeof random);
    GString *secret = g_string_new(SECRET_PREFIX);
    put_hex(secret, random, sizeof random);
    g_autofree char *hash = token_hash_secret(secret->str);
    g_autofree char *capitals = g_ascii_strup(hash, -1);
    json_object_set_new(entry, "sha256",
                        json_string(json_object_get(entry, "templates") ? capitals : hash));
    return g_string_free(secret, false);
}

char *token_entries_add(json_t *entries, json_t *terms, GError **error)
{
    const char *name = json_text_at(terms, "name");
    if (find_entry(entries, name)) {
        fail(error, ERROR_USAGE,
             "there is a token named \"%s\" already; rotate it, or revoke it first", name);
        return NULL;
    }
    json_t *entry = json_copy(terms);
    json_object_set_new(entry, "created", time_json(g_get_real_time()));
    json_array_append_new(entries, entry);
    return give_new_secret(entry);
}

static void keep_secret(json_t *previous, const json_t *holder, int64_t until, int64_t now)
{
    if (until > now)
        json_array_append_new(previous,
                              json_pack("{ss* so}", "sha256", json_text_at(holder, "sha256"),
                                        "until", time_json(until)));
}

/* Every secret that the entry has now, with an end no later than `latest`. */
static json_t *end_secrets(const json_t *entry, int64_t latest, int64_t now)
{
    json_t *previous = json_array();
    size_t i = 0;
    const json_t *earlier = NULL;
    json_array_foreach(json_object_get(entry, "previous"), i, earlier) {
        int64_t until = 0;
        if (token_entry_time(earlier, "until", &until))
            keep_secret(previous, earlier, MIN(until, latest), now);
    }
    keep_secret(previous, entry, latest, now);
    return previous;
}

char *token_entries_rotate(json_t *entries, const struct token_rotation *rotation, GError **error)
{
    json_t *entry = find_entry(entries, rotation->name);
    if (!entry) {
        fail_unknown(rotation->name, error);
        return NULL;
    }
    const int64_t now = g_get_real_time();
    int64_t expires = INT64_MAX;
    if (!token_entry_time(entry, "expires", &expires))
        expires = now;
    if (expires <= now && rotation->expires == 0) {
        fail(error, ERROR_USAGE, "the token has expired; renew it with --expires");
        return NULL;
    }
    g_autoptr(json_t) previous = end_secrets(entry, MIN(expires, now + rotation->overlap), now);
    json_object_del(entry, "previous");
    if (json_array_size(previous) > 0)
        json_object_set(entry, "previous", previous);
    if (rotation->expires != 0)
        json_object_set_new(entry, "expires", time_json(rotation->expires));
    json_object_set_new(entry, "rotated", time_json(now));
    return give_new_secret(entry);
}

static void mark_revoked(json_t *entry)
{
    char now[TIMESTAMP_SIZE];
    json_object_set_new(entry, "sha256",
                        json_sprintf(REVOKED_MARK "%-*s", HASH_DIGITS - (int)strlen(REVOKED_MARK),
                                     timestamp_format(g_get_real_time(), now)));
    apply_revocation_mark(entry);
}

/* Writing over a few bytes needs no free space, and any part of the write already revokes. */
static bool overwrite_hash(const char *folder, const char *hash, const char *mark)
{
    g_autofree char *path = g_build_filename(folder, TOKENS_FILE, NULL);
    g_autofree char *text = NULL;
    const char *found =
        hash && strlen(hash) == HASH_DIGITS && g_file_get_contents(path, &text, NULL, NULL)
            ? strstr(text, hash)
            : NULL;
    const int file = found ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    const bool written =
        pwrite(file, mark, HASH_DIGITS, found - text) == HASH_DIGITS && fdatasync(file) == 0;
    close(file);
    return written;
}

bool tokens_revoke(const char *folder, const char *name, GError **error)
{
    g_autoptr(FileLock) lock = folder_lock(folder, error);
    g_autoptr(json_t) entries = lock ? token_entries_read(folder, error) : NULL;
    if (!entries)
        return false;
    json_t *entry = find_entry(entries, name);
    /* An earlier attempt may have replaced the file, and then failed to sync the folder. */
    if (!entry)
        return folder_sync(folder, error) && fail_unknown(name, error);
    g_autofree char *hash = g_strdup(json_text_at(entry, "sha256"));
    mark_revoked(entry);
    g_autoptr(GError) cause = NULL;
    return write_entries(folder, entries, &cause) ||
           (overwrite_hash(folder, hash, json_text_at(entry, "sha256")) &&
            folder_sync(folder, NULL)) ||
           fail(error, ERROR_FAILED, "%s", cause->message);
}

static void prepare_for_listing(json_t *entry, int64_t now)
{
    int64_t expires = INT64_MAX;
    int64_t overlap_end = now;
    const json_t *previous = json_object_get(entry, "previous");
    token_entry_time(entry, "expires", &expires);
    token_entry_time(json_array_get(previous, json_array_size(previous) - 1), "until",
                     &overlap_end);
    if (MIN(overlap_end, expires) > now)
        json_object_set_new(entry, "overlap_until", time_json(MIN(overlap_end, expires)));
    json_object_del(entry, "sha256");
    json_object_del(entry, "previous");
    const char *unrevoked = expires <= now ? "expired" : "active";
    json_object_set_new(entry, "state",
                        json_string(token_entry_is_revoked(entry) ? "revoked" : unrevoked));
}

json_t *tokens_list(const char *folder, bool with_revoked, GError **error)
{
    g_autoptr(json_t) entries = token_entries_read(folder, error);
    json_t *listed = entries ? json_array() : NULL;
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach(entries, i, entry) {
        prepare_for_listing(entry, g_get_real_time());
        if (with_revoked || !token_entry_is_revoked(entry))
            json_array_append(listed, entry);
    }
    return listed;
}

static json_t *find_same_token(const json_t *entries, const json_t *token)
{
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach(entries, i, entry) {
        if (g_strcmp0(json_text_at(entry, "name"), json_text_at(token, "name")) == 0 &&
            g_strcmp0(json_text_at(entry, "created"), json_text_at(token, "created")) == 0)
            return entry;
    }
    return NULL;
}

bool tokens_carry_over(const char *folder, const json_t *later, uint64_t *count, GError **error)
{
    g_autoptr(json_t) entries = token_entries_read(folder, error);
    *count = 0;
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach(entries, i, entry) {
        json_t *same = find_same_token(later, entry);
        if (token_entry_is_revoked(entry) ||
            (!token_entry_is_revoked(same) &&
             g_strcmp0(json_text_at(same, "sha256"), json_text_at(entry, "sha256")) == 0))
            continue;
        if (same)
            json_array_set(entries, i, same);
        else
            mark_revoked(entry);
        ++*count;
    }
    return entries && (*count == 0 || write_entries(folder, entries, error));
}
