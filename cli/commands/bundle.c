#include "store/proof/bundle.h"
#include "base/phrase.h"
#include "cli/flags/log_flags.h"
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
                                   : !bundle_select_matches(&reader, picks, error))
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
    .details = "--task alone adds child tasks and credentials. A period alone gives one unbroken\n"
               "range of the log. verify-proof checks a bundle without the log.\n",
    .flags = { bundle_flags, filter_flags },
    .run = run_bundle,
};
