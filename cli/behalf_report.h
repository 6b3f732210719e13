/* The answer of `behalf` as JSON, CSV or a page, and in the words that the page and a terminal
 * share. No text here is escaped yet, and the caller frees each. */
#pragma once

#include "cli/output.h"
#include "query/investigate/behalf.h"

struct answer {
    const char *principal, *actors; /* as asked for; `actors` may be NULL */
    const struct behalf *report;
    const GPtrArray *gaps;
    char *const *similar;   /* ending in NULL */
    const char *provenance; /* as reading_provenance() */
    struct period period;
    uint64_t limit; /* of rows in each list */
};

/* How much of a list an answer shows. */
struct excerpt {
    uint64_t shown, left_out, left_out_actions;
    bool exact; /* else `left_out` and the sums of each row are lower bounds */
};

struct excerpt answer_excerpt(const struct answer *answer, enum behalf_list list);

/* On what was left out; NULL if nothing was. */
char *excerpt_note(struct excerpt excerpt);

json_t *answer_to_json(const struct answer *answer);
json_t *ranking_entry_to_json(enum behalf_list list, const struct ranking_entry *row);
void answer_print_csv(const struct answer *answer);
MUST_CHECK bool answer_save_page(const struct answer *answer, const char *path, GError **error);

const char *effect_name(enum effect effect);
char *answer_title(const struct answer *answer);
char *answer_counts(const struct answer *answer);

/* What the log cannot say, besides its gaps: sentences, ending in NULL. */
char **answer_caveats(const struct answer *answer);

enum {
    SHEET_COLUMNS = 12,
    SHEET_COUNT = LIST_COUNT + 1,
};

struct sheet_row {
    enum style style;
    char *cells[SHEET_COLUMNS]; /* NULL where empty */
};

/* A table. The headings are as text_table_new() takes them. */
struct sheet {
    const char *title;
    const char *const *headings;
    GArray *rows; /* of struct sheet_row; none if there is nothing to show */
    char *note;   /* on what was left out, or NULL */
};

/* The totals, then each list; `number` is below SHEET_COUNT. */
struct sheet answer_sheet(const struct answer *answer, size_t number);
void sheet_clear(struct sheet *sheet);

typedef struct sheet Sheet;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sheet, sheet_clear)
