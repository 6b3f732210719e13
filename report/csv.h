/* CSV as in RFC 4180, safe to open in a spreadsheet: no cell is a formula, and control and bidi
 * characters are escaped as in all output for people. */
#pragma once

#include "report/output.h"

#include <stddef.h>

/* Prints one row. A NULL cell is empty. */
void csv_print_row(struct output *out, const char *const *cells, size_t count);
