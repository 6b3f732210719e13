/* The rows of `tasks`, printed as they are found. */
#pragma once

#include "query/investigate/task_list.h"
#include "report/text_table.h"

/* Set the first three, and zero the rest. */
typedef struct task_printer {
    struct output *out;
    bool as_json;
    uint64_t limit;
    uint64_t printed;
    struct text_table *table;
} TaskPrinter;

/* A task_row_visitor whose context is a printer. */
bool task_printer_add(const struct task_row *row, void *context);

/* Prints the rows of the table that are still waiting. */
void task_printer_finish(struct task_printer *printer);

void task_printer_clear(struct task_printer *printer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TaskPrinter, task_printer_clear)
