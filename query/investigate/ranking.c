#include "query/investigate/ranking.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "query/attribution/claimed.h"

#define NAME_SEPARATOR "\xff"
#define DESCENDING(left, right) COMPARE(right, left)

static void add_volume(int64_t *sum, const struct event *joined, enum field_id id)
{
    *sum += MIN(event_number(joined, id), INT64_MAX - *sum);
}

void action_totals_add(struct action_totals *totals, const struct event *joined)
{
    totals->actions++;
    failures_add(&totals->failures, joined);
    totals->measured |= joined->present & VOLUME_FIELDS;
    add_volume(&totals->records, joined, FIELD_RECORDS);
    add_volume(&totals->bytes_out, joined, FIELD_BYTES_OUT);
    add_volume(&totals->bytes_in, joined, FIELD_BYTES_IN);
}

static void ranking_entry_free(void *data)
{
    struct ranking_entry *row = data;
    for (char **scope = row->scopes; *scope; scope++)
        g_free(*scope);
    g_free(row->last_task);
    g_free(row->key);
    g_free(row);
}

static size_t text_bytes(const char *text)
{
    return text ? strlen(text) : 0;
}

static size_t ranking_entry_bytes(const struct ranking_entry *row)
{
    size_t bytes = sizeof *row + text_bytes(row->key) + text_bytes(row->last_task);
    for (char *const *scope = row->scopes; *scope; scope++)
        bytes += text_bytes(*scope);
    return bytes;
}

char **ranking_entry_names(const struct ranking_entry *row)
{
    return g_strsplit(row->key, NAME_SEPARATOR, NAMES_MAX);
}

void ranking_init(struct ranking *ranking, enum rank_by by)
{
    *ranking = (struct ranking){ .by = by,
                                 .by_key = string_map_new(NULL, NULL),
                                 .rows = g_ptr_array_new_with_free_func(ranking_entry_free) };
}

void ranking_clear(struct ranking *ranking)
{
    g_clear_pointer(&ranking->by_key, g_hash_table_unref);
    g_clear_pointer(&ranking->rows, g_ptr_array_unref);
}

static uint64_t bytes_moved(const struct ranking_entry *row)
{
    return (uint64_t)row->allowed.bytes_out + (uint64_t)row->allowed.bytes_in;
}

static int by_rank(const void *left, const void *right, void *context)
{
    const struct ranking_entry *a = *(struct ranking_entry *const *)left;
    const struct ranking_entry *b = *(struct ranking_entry *const *)right;
    int order = 0;
    switch (((const struct ranking *)context)->by) {
    case RANK_BY_VOLUME:
        order = DESCENDING(bytes_moved(a), bytes_moved(b));
        order = order ? order : DESCENDING(a->allowed.records, b->allowed.records);
        break;
    case RANK_BY_BYTES_OUT:
        order = DESCENDING(a->allowed.bytes_out, b->allowed.bytes_out);
        break;
    case RANK_BY_LATEST:
        order = DESCENDING(a->last, b->last);
        break;
    case RANK_BY_ACTIONS:
        break;
    }
    order = order ? order : DESCENDING(ranking_entry_actions(a), ranking_entry_actions(b));
    return order ? order : strcmp(a->key, b->key);
}

void ranking_sort(struct ranking *ranking)
{
    g_ptr_array_sort_with_data(ranking->rows, by_rank, ranking);
}

static void forget_lower_half(struct ranking *ranking)
{
    ranking_sort(ranking);
    while (ranking->bytes > RANKING_BYTES / 2) {
        const guint last = ranking->rows->len - 1;
        const struct ranking_entry *row = ranking->rows->pdata[last];
        ranking->bytes -= ranking_entry_bytes(row);
        ranking->forgotten++;
        g_hash_table_remove(ranking->by_key, row->key);
        g_ptr_array_remove_index(ranking->rows, last);
    }
}

struct ranking_entry *ranking_row(struct ranking *ranking, const char *const names[NAMES_MAX],
                                  int64_t time)
{
    if (ranking->bytes > RANKING_BYTES)
        forget_lower_half(ranking);
    g_autoptr(GString) key = g_string_new(names[0]);
    for (size_t i = 1; i < NAMES_MAX; i++)
        g_string_append(g_string_append(key, NAME_SEPARATOR), names[i] ? names[i] : "");
    struct ranking_entry *row = g_hash_table_lookup(ranking->by_key, key->str);
    if (!row) {
        row = g_new(struct ranking_entry, 1);
        *row = (struct ranking_entry){ .key = g_strdup(key->str), .first = time, .last = time };
        g_hash_table_insert(ranking->by_key, row->key, row);
        g_ptr_array_add(ranking->rows, row);
        ranking->bytes += ranking_entry_bytes(row);
    }
    row->first = MIN(row->first, time);
    if (time > row->last) {
        row->last = time;
        ranking->bytes -= text_bytes(row->last_task);
        g_clear_pointer(&row->last_task, g_free);
    }
    return row;
}

static void add_scope(struct ranking_entry *row, const char *scope)
{
    size_t place = 0;
    while (row->scopes[place] && strcmp(row->scopes[place], scope) < 0)
        place++;
    if (g_strcmp0(row->scopes[place], scope) == 0)
        return;
    memmove(row->scopes + place + 1, row->scopes + place, (SCOPES_MAX - place) * sizeof(char *));
    row->scopes[place] = g_strdup(scope);
    row->more_scopes |= row->scopes[SCOPES_MAX] != NULL;
    g_clear_pointer(&row->scopes[SCOPES_MAX], g_free);
}

static void add_allowed(struct ranking_entry *row, const struct action *action)
{
    action_totals_add(&row->allowed, &action->joined);
    if (effect_is_change((enum effect)event_number(&action->joined, FIELD_EFFECT))) {
        row->changes++;
        failures_add(&row->failed_changes, &action->joined);
    }
    for (size_t i = 0; i < action->event_count; i++) {
        FOR_EACH_ITEM(scope, action->events[i], FIELD_SCOPE_RESOLVED)
            add_scope(row, scope);
        FOR_EACH_ITEM(scope, action->events[i], FIELD_SCOPE_RETURNED)
            add_scope(row, scope);
    }
}

void ranking_add(struct ranking *ranking, struct ranking_entry *row, const struct action *action)
{
    ranking->actions++;
    ranking->bytes -= ranking_entry_bytes(row);
    row->claimed += principal_is_claimed(&action->joined);
    row->denied += action->verdict == VERDICT_DENIED;
    row->undecided += action->verdict == VERDICT_UNDECIDED;
    if (action->verdict == VERDICT_ALLOWED)
        add_allowed(row, action);
    const char *task = event_text(&action->joined, FIELD_TASK);
    if (event_time(&action->joined) == row->last && g_strcmp0(task, row->last_task) > 0) {
        g_free(row->last_task);
        row->last_task = g_strdup(task);
    }
    ranking->bytes += ranking_entry_bytes(row);
}
