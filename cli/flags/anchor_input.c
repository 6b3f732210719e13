#include "cli/flags/anchor_input.h"

#include "base/file.h"
#include "store/proof/note.h"

#include <stdio.h>

enum {
    CHECKPOINT_BYTES_MAX = 128 * 1024
};

/* Undoes what editors and shells do to a string: a BOM, other newlines, and space around lines. */
static char *tidied(const char *text, const char *ending)
{
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "\ufeff", "", 1);
    g_string_replace(plain, "\r\n", "\n", 0);
    g_auto(GStrv) lines = g_strsplit_set(plain->str, "\r\n", 0);
    for (GStrv line = lines; *line; line++)
        g_strstrip(*line);
    g_autofree char *joined = g_strjoinv("\n", lines);
    return g_strconcat(g_strstrip(joined), ending, NULL);
}

char *read_saved_checkpoint(const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "rbe");
    g_autofree char *text = g_malloc0(CHECKPOINT_BYTES_MAX + 1);
    const size_t size = file ? fread(text, 1, CHECKPOINT_BYTES_MAX, file) : 0;
    if (!file || ferror(file))
        fail_errno(error, "cannot read %s", path);
    else if (size == CHECKPOINT_BYTES_MAX)
        fail(error, ERROR_USAGE, "%s is too large to be a checkpoint", path);
    else if (!g_utf8_validate_len(text, size, NULL))
        fail(error, ERROR_USAGE, "%s is not UTF-8 text, as a checkpoint is", path);
    else
        return tidied(text, "\n");
    return NULL;
}

char *read_verifier_key(const char *typed, GError **error)
{
    g_autofree char *key = tidied(typed, "");
    g_autoptr(GError) cause = NULL;
    if (verifier_key_check(key, &cause))
        return g_steal_pointer(&key);
    fail(error, ERROR_USAGE, "--verifier-key: %s", cause->message);
    return NULL;
}
