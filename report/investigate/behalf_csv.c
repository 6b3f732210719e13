/* One table: a row for each row of each list, then one for each thing that the log cannot say. */
#include "report/csv.h"
#include "report/gap_report.h"
#include "report/investigate/behalf_report.h"
#include "report/similar_report.h"

static const char *const columns[] = {
    "list",      "principal", "actor",     "delegation", "tenant",  "task",    "parent_task",
    "template",  "outcome",   "running",   "credential", "expires", "effect",  "operation",
    "resource",  "recipient", "host",      "reason",     "rule",    "allowed", "failed",
    "timed_out", "denied",    "undecided", "claimed",    "changes", "records", "bytes_out",
    "bytes_in",  "first",     "last",      "last_task",  "note",
};

static char *cell_text(const json_t *value)
{
    if (json_is_string(value))
        return g_strdup(json_string_value(value));
    return value ? json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
}

static void print_row(const char *list, json_t *row)
{
    json_object_set_new(row, "list", json_string(list));
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        g_ptr_array_add(cells, cell_text(json_object_get(row, columns[i])));
    csv_print_row((const char *const *)cells->pdata, cells->len);
}

static void print_note(const char *list, const char *note)
{
    g_autoptr(json_t) row = json_pack("{ss}", "note", note);
    print_row(list, row);
}

static void print_list(const struct answer *answer, enum behalf_list list)
{
    const struct excerpt excerpt = behalf_excerpt(answer, list);
    for (size_t i = 0; i < excerpt.shown && !output_failed(); i++) {
        const struct ranking_entry *entry = answer->report->lists[list].rows->pdata[i];
        g_autoptr(json_t) row = ranking_entry_to_json(list, entry);
        g_autoptr(json_t) allowed = json_incref(json_object_get(row, "allowed"));
        json_object_update(row, allowed);
        json_object_set(row, "allowed", json_object_get(allowed, "actions"));
        /* A volume that nothing reported is empty, which is not the same as 0. */
        FOR_EACH_FIELD(id, VOLUME_FIELDS & ~entry->allowed.measured)
            json_object_del(row, fields[id].name);
        print_row(list_shapes[list].key, row);
    }
    g_autofree char *note = excerpt_note(excerpt);
    if (note)
        print_note(list_shapes[list].key, note);
}

void behalf_print_csv(const struct answer *answer)
{
    csv_print_row(columns, G_N_ELEMENTS(columns));
    for (enum behalf_list list = 0; list < LIST_COUNT; list++)
        print_list(answer, list);
    for (char *const *name = answer->similar; *name; name++) {
        g_autofree char *words = similar_describe(*name, answer->principal);
        print_note("similar", words);
    }
    g_auto(GStrv) caveats = behalf_caveats(answer);
    for (char **line = caveats; *line; line++)
        print_note("caveats", *line);
    for (guint i = 0; i < answer->gaps->len; i++) {
        g_autofree char *words = gap_describe(answer->gaps->pdata[i]);
        print_note("gaps", words);
    }
}
