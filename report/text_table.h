/* Aligned tables for people. Every cell is escaped. */
#pragma once

#include "report/output.h"

enum {
    PAGE_ROWS = 1000 /* a long listing is aligned and printed this many rows at a time */
};

typedef struct text_table TextTable;

/* Headings end in NULL. One that starts with '>' is aligned right. A column in which every cell is
 * empty is left out. */
struct text_table *text_table_new(struct output *out, const char *const *headings);
#define TEXT_TABLE(out, ...) text_table_new(out, (const char *const[]){ __VA_ARGS__, NULL })

void text_table_free(struct text_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextTable, text_table_free)

/* Takes a cell for each heading, and copies them; NULL is an empty one. If the rows so far take
 * very much memory, it prints them first. */
void text_table_add(struct text_table *table, enum style style, const char *const *cells);
#define TEXT_TABLE_ADD(table, style, ...) \
    text_table_add(table, style, (const char *const[]){ __VA_ARGS__ })

struct output *text_table_output(const struct text_table *table);
size_t text_table_rows(const struct text_table *table);

/* Prints the rows, if there are any, and forgets them: a long listing prints a page at a time. */
void text_table_print(struct text_table *table);
