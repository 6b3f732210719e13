/* Prints the rows of overview_json(). */
#pragma once

#include "report/output.h"

void overview_print(struct output *out, const json_t *rows);
void overview_print_csv(struct output *out, const json_t *rows);
