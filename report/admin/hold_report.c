#include "report/admin/hold_report.h"

#include "event/time_format.h"
#include "event/timestamp.h"
#include "report/text_table.h"
#include "retention/holds.h"

#include <inttypes.h>

enum {
    DIGEST_SHOWN = 12 /* digits */
};

static void set_time(json_t *row, const char *key, int64_t time)
{
    char text[TIMESTAMP_SIZE];
    if (time != INT64_MIN && time != INT64_MAX)
        json_object_set_new(row, key, json_string(timestamp_format(time, text)));
}

static void print_hold(struct output *out, const struct hold *hold)
{
    g_autoptr(json_t) row = hold_terms(hold);
    json_object_set_new(row, "id", json_integer((json_int_t)hold->id));
    set_time(row, "placed", hold->placed);
    set_time(row, "since", hold->period.since);
    set_time(row, "until", hold->period.until);
    print_json(out, row);
}

static void tabulate_hold(struct text_table *table, const struct hold *hold)
{
    const struct hold_summary summary = hold_summarise(hold);
    const char *task = summary.task, *principal = summary.principal;
    const char *digits = strrchr(task ? task : principal ? principal : "", ':');
    g_autofree char *what =
        digits ? g_strdup_printf("%s %.*s", task ? "task" : "principal", DIGEST_SHOWN, digits + 1)
               : g_strdup("period");
    g_autofree char *id = g_strdup_printf("%" PRIu64, hold->id);
    const struct phrase none = { "" };
    const struct period period = hold->period;
    const struct phrase since = period.since == INT64_MIN ? none : format_time(period.since);
    const struct phrase until = period.until == INT64_MAX ? none : format_time(period.until);
    TEXT_TABLE_ADD(table, STYLE_PLAIN, id, format_time(hold->placed).text, what, since.text,
                   until.text, summary.by, summary.why);
}

void holds_print(struct output *out, const GArray *holds, bool as_json)
{
    g_autoptr(TextTable) table =
        TEXT_TABLE(out, ">ID", "PLACED", "HOLDS", "SINCE", "UNTIL", "BY", "WHY");
    for (guint i = 0; i < holds->len; i++) {
        if (as_json)
            print_hold(out, &g_array_index(holds, struct hold, i));
        else
            tabulate_hold(table, &g_array_index(holds, struct hold, i));
    }
    text_table_print(table);
}

void hold_note_period(struct output *out, struct period period)
{
    if (period.since != INT64_MIN || period.until != INT64_MAX)
        print_diagnostic(out, "the hold covers the events from %s until %s",
                         period.since == INT64_MIN ? "the first" : format_time(period.since).text,
                         period.until == INT64_MAX ? "it is released"
                                                   : format_time(period.until).text);
}

void hold_print_placed(struct output *out, uint64_t id, bool as_json)
{
    g_autoptr(json_t) result = json_pack("{sI}", "id", (json_int_t)id);
    if (as_json)
        print_json(out, result);
    else
        print_line(out, STYLE_PLAIN, "Placed hold %" PRIu64, id);
}
