/* `template list` and `template show`. */
#include "cli/log_flags.h"
#include "cli/template_input.h"
#include "query/registry.h"
#include "report/text_table.h"

#include <inttypes.h>

static struct registry *open_registry(const struct args *args, GError **error)
{
    g_auto(LogReader) reader = { 0 };
    return log_reader_open(&reader, args, error) ? registry_load(reader.source, error) : NULL;
}

static void print_summary_json(const GPtrArray *versions)
{
    json_t *numbers = json_array();
    const struct template *newest = versions->pdata[versions->len - 1];
    for (guint i = 0; i < versions->len; i++)
        json_array_append_new(numbers,
                              json_integer(((const struct template *)versions->pdata[i])->version));
    g_autoptr(json_t) row = json_pack("{ss sI so sI ss* ss*}", "name", newest->name, "version",
                                      (json_int_t)newest->version, "versions", numbers, "grants",
                                      (json_int_t)newest->grant_count, "owner", newest->owner,
                                      "purpose", newest->purpose);
    print_json(row);
}

static void add_summary_row(struct text_table *table, const struct template *newest)
{
    g_autofree char *version = g_strdup_printf("%" PRId64, newest->version);
    TEXT_TABLE_ADD(table, STYLE_PLAIN, newest->name, version,
                   format_count(newest->grant_count).text, newest->owner, newest->purpose);
}

static enum status run_list(const struct args *args, GError **error)
{
    g_autoptr(Registry) registry = open_registry(args, error);
    if (!registry)
        return failure();
    g_autoptr(GPtrArray) names = registry_names(registry);
    g_autoptr(TextTable) table = TEXT_TABLE("TEMPLATE", ">VERSION", ">GRANTS", "OWNER", "PURPOSE");
    for (guint i = 0; i < names->len; i++) {
        const GPtrArray *versions = registry_versions(registry, names->pdata[i], NULL);
        if (args_has(args, "json"))
            print_summary_json(versions);
        else
            add_summary_row(table, versions->pdata[versions->len - 1]);
    }
    text_table_print(table);
    if (names->len == 0)
        print_diagnostic("no templates in %s; \"aalog template add\" registers one",
                         args_log_folder(args));
    return STATUS_OK;
}

static enum status run_show(const struct args *args, GError **error)
{
    uint64_t version = 0;
    if (!args_number(args, "version", &version, error))
        return failure();
    const char *name = args_operands(args)[0];
    g_autoptr(Registry) registry = open_registry(args, error);
    const GPtrArray *versions = registry ? registry_versions(registry, name, error) : NULL;
    if (!versions)
        return failure();
    const int64_t newest = ((const struct template *)versions->pdata[versions->len - 1])->version;
    const struct template *shown =
        registry_find(registry, name, args_has(args, "version") ? (int64_t)version : newest);
    if (!shown) {
        fail(error, ERROR_USAGE, "\"%s\" has no version %" PRIu64 "; its newest is %" PRId64, name,
             version, newest);
        return failure();
    }
    if (args_has(args, "json"))
        print_json(shown->document);
    else
        print_template(shown->document, true);
    return STATUS_OK;
}

const struct command template_list_command = {
    .name = "template list",
    .group = GROUP_REVIEW,
    .summary = "List the registered templates",
    .examples = "aalog template list\n",
    .flags = { json_flags },
    .pages = true,
    .run = run_list,
};

static const struct flag show_flags[] = {
    { .name = "version", .value = "N", .help = "This version instead of the newest" },
    { 0 },
};

const struct command template_show_command = {
    .name = "template show",
    .group = GROUP_REVIEW,
    .summary = "Print a registered template",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog template show nightly-reconciliation\n"
                "aalog template show nightly-reconciliation --version 3 > old.json\n",
    .flags = { show_flags, json_flags },
    .pages = true,
    .run = run_show,
};
