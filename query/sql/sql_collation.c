#include "query/sql/sql_collation.h"

#include "base/order.h"
#include "event/spelling.h"
#include "event/timestamp.h"

#include <string.h>

enum {
    DAY_CHARACTERS = sizeof "2026-03-01" - 1
};

static bool stays_when_folded(unsigned char byte)
{
    return byte < 0x80 && (byte < 'A' || byte > 'Z');
}

/* The order of two names if their first difference decides it regardless of case folding; else 0.
 * This lets a sort avoid copying nearly all names. The following byte must be ASCII, since a
 * combining accent could change the letter. */
static int order_by_prefix(const unsigned char *left, const unsigned char *right, int size)
{
    for (int i = 0; i + 1 < size && stays_when_folded(left[i]); i++)
        if (left[i] != right[i])
            return stays_when_folded(right[i]) && left[i + 1] < 0x80 && right[i + 1] < 0x80
                       ? COMPARE(left[i], right[i])
                       : 0;
    return 0;
}

static char *known_spelling(const char *text, int size)
{
    g_autofree char *name = g_utf8_make_valid(text, size);
    g_autoptr(GString) scratch = g_string_new(NULL);
    return g_strdup(spelling_of_principal(name, scratch));
}

static int compare_principals(void *context G_GNUC_UNUSED, int left_size, const void *left,
                              int right_size, const void *right)
{
    if (left_size == right_size && memcmp(left, right, (size_t)left_size) == 0)
        return 0;
    const int order = order_by_prefix(left, right, MIN(left_size, right_size));
    if (order != 0)
        return order;
    g_autofree char *first = known_spelling(left, left_size);
    g_autofree char *second = known_spelling(right, right_size);
    return strcmp(first, second);
}

char *sql_time_spelling(const char *text, size_t size)
{
    /* As in SQLite's own functions, the seconds may be left out, and no zone means UTC. */
    static const char *const endings[] = { "", "Z", ":00Z" };
    g_autofree char *given = g_strndup(text, size);
    const bool has_clock =
        size > DAY_CHARACTERS && (given[DAY_CHARACTERS] == ' ' || given[DAY_CHARACTERS] == 'T');
    for (size_t i = 0; has_clock && i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *whole = g_strconcat(given, endings[i], NULL);
        int64_t time = 0;
        if (timestamp_parse(whole, strlen(whole), &time, NULL))
            return timestamp_format(time, g_malloc(TIMESTAMP_SIZE));
    }
    if (has_clock)
        given[DAY_CHARACTERS] = 'T';
    return g_steal_pointer(&given);
}

static bool is_as_stored(const char *text, int size)
{
    return size == TIMESTAMP_SIZE - 1 && text[DAY_CHARACTERS] == 'T' && text[size - 1] == 'Z';
}

static int compare_times(void *context G_GNUC_UNUSED, int left_size, const void *left,
                         int right_size, const void *right)
{
    if (is_as_stored(left, left_size) && is_as_stored(right, right_size))
        return memcmp(left, right, (size_t)left_size);
    g_autofree char *first = sql_time_spelling(left, (size_t)left_size);
    g_autofree char *second = sql_time_spelling(right, (size_t)right_size);
    return strcmp(first, second);
}

const char *sql_collation_of(enum field_id id)
{
    if (id == FIELD_PRINCIPAL)
        return "principal";
    return fields[id].type == TYPE_TIME ? "time" : "BINARY";
}

int sql_collation_register(sqlite3 *db)
{
    const int code = sqlite3_create_collation(db, sql_collation_of(FIELD_PRINCIPAL), SQLITE_UTF8,
                                              NULL, compare_principals);
    return code != SQLITE_OK ? code
                             : sqlite3_create_collation(db, sql_collation_of(FIELD_TIME),
                                                        SQLITE_UTF8, NULL, compare_times);
}
