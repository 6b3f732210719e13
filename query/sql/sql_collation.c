#include "query/sql/sql_collation.h"

#include "base/order.h"
#include "event/spelling.h"

#include <string.h>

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

int sql_collation_register(sqlite3 *db)
{
    return sqlite3_create_collation(db, SQL_PRINCIPAL_COLLATION, SQLITE_UTF8, NULL,
                                    compare_principals);
}
