#include "cli/admin_changes.h"
#include "cli/flags/cutoff_flag.h"
#include "cli/flags/decision_flags.h"
#include "cli/flags/log_flags.h"
#include "collector/admin/retention_minimum.h"
#include "collector/folder_removal.h"
#include "report/admin/erasure_receipt.h"
#include "report/output.h"
#include "store/provenance.h"

static bool check_usage(const struct args *args, GError **error)
{
    bool selects = args_has(args, "subject");
    for (const struct flag *flag = filter_flags; flag->name; flag++)
        selects |= args_has(args, flag->name) && !g_str_equal(flag->name, "aliases");
    if (!selects)
        return fail(error, ERROR_USAGE, "erase needs a filter or --subject NAME");
    for (const char *const *name = args_texts(args, "subject"); *name; name++)
        if (is_blank(*name))
            return fail(error, ERROR_USAGE, "--subject is empty");
    /* An unset shell variable must not select every record that lacks the field. */
    for (const struct flag *flag = filter_flags; flag->name; flag++)
        for (const char *const *value = args_texts(args, flag->name); flag->repeats && *value;
             value++)
            if (is_blank(*value))
                return fail(error, ERROR_USAGE, "--%s is empty", flag->name);
    if (args_has(args, "partial") && !args_has(args, "subject"))
        return fail(error, ERROR_USAGE, "--partial needs --subject NAME");
    return !args_has(args, "yes") || !is_blank(args_text(args, "why")) ||
           fail(error, ERROR_USAGE, "--why TEXT must give the reason");
}

static void add_terms(GArray *terms, const struct args *args, const char *flag)
{
    for (const char *const *value = args_texts(args, flag); *value; value++)
        g_array_append_vals(terms, &(struct erasure_term){ flag, *value }, 1);
}

static GArray *read_terms(const struct args *args)
{
    GArray *terms = g_array_new(false, false, sizeof(struct erasure_term));
    add_terms(terms, args, "subject");
    for (const struct flag *flag = filter_flags; flag->name; flag++)
        if (flag->repeats)
            add_terms(terms, args, flag->name);
    return terms;
}

static bool add_conditions(struct log_reader *reader, const void *args, GError **error)
{
    return read_filter(reader, args, error);
}

static enum status fail_for_first(const GArray *places, GError **error)
{
    for (guint i = 0; i < places->len; i++) {
        const struct erasure_place *place = &g_array_index(places, struct erasure_place, i);
        if (place->failure) {
            fail(error, ERROR_FAILED, "the erasure is not complete in %s: %s", place->path,
                 place->failure->message);
            return failure();
        }
    }
    return STATUS_OK;
}

/* A mistake in the configuration must not hold up the erasure of a person or a leak. */
static bool read_minimum(struct output *out, const struct args *args, GTimeSpan *minimum,
                         GError **error)
{
    if (retention_minimum(args_log_folder(args), NULL, NULL, minimum, error))
        return true;
    if (!args_has(args, "subject") || args_has(args, "partial"))
        return false;
    print_diagnostic(out, "warning: %s", (*error)->message);
    g_clear_error(error);
    return true;
}

static enum status run_erase(struct output *out, const struct args *args, GError **error)
{
    g_autoptr(GArray) terms = read_terms(args);
    struct erasure_request request = {
        .subjects = args_texts(args, "subject"),
        .partial = args_has(args, "partial"),
        .terms = terms,
        .author = read_author(args),
        .confirmed = args_has(args, "yes"),
    };
    if (is_blank(request.author.by))
        request.author.by = g_get_user_name();
    const struct folder_erasure where = { args_log_folder(args), args_texts(args, "spool"),
                                          args_text(args, "aliases"), add_conditions, args };
    if (!check_usage(args, error) || !read_filter_cutoff(args, &request.until, error) ||
        !read_minimum(out, args, &request.minimum, error))
        return failure();
    if (request.confirmed)
        record_admin_changes(out, args, NULL);
    g_autoptr(GArray) places = folder_erase(&where, &request, error);
    if (!places)
        return refusal_or_failure(out, error);
    erasure_print(out, places, request.confirmed, args_has(args, "json"));
    g_autofree char *original = backup_original(where.folder);
    if (original)
        print_diagnostic(out, "warning: --yes will be refused, since %s is a backup of %s",
                         where.folder, original);
    return fail_for_first(places, error);
}

static const struct flag erase_flags[] = {
    { "subject", "NAME", "A person or a leaked value, in any field and under any alias", true },
    { "partial", NULL, "Take the subject inside a longer word or name too", false },
    { "why", "TEXT", "The reason, which the log keeps for ever, less what is erased", false },
    { "by", "NAME", "Who erases (default: the OS user, whom the record names anyway)", false },
    { "spool", "DIR", "Also erase from this spool of a shipper, besides the one in --log", true },
    { "yes", NULL, "Erase. Without it, only show what would go", false },
    { 0 },
};

const struct command erase_command = {
    .name = "erase",
    .group = GROUP_PROVE,
    .summary = "Remove a person's or a leak's records, and keep every proof",
    .secret_operands = true,
    .examples = "aalog erase --subject alice@example.com\n"
                "aalog erase --subject alice@example.com --why 'request 4711' --yes\n"
                "aalog erase --task run-17 --kind action --why 'leaked key' --yes\n",
    .details = "Attributed records go too. Records under a hold, and the log's own, stay.\n"
               "It also erases from the harness's outbox and the shipper's spool in the folder.\n"
               "Within [retention] minimum, it needs a subject, or one principal or task.\n"
               "It cannot be undone. The receipt lists the places that it does not reach.\n",
    .flags = { erase_flags, filter_flags, json_flags },
    .decides_removal = true,
    .run = run_erase,
};
