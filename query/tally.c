/* A group's key holds, for each column, a byte that says whether it is present, then its value. */
#include "query/tally.h"

#include "base/bytes.h"
#include "base/table.h"

struct group {
    struct bytes key;
    uint64_t count;
};

struct tally {
    struct tally_column *columns;
    size_t column_count;
    GHashTable *by_key;
    GPtrArray *groups;
    GString *key;
    struct arena arena;
};

static guint hash_group(gconstpointer data)
{
    const struct group *group = data;
    return (guint)secret_hash(group->key.at, group->key.size);
}

static gboolean same_key(gconstpointer left, gconstpointer right)
{
    return bytes_equal(((const struct group *)left)->key, ((const struct group *)right)->key);
}

struct tally *tally_new(const char *names, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(names, ",", -1);
    g_autoptr(Tally) tally = g_new0(struct tally, 1);
    tally->by_key = g_hash_table_new(hash_group, same_key);
    tally->groups = g_ptr_array_new();
    tally->key = g_string_new(NULL);
    tally->column_count = g_strv_length(parts);
    tally->columns = arena_new(&tally->arena, struct tally_column, tally->column_count);
    if (tally->column_count == 0 || !g_utf8_validate(names, -1, NULL)) {
        fail(error, ERROR_USAGE, "name the fields to count by, as in template,decision");
        return NULL;
    }
    for (size_t i = 0; i < tally->column_count; i++) {
        struct tally_column *column = &tally->columns[i];
        column->name = arena_strdup(&tally->arena, g_strstrip(parts[i]));
        if (!field_path_parse(column->name, &column->id, &column->attr, error))
            return NULL;
    }
    return g_steal_pointer(&tally);
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    g_hash_table_unref(tally->by_key);
    g_ptr_array_unref(tally->groups);
    g_string_free(tally->key, true);
    arena_clear(&tally->arena);
    g_free(tally);
}

const struct tally_column *tally_columns(const struct tally *tally, size_t *count)
{
    *count = tally->column_count;
    return tally->columns;
}

static void put_column(GString *key, const struct tally_column *column, const struct event *record)
{
    const char *attr = column->attr ? event_attr(record, column->attr) : NULL;
    const bool present = column->attr ? attr != NULL : event_has(record, column->id);
    const struct value *value = &record->values[column->id];
    put_u8(key, present);
    if (attr)
        put_blob(key, attr, strlen(attr));
    else if (present && field_is_number(column->id))
        put_signed(key, value->number);
    else if (present)
        put_blob(key, value->text, value->size);
}

static enum visit count_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct tally *tally = context;
    tally->key->len = 0;
    for (size_t i = 0; i < tally->column_count; i++)
        put_column(tally->key, &tally->columns[i], record);
    struct group probe = { .key = bytes_of(tally->key) };
    struct group *group = g_hash_table_lookup(tally->by_key, &probe);
    if (!group) {
        probe.key.at = (const uint8_t *)arena_copy(&tally->arena, probe.key.at, probe.key.size);
        group = arena_new(&tally->arena, struct group, 1);
        *group = probe;
        g_hash_table_add(tally->by_key, group);
        g_ptr_array_add(tally->groups, group);
    }
    group->count++;
    return VISIT_NEXT;
}

static int largest_first(gconstpointer left, gconstpointer right)
{
    const uint64_t a = (*(const struct group *const *)left)->count;
    const uint64_t b = (*(const struct group *const *)right)->count;
    return (a < b) - (a > b);
}

bool tally_scan(struct tally *tally, struct history *history, const struct filter *filter,
                GError **error)
{
    field_set wanted = 0;
    for (size_t i = 0; i < tally->column_count; i++)
        wanted |= FIELD_BIT(tally->columns[i].id);
    if (!history_scan(history, filter, wanted, count_record, tally, error))
        return false;
    g_ptr_array_sort(tally->groups, largest_first);
    return true;
}

size_t tally_groups(const struct tally *tally)
{
    return tally->groups->len;
}

uint64_t tally_count(const struct tally *tally, size_t group)
{
    return ((const struct group *)tally->groups->pdata[group])->count;
}

bool tally_value(const struct tally *tally, size_t group, size_t column, struct value *value)
{
    struct cursor in = cursor_over(((const struct group *)tally->groups->pdata[group])->key);
    bool present = false;
    for (size_t i = 0; i <= column; i++) {
        present = cursor_u8(&in);
        if (present && field_is_number(tally->columns[i].id)) {
            *value = (struct value){ .number = cursor_signed(&in) };
        } else if (present) {
            const struct bytes blob = cursor_blob(&in);
            *value = (struct value){ .text = (const char *)blob.at, .size = blob.size };
        }
    }
    return present;
}
