#include "base/file.h"

#include "base/text.h"

#include <errno.h>

enum {
    TEXT_BYTES_MAX = 16 << 20,
    PIECE_BYTES = 4096,
};

static char *read_text(FILE *file, const char *path, enum error_code refusal, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char piece[PIECE_BYTES];
    while (file && !feof(file) && !ferror(file) && text->len <= TEXT_BYTES_MAX)
        put_bytes(text, piece, fread(piece, 1, sizeof piece, file));
    if (!file || ferror(file))
        fail_errno(error, "cannot read %s", path);
    else if (text->len > TEXT_BYTES_MAX)
        fail(error, (int)refusal, "%s is larger than %d MiB", path, TEXT_BYTES_MAX >> 20);
    else if (!g_utf8_validate_len(text->str, text->len, NULL))
        fail(error, (int)refusal, "%s is not UTF-8 text", path);
    else
        return g_strdup(skip_bom(text->str));
    return NULL;
}

char *file_read_text(const char *path, enum error_code refusal, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "rbe");
    return read_text(file, path, refusal, error);
}

char *file_read_optional_text(const char *path, enum error_code refusal, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "rbe");
    return !file && errno == ENOENT ? g_strdup("") : read_text(file, path, refusal, error);
}
