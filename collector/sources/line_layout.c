#include "collector/sources/line_layout.h"

struct line_layout *line_layout_new(void)
{
    struct line_layout *layout = g_new0(struct line_layout, 1);
    layout->free_text_column = LINE_COLUMNS_MAX;
    layout->before[0] = g_string_new(NULL);
    return layout;
}

void line_layout_free(struct line_layout *layout)
{
    if (!layout)
        return;
    for (size_t i = 0; i < layout->count; i++)
        g_free(layout->names[i]);
    for (size_t i = 0; i <= layout->count; i++)
        g_string_free(layout->before[i], true);
    g_free(layout);
}

void line_layout_add_char(struct line_layout *layout, char fixed)
{
    GString *text = layout->before[layout->count];
    if (fixed != ' ' || !g_str_has_suffix(text->str, " "))
        g_string_append_c(text, fixed);
}

bool line_layout_add_column(struct line_layout *layout, const char *name, GError **error)
{
    if (layout->count == LINE_COLUMNS_MAX)
        return fail(error, ERROR_USAGE, "the logformat has over %d columns", LINE_COLUMNS_MAX);
    if (layout->count > 0 && layout->before[layout->count]->len == 0)
        return fail(error, ERROR_USAGE, "in the logformat, nothing separates %s from %s",
                    layout->names[layout->count - 1], name);
    layout->names[layout->count++] = g_strdup(name);
    layout->before[layout->count] = g_string_new(NULL);
    return true;
}

size_t line_layout_find(const struct line_layout *layout, const char *name)
{
    /* This runs about forty times per line, so the first letter is compared before the whole
     * name. */
    const char case_bit = 'a' ^ 'A';
    for (size_t i = 0; i < layout->count; i++)
        if ((layout->names[i][0] | case_bit) == (name[0] | case_bit) &&
            g_ascii_strcasecmp(layout->names[i], name) == 0)
            return i;
    return LINE_COLUMNS_MAX;
}

static struct bytes slice(struct bytes text, size_t start, size_t end)
{
    return (struct bytes){ text.at + start, end - start };
}

static struct bytes trim(struct bytes text)
{
    while (text.size > 0 && text.at[0] == ' ')
        text = slice(text, 1, text.size);
    while (text.size > 0 && (text.at[text.size - 1] == ' ' || text.at[text.size - 1] == '\r'))
        text.size--;
    return text;
}

static bool has_at(struct bytes text, size_t at, const GString *fixed)
{
    return fixed->len <= text.size - at && memcmp(text.at + at, fixed->str, fixed->len) == 0;
}

static bool take_first(struct bytes *rest, const GString *after, bool escapes, struct bytes *value)
{
    size_t at = 0;
    while (at < rest->size && rest->at[at] == ' ')
        at++;
    const bool quoted = escapes && after->str[0] == '"';
    for (; at < rest->size; at += quoted && rest->at[at] == '\\' ? 2 : 1) {
        if (has_at(*rest, at, after)) {
            *value = trim(slice(*rest, 0, at));
            *rest = slice(*rest, at + after->len, rest->size);
            return true;
        }
    }
    return false;
}

static bool take_last(struct bytes *rest, const GString *before, struct bytes *value)
{
    *rest = trim(*rest);
    for (size_t at = rest->size; at-- > 0;) {
        if (has_at(*rest, at, before)) {
            *value = trim(slice(*rest, at + before->len, rest->size));
            rest->size = at;
            return true;
        }
    }
    return false;
}

static bool split_around(const struct line_layout *layout, size_t free_text_column,
                         struct bytes text, struct line *line)
{
    const GString *opening = layout->before[0];
    const GString *closing = layout->before[layout->count];
    text = trim(text);
    if (layout->count == 0 || text.size < MAX(1, opening->len + closing->len) ||
        text_find(text, "\r") || !has_at(text, 0, opening) ||
        !has_at(text, text.size - closing->len, closing))
        return false;
    struct bytes rest = slice(text, opening->len, text.size - closing->len);
    const size_t middle = MIN(free_text_column, layout->count - 1);
    line->layout = layout;
    line->free_text_column = middle;
    for (size_t i = 0; i < middle; i++)
        if (!take_first(&rest, layout->before[i + 1], layout->escapes_quotes, &line->values[i]))
            return false;
    for (size_t i = layout->count - 1; i > middle; i--)
        if (!take_last(&rest, layout->before[i], &line->values[i]))
            return false;
    line->values[middle] = trim(rest);
    return true;
}

bool line_split(const struct line_layout *layout, struct bytes text, struct line *line)
{
    return split_around(layout, layout->free_text_column, text, line);
}

bool line_split_from_left(const struct line_layout *layout, struct bytes text, struct line *line)
{
    return split_around(layout, LINE_COLUMNS_MAX, text, line);
}

bool line_holds_another(const struct line *line)
{
    const struct line_layout *layout = line->layout;
    struct bytes rest = line->values[line->free_text_column];
    for (size_t i = 1; i <= layout->count + 1; i++) {
        const char *fixed = layout->before[(line->free_text_column + i) % (layout->count + 1)]->str;
        if (!text_find(rest, fixed))
            return false;
        text_take_until(&rest, fixed);
    }
    return true;
}

struct bytes line_value(const void *line, const char *name)
{
    const struct line *split = line;
    const size_t column = line_layout_find(split->layout, name);
    if (column == LINE_COLUMNS_MAX || text_is(split->values[column], "-"))
        return text_of(NULL);
    return split->values[column];
}

bool line_value_is_number(const struct line *line, const char *name)
{
    return text_has_only(line_value(line, name), "0123456789");
}
