/* The findings of `audit`, printed as they are found. */
#pragma once

#include "query/audit/audit.h"
#include "report/text_table.h"

typedef struct audit_printer {
    struct output *out;
    struct text_table *notes; /* what could not be checked, kept for the summary */
    uint64_t findings;
} AuditPrinter;

struct audit_printer audit_printer_new(struct output *out);
void audit_printer_clear(struct audit_printer *printer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AuditPrinter, audit_printer_clear)

/* Either is the `report` of struct audit_options, with a printer as its context. */
void audit_print_finding(const struct audit_finding *finding, void *context);
void audit_print_json(const struct audit_finding *finding, void *context);

/* Ends the findings for people. */
void audit_print_summary(const struct audit_printer *printer);

void audit_print_rules(struct output *out, bool as_json);
