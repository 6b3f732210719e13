#include "base/json/json_decimal.h"

#include <glib.h>

enum {
    MAX_DIGITS = 18,
    MAX_EXPONENT = 1 << 30,
};

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

static bool parse_exponent(const char *at, const char *end, int64_t *exponent)
{
    *exponent = 0;
    if (at == end)
        return true;
    if (g_ascii_tolower(*at++) != 'e' || at == end)
        return false;
    const bool negative = *at == '-';
    at += negative || *at == '+';
    if (at == end || skip_digits(at, end) != end)
        return false;
    for (; at < end && *exponent < MAX_EXPONENT; at++)
        *exponent = *exponent * 10 + (*at - '0');
    if (negative)
        *exponent = -*exponent;
    return true;
}

bool decimal_parse(const char *text, size_t size, struct decimal *number)
{
    const char *const end = text + size;
    const bool negative = size > 0 && text[0] == '-';
    const char *first = text + negative;
    const char *const point = skip_digits(first, end);
    const char *last = point;
    if (point < end && *point == '.')
        last = skip_digits(point + 1, end);
    int64_t exponent = 0;
    if (point == first || last == point + 1 || !parse_exponent(last, end, &exponent))
        return false;

    while (first < last && (*first == '0' || *first == '.'))
        first++;
    *number = (struct decimal){ .digits = first, .end = last, .negative = negative };
    if (first < last)
        number->magnitude = point - first + (first > point) + exponent;
    return true;
}

bool decimal_scale(const struct decimal *number, int shift, int64_t *result, bool *exact)
{
    int64_t wanted = number->magnitude + shift;
    if (wanted > MAX_DIGITS)
        return false;
    int64_t value = 0;
    *exact = true;
    for (const char *at = number->digits; at < number->end; at++) {
        if (*at == '.')
            continue;
        if (wanted-- > 0)
            value = value * 10 + (*at - '0');
        else if (*at != '0')
            *exact = false;
    }
    for (; wanted > 0; wanted--)
        value *= 10;
    *result = number->negative ? -value : value;
    return true;
}
