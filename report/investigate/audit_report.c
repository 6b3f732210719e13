#include "report/investigate/audit_report.h"

#include "event/time_format.h"
#include "report/references.h"

enum {
    RECORDS_SHOWN = 8
};

void audit_print_json(const struct audit_finding *finding, void *context)
{
    struct audit_printer *printer = context;
    struct output *out = printer->out;
    printer->findings += finding->record_count > 0;
    json_t *records = json_array();
    for (size_t i = 0; i < finding->record_count; i++)
        json_array_append_new(records, json_integer((json_int_t)finding->records[i]));
    g_autoptr(json_t) line =
        json_pack("{ss ss? so ss ss* ss*}", "rule", finding->rule->name, "task", finding->task,
                  "records", records, "message", finding->message, "tenant", finding->tenant,
                  "principal", finding->principal);
    print_json(out, line);
}

void audit_print_finding(const struct audit_finding *finding, void *context)
{
    struct audit_printer *printer = context;
    struct output *out = printer->out;
    if (finding->record_count == 0) {
        TEXT_TABLE_ADD(printer->notes, STYLE_QUIET, finding->rule->name, finding->message,
                       finding->task);
        return;
    }
    printer->findings++;
    g_autoptr(GString) records = g_string_new(finding->record_count > 1 ? "Records" : "Record");
    for (size_t i = 0; i < MIN(finding->record_count, RECORDS_SHOWN); i++) {
        g_autofree char *reference = reference_text(out, finding->records[i]);
        g_string_append_printf(records, "%s %s", i ? "," : "", reference);
    }
    print_line(out, STYLE_DENIED, "%s  %s  %s%s%s", format_time(finding->time).text,
               finding->rule->name, finding->task ? finding->task : "(no task)",
               finding->principal ? ", for " : "", finding->principal ? finding->principal : "");
    print_line(out, STYLE_PLAIN, "    %s", finding->message);
    print_line(out, STYLE_QUIET, "    %s%s", records->str,
               finding->record_count > RECORDS_SHOWN ? ", ..." : "");
}

void audit_print_summary(const struct audit_printer *printer)
{
    struct output *out = printer->out;
    if (printer->findings > 0)
        print_blank_line(out);
    const bool partial = text_table_rows(printer->notes) > 0;
    print_line(out, printer->findings > 0 ? STYLE_DENIED : STYLE_GOOD, "%s%s",
               format_plural(printer->findings, "finding").text,
               partial ? " in what could be checked" : "");
    text_table_print(printer->notes);
}

void audit_print_rules(struct output *out, bool as_json)
{
    g_autoptr(TextTable) table = TEXT_TABLE(out, "RULE", "PROMISE");
    for (size_t i = 0; audit_rules[i]; i++) {
        const struct audit_rule *rule = audit_rules[i];
        g_autoptr(json_t) line = json_pack("{ss ss}", "rule", rule->name, "promise", rule->promise);
        if (as_json)
            print_json(out, line);
        else
            TEXT_TABLE_ADD(table, STYLE_PLAIN, rule->name, rule->promise);
    }
    text_table_print(table);
}

struct audit_printer audit_printer_new(struct output *out)
{
    return (struct audit_printer){ out, TEXT_TABLE(out, "RULE", "NOTE", "FIRST TASK"), 0 };
}

void audit_printer_clear(struct audit_printer *printer)
{
    g_clear_pointer(&printer->notes, text_table_free);
}
