#include "base/phrase.h"

#include <glib.h>
#include <inttypes.h>

struct phrase format_count(uint64_t count)
{
    char digits[sizeof "18446744073709551615"];
    const int length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct phrase phrase = { 0 };
    char *out = phrase.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return phrase;
}

struct phrase format_count_if_any(uint64_t count)
{
    return count > 0 ? format_count(count) : (struct phrase){ "" };
}

struct phrase format_plural(uint64_t count, const char *noun)
{
    struct phrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%s %s%s", format_count(count).text, noun,
               count == 1 ? "" : "s");
    return phrase;
}

struct phrase format_bytes(uint64_t bytes)
{
    /* GLib puts a no-break space before the unit, which a search for "1.2 MB" would miss. */
    g_autoptr(GString) size = g_string_new(NULL);
    g_autofree char *formatted = g_format_size(bytes);
    g_string_replace(g_string_assign(size, formatted), "\u00a0", " ", 0);

    struct phrase phrase;
    g_strlcpy(phrase.text, size->str, sizeof phrase.text);
    return phrase;
}

struct phrase format_percent(double share)
{
    struct phrase phrase;
    /* Two significant digits, so that a small share does not read as none. */
    const double percent = share > 0 ? MAX(100 * share, 0.01) : 0;
    g_snprintf(phrase.text, sizeof phrase.text, percent < 10 ? "%.2g%%" : "%.0f%%", percent);
    return phrase;
}

struct phrase format_seconds(int64_t seconds)
{
    static const struct {
        int64_t seconds;
        const char *suffix;
    } units[] = { { 86400, "d" }, { 3600, "h" }, { 60, "min" }, { 1, "s" } };
    size_t i = 0;
    while (seconds % units[i].seconds != 0)
        i++;
    struct phrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%" PRId64 "%s", seconds / units[i].seconds,
               units[i].suffix);
    return phrase;
}
