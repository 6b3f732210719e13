/* `template list` and `template show`. */
#include "cli/flags/log_flags.h"
#include "query/registry.h"
#include "report/review/template_report.h"

#include <inttypes.h>

static struct registry *open_registry(struct output *out, const struct args *args, GError **error)
{
    g_auto(LogReader) reader = { 0 };
    return open_log(out, &reader, args, error) ? registry_load(reader.source, error) : NULL;
}

static enum status run_list(struct output *out, const struct args *args, GError **error)
{
    g_autoptr(Registry) registry = open_registry(out, args, error);
    if (!registry)
        return failure();
    g_autoptr(GPtrArray) names = registry_names(registry);
    templates_print(out, registry, names, args_has(args, "json"));
    if (names->len == 0)
        print_diagnostic(out, "no templates in %s; \"aalog template add\" registers one",
                         args_log_folder(args));
    return STATUS_OK;
}

static enum status run_show(struct output *out, const struct args *args, GError **error)
{
    uint64_t version = 0;
    if (!args_number(args, "version", &version, error))
        return failure();
    const char *name = args_operands(args)[0];
    g_autoptr(Registry) registry = open_registry(out, args, error);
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
        print_json(out, shown->document);
    else
        template_print(out, shown->document, true);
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
