#include "base/line_reader.h"

#include "base/bytes.h"

#include <inttypes.h>

void line_reader_clear(struct line_reader *lines)
{
    if (lines->file && lines->file != stdin)
        g_clear_pointer(&lines->file, fclose);
    if (lines->text)
        g_string_free(lines->text, true);
    g_clear_error(&lines->error);
}

bool line_reader_next(struct line_reader *lines)
{
    GString *text = g_string_truncate(lines->text, 0);
    int byte = 0;
    lines->number++;
    while (text->len < LINE_BYTES_MAX && (byte = getc_unlocked(lines->file)) != EOF && byte != '\n')
        put_u8(text, (uint8_t)byte);
    if (ferror(lines->file))
        return fail_errno(&lines->error, "cannot read %s", lines->path);
    if (text->len == LINE_BYTES_MAX || !g_utf8_validate_len(text->str, text->len, NULL))
        return fail(&lines->error, ERROR_INPUT,
                    "line %" PRIu64 " of %s is not UTF-8 text of under 32 MiB", lines->number,
                    lines->path);
    if (lines->number == 1 && g_str_has_prefix(text->str, "\ufeff"))
        g_string_erase(text, 0, sizeof "\ufeff" - 1);
    g_string_truncate(text, strlen(g_strstrip(text->str)));
    return byte != EOF || text->len > 0;
}

bool line_reader_next_filled(struct line_reader *lines)
{
    while (line_reader_next(lines))
        if (lines->text->len > 0)
            return true;
    return false;
}

bool line_reader_check(struct line_reader *lines, GError **error)
{
    if (!lines->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&lines->error));
    return false;
}

bool line_reader_open(struct line_reader *lines, const char *path, GError **error)
{
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "rbe");
    if (!file)
        return fail_errno(error, "cannot read %s", path);
    *lines = (struct line_reader){ .file = file, .path = path, .text = g_string_new(NULL) };
    return line_reader_next_filled(lines) ||
           (line_reader_check(lines, error) && fail(error, ERROR_INPUT, "%s is empty", path));
}
