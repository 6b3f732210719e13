/* Splits the lines of a text log into named columns with fixed text between them.
 *
 * One column may be free text: it holds whatever an agent sent, separators included. The columns
 * before it are read from the left and those after it from the right, so that it can neither break
 * the line nor forge its neighbours. */
#pragma once

#include "base/text.h"

#include "base/error.h"

enum {
    LINE_COLUMNS_MAX = 64
};

struct line_layout {
    size_t count;
    size_t free_text_column; /* LINE_COLUMNS_MAX for none */
    bool escapes_quotes;
    char *names[LINE_COLUMNS_MAX];
    GString *before[LINE_COLUMNS_MAX + 1]; /* before[count] ends the line */
};

struct line {
    const struct line_layout *layout;
    size_t free_text_column; /* the column that took what the others left */
    struct bytes values[LINE_COLUMNS_MAX];
};

struct line_layout *line_layout_new(void);
void line_layout_free(struct line_layout *layout);

typedef struct line_layout LineLayout;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineLayout, line_layout_free)

/* Appends fixed text. A run of spaces counts as one, in the layout and in a line. */
void line_layout_add_char(struct line_layout *layout, char fixed);

/* Copies the name. Fails, with ERROR_USAGE, if the column could not be told from the one before. */
MUST_CHECK bool line_layout_add_column(struct line_layout *layout, const char *name,
                                       GError **error);

/* Names ignore case. LINE_COLUMNS_MAX if there is no such column. */
size_t line_layout_find(const struct line_layout *layout, const char *name);

static inline bool line_layout_has(const struct line_layout *layout, const char *name)
{
    return line_layout_find(layout, name) != LINE_COLUMNS_MAX;
}

/* False if the text has another shape. The values borrow from it. */
MUST_CHECK bool line_split(const struct line_layout *layout, struct bytes text, struct line *line);

/* The same, with the last column as the free text. */
MUST_CHECK bool line_split_from_left(const struct line_layout *layout, struct bytes text,
                                     struct line *line);

/* Whether the free-text column holds the fixed text of all the other columns, as it does when two
 * lines have run together. An agent can also write that there. */
bool line_holds_another(const struct line *line);

/* A record_lookup on a `struct line`. A lone "-" is empty. */
struct bytes line_value(const void *line, const char *name);

/* Whether a column is absent, or holds digits only. */
bool line_value_is_number(const struct line *line, const char *name);
