#include "cli/flags/log_flags.h"
#include "query/registry.h"
#include "report/output.h"
#include "report/review/template_report.h"
#include "review/template_reader.h"

#include <inttypes.h>

/* The version that a flag asks for, or `otherwise` without the flag. */
static const struct template *choose(const struct args *args, const char *flag,
                                     const struct registry *registry,
                                     const struct template *otherwise, GError **error)
{
    uint64_t version = (uint64_t)otherwise->version;
    if (!args_number(args, flag, &version, error))
        return NULL;
    const struct template *chosen = registry_find(registry, otherwise->name, (int64_t)version);
    if (!chosen)
        fail(error, ERROR_USAGE, "\"%s\" has no version %" PRIu64, otherwise->name, version);
    return chosen;
}

static enum status diff_registered(struct output *out, const struct args *args,
                                   const struct template *file, GError **error)
{
    g_auto(LogReader) reader = { 0 };
    g_autoptr(Registry) registry =
        open_log(out, &reader, args, error) ? registry_load(reader.source, error) : NULL;
    const GPtrArray *versions =
        registry ? registry_versions(registry, args_operands(args)[0], error) : NULL;
    if (!versions)
        return failure();
    const struct template *newest = versions->pdata[versions->len - 1];
    const struct template *to = file ? file : choose(args, "to", registry, newest, error);
    if (!to)
        return failure();
    guint place = versions->len;
    g_ptr_array_find((GPtrArray *)versions, to, &place);
    const struct template *from =
        choose(args, "from", registry, versions->pdata[MAX(place, 1) - 1], error);
    if (!from)
        return failure();
    template_diff_print(out, from, to, args_has(args, "json"));
    return STATUS_OK;
}

static enum status run_diff(struct output *out, const struct args *args, GError **error)
{
    const char *const *operands = args_operands(args);
    if (!operands[1])
        return diff_registered(out, args, NULL, error);
    const bool two_files =
        g_file_test(operands[0], G_FILE_TEST_EXISTS) && strpbrk(operands[0], "./") != NULL;
    if (args_has(args, "to") || (two_files && args_has(args, "from"))) {
        fail(error, ERROR_USAGE, "give each side once: as a version or as a file");
        return failure();
    }
    g_autoptr(Template) to = template_read(args_log_folder(args), operands[1], error);
    if (!to)
        return failure();
    if (!two_files)
        return diff_registered(out, args, to, error);
    g_autoptr(Template) from = template_read(args_log_folder(args), operands[0], error);
    if (!from)
        return failure();
    template_diff_print(out, from, to, args_has(args, "json"));
    return STATUS_OK;
}

static const struct flag diff_flags[] = {
    { .name = "from", .value = "N", .help = "The older side (default: the version before)" },
    { .name = "to", .value = "N", .help = "The newer side (default: the newest version)" },
    { 0 },
};

const struct command template_diff_command = {
    .name = "template diff",
    .group = GROUP_REVIEW,
    .summary = "Compare two versions of a template",
    .operands = "NAME|FILE [FILE]",
    .min_operands = 1,
    .max_operands = 2,
    .examples = "aalog template diff nightly-reconciliation --from 3\n"
                "aalog template diff nightly-reconciliation draft.json\n"
                "aalog template diff old.json new.json\n",
    .flags = { diff_flags, json_flags },
    .pages = true,
    .run = run_diff,
};
