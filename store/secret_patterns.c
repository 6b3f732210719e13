#include "store/secret_patterns.h"

#include "base/file.h"
#include "base/random.h"
#include "event/redact/redact.h"
#include "store/db/folder.h"

static bool check_pattern(const char *pattern, enum error_code code, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Redactor) probe =
        redactor_new(&(struct digest_key){ 0 }, (const char *const[]){ pattern, NULL }, &cause);
    return probe || fail(error, (int)code, "%s", cause->message);
}

static bool read_patterns(const char *path, GStrvBuilder *patterns, GError **error)
{
    /* Patterns in another encoding would match nothing, and let the secrets through. */
    g_autofree char *text = file_read_optional_text(path, ERROR_FAILED, error);
    if (!text)
        return false;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        const char *pattern = g_strstrip(lines[i]);
        if (pattern[0] == '\0')
            continue;
        if (!check_pattern(pattern, ERROR_FAILED, error))
            return fail_within(error, "%s:%zu: ", path, i + 1);
        g_strv_builder_add(patterns, pattern);
    }
    return true;
}

char **secret_patterns_load(const char *folder, const char *const *extra, GError **error)
{
    g_autoptr(GStrvBuilder) patterns = g_strv_builder_new();
    g_autofree char *path = g_build_filename(folder, "secret-patterns", NULL);
    if (!read_patterns(path, patterns, error))
        return NULL;
    for (; extra && *extra; extra++) {
        if (!check_pattern(*extra, ERROR_USAGE, error))
            return NULL;
        g_strv_builder_add(patterns, *extra);
    }
    return g_strv_builder_end(patterns);
}

struct redactor *redactor_for_folder(const char *folder, const char *const *extra,
                                     const struct digest_key *key, GError **error)
{
    struct digest_key throwaway;
    if (!key)
        random_fill(&throwaway, sizeof throwaway);
    g_auto(GStrv) patterns = secret_patterns_load(folder, extra, error);
    return patterns ? redactor_new(key ? key : &throwaway, (const char *const *)patterns, error)
                    : NULL;
}

struct redactor *redactor_for_log(const struct store *store, const char *const *extra,
                                  GError **error)
{
    struct digest_key key;
    return store_digest_key(store, &key, error)
               ? redactor_for_folder(store_folder(store), extra, &key, error)
               : NULL;
}

struct redactor *redactor_for_key_file(const char *folder, const char *const *extra,
                                       const char *key_path, GError **error)
{
    struct digest_key key;
    return key_file_read(key_path, key.bytes, error)
               ? redactor_for_folder(folder, extra, &key, error)
               : NULL;
}
