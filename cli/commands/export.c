#include "exporters/export.h"
#include "cli/flags/log_flags.h"
#include "report/output.h"

static const struct flag export_flags[] = {
    { .name = "format",
      .value = "jsonl|ocsf",
      .help = "jsonl, the records as they were hashed (the default), or ocsf" },
    { 0 },
};

static enum visit print_exported(const GString *line, void *output, GError **error G_GNUC_UNUSED)
{
    struct output *out = output;
    print_bytes(out, line->str, line->len);
    return output_failed(out) ? VISIT_STOP : VISIT_NEXT;
}

static enum status run_export(struct output *out, const struct args *args, GError **error)
{
    const char *name = args_text(args, "format");
    const struct export_format *format = export_format_find(name ? name : "jsonl", error);
    g_auto(LogReader) reader = { 0 };
    if (!format || !open_log(out, &reader, args, error) ||
        !export_lines(reader.snapshot, reader.history, reader.filter, format, print_exported, out,
                      error))
        return failure();
    return STATUS_OK;
}

const struct command export_command = {
    .name = "export",
    .group = GROUP_EXPORT,
    .summary = "Print records for an auditor or a SIEM, a line each",
    .examples = "aalog export --format jsonl > log.jsonl\n"
                "aalog export --format ocsf --principal alice@example.com --since 2h\n",
    .details = "Without filters it prints every record, aalog's own too.\n",
    .flags = { export_flags, filter_flags, json_flags },
    .skips_damage = true,
    .run = run_export,
};
