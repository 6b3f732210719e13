/* Parses JSON numbers exactly, digit by digit: a double would lose the microseconds of a
 * timestamp. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Borrows its text. The value is 0.DIGITS times ten to the power `magnitude`. */
struct decimal {
    const char *digits; /* from the first non-zero digit; may include the decimal point */
    const char *end;
    int64_t magnitude; /* 3 for 100 to 999.9; 0 for zero */
    bool negative;
};

/* Whether the whole text is a number. Leading zeros are allowed. */
bool decimal_parse(const char *text, size_t size, struct decimal *number);

/* The number times ten to the power `shift`, truncated. False if that has over 18 digits. `exact`
 * tells whether nothing was truncated. */
bool decimal_scale(const struct decimal *number, int shift, int64_t *result, bool *exact);
