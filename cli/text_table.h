/* Aligned tables for people. Every cell is escaped. */
#pragma once

#include "cli/output.h"

typedef struct table Table;

/* Headings end in NULL. One that starts with '>' is aligned right. A column in which every cell is
 * empty is left out. */
struct table *table_new(const char *const *headings);
#define TABLE(...) table_new((const char *const[]){ __VA_ARGS__, NULL })

void table_free(struct table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Takes a cell for each heading, and copies them; NULL is an empty one. */
void table_add(struct table *table, enum style style, const char *const *cells);
#define TABLE_ADD(table, style, ...) table_add(table, style, (const char *const[]){ __VA_ARGS__ })

size_t table_rows(const struct table *table);

/* Prints the rows, if there are any, and forgets them: a long listing prints a page at a time. */
void table_print(struct table *table);
