/* The answer of `behalf` as text, JSON and CSV, and the wording that the text shares with the page.
 * No text here is escaped yet, and the caller frees each. */
#pragma once

#include "base/json/json.h"
#include "query/investigate/behalf.h"
#include "query/investigate/behalf_answer.h"
#include "report/output.h"

/* How much of a list an answer shows. */
struct excerpt {
    uint64_t shown, left_out, left_out_actions;
    bool has_more; /* a higher limit would show more rows */
};

struct excerpt behalf_excerpt(const struct behalf_answer *answer, enum behalf_list list);

/* On what was left out; NULL if nothing was. */
char *excerpt_note(struct excerpt excerpt);

json_t *behalf_to_json(const struct behalf_answer *answer);
json_t *ranking_entry_to_json(enum behalf_list list, const struct ranking_entry *row);
void behalf_print(struct output *out, const struct behalf_answer *answer);
void behalf_print_csv(struct output *out, const struct behalf_answer *answer);
const char *effect_name(enum effect effect);
char *behalf_title(const struct behalf_answer *answer);
char *behalf_counts(const struct behalf_answer *answer);

/* What the log cannot say, besides its gaps: sentences, ending in NULL. */
char **behalf_caveats(const struct behalf_answer *answer);

enum {
    BEHALF_TABLE_COLUMNS = 12,
    BEHALF_TABLE_COUNT = LIST_COUNT + 1,
};

struct behalf_table_row {
    enum style style;
    char *cells[BEHALF_TABLE_COLUMNS]; /* NULL where empty */
};

/* A table. The headings are as text_table_new() takes them. */
struct behalf_table {
    const char *title;
    const char *const *headings;
    GArray *rows; /* of struct behalf_table_row; none if there is nothing to show */
    char *note;   /* on what was left out, or NULL */
};

/* The totals, then each list; `number` is below BEHALF_TABLE_COUNT. */
struct behalf_table behalf_table(const struct behalf_answer *answer, size_t number);
void behalf_table_clear(struct behalf_table *table);

typedef struct behalf_table BehalfTable;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BehalfTable, behalf_table_clear)
