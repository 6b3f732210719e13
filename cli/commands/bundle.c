#include "store/proof/bundle.h"
#include "base/phrase.h"
#include "cli/flags/log_flags.h"
#include "query/investigate/family.h"
#include "report/output.h"
#include "review/bundle_selection.h"

static const struct flag bundle_flags[] = {
    { .name = "proposal",
      .value = "ID",
      .help = "The records that a proposal cites, its template and the decisions on it" },
    { 0 },
};

static bool select_proposal(struct output *out, const struct log_reader *reader,
                            const struct args *args, struct picks *picks, GError **error)
{
    struct proposal_id id;
    if (filter_fields(reader->filter))
        return fail(error, ERROR_USAGE, "--proposal takes no filters");
    g_autoptr(GArray) without_evidence = g_array_new(false, false, sizeof(uint64_t));
    if (!proposal_id_parse(args_text(args, "proposal"), &id, error) ||
        !bundle_select_proposal(reader, id, picks, without_evidence, error))
        return false;
    for (guint i = 0; i < without_evidence->len; i++)
        print_diagnostic(out,
                         "the review behind record %s cannot be made again, as after a prune or an "
                         "erasure, so its evidence is left out",
                         format_count(g_array_index(without_evidence, uint64_t, i)).text);
    return true;
}

/* Adds the task that each --task is the start of. It says so, since a bundle discloses records. */
static bool complete_tasks(struct output *out, const struct log_reader *reader,
                           const struct args *args, GError **error)
{
    g_autoptr(Filter) tenants = filter_new();
    for (const char *const *name = args_texts(args, "tenant"); *name; name++)
        if (!filter_add(tenants, reader->redactor, "tenant", *name, error))
            return false;
    for (const char *const *given = args_texts(args, "task"); *given; given++) {
        if (**given == '\0' || strchr(*given, '*'))
            continue; /* a pattern */
        g_autofree char *typed = redactor_clean(reader->redactor, FIELD_TASK, *given);
        g_autofree char *task = NULL;
        if (!family_find_task(reader->history, tenants, typed, &task, error))
            return false;
        if (task && !g_str_equal(task, typed)) {
            filter_add_exact(reader->filter, FIELD_TASK, task);
            print_diagnostic(out, "taking \"%s\" for the task %s", typed, task);
        }
    }
    return true;
}

static bool select_matches(struct output *out, const struct log_reader *reader,
                           const struct args *args, struct picks *picks, GError **error)
{
    return complete_tasks(out, reader, args, error) && bundle_select_matches(reader, picks, error);
}

static void print_bundle_line(const void *bytes, size_t size, void *output)
{
    struct output *out = output;
    print_bytes(out, bytes, size);
}

static enum status run_bundle(struct output *out, const struct args *args, GError **error)
{
    g_auto(LogReader) reader = { 0 };
    if (!open_log(out, &reader, args, error))
        return failure();
    g_autoptr(Picks) picks = picks_new(snapshot_size(reader.snapshot));
    if (args_has(args, "proposal") ? !select_proposal(out, &reader, args, picks, error)
                                   : !select_matches(out, &reader, args, picks, error))
        return refusal_or_failure(out, error);
    if (picks_are_empty(picks)) {
        report_nothing_found(out, &reader, args, "no records");
        return STATUS_FINDING;
    }
    return bundle_write(reader.snapshot, picks, print_bundle_line, out, error) ? STATUS_OK
                                                                               : failure();
}

const struct command bundle_command = {
    .name = "bundle",
    .group = GROUP_PROVE,
    .summary = "Print records with what proves them, for an auditor",
    .examples = "aalog bundle --task t-17 > t-17.bundle\n"
                "aalog bundle --proposal 3f9c2a71b0de > proposal.bundle\n"
                "aalog bundle --since 2026-03-01 --until 2026-04-01 > march.bundle\n",
    .details =
        "--task alone adds child tasks and credentials. The start of an id will do, if only\n"
        "one task has it. A period alone gives one unbroken range of the log. verify-proof\n"
        "checks a bundle without the log, and the example check-bundle.py without aalog.\n",
    .flags = { bundle_flags, filter_flags },
    .run = run_bundle,
};
