#include "cli/first_ingest.h"

#include "report/investigate/completeness_report.h"
#include "report/output.h"

enum {
    SAMPLE_RECORDS = 5000
};

static bool warn_of_beginning(struct store *store, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(store, error);
    if (!snapshot)
        return false;
    g_autoptr(RecordSource) whole = record_source_from_snapshot(snapshot);
    /* More is read than counted, since the span that names the person comes after its calls. */
    const uint64_t size = snapshot_size(snapshot);
    g_autoptr(RecordSource) beginning =
        record_source_as_of(whole, MIN(size, UINT64_C(2) * SAMPLE_RECORDS));
    g_autoptr(History) history = history_new(beginning);
    g_autoptr(Filter) sample = filter_new();
    filter_compare(sample, FIELD_INDEX, NULL, RELATION_BELOW, SAMPLE_RECORDS);
    g_auto(Completeness) report = { 0 };
    if (!completeness_compute(&report, history, sample, error))
        return false;
    completeness_warn(&report, size <= SAMPLE_RECORDS);
    return true;
}

void first_ingest_report(struct store *store)
{
    g_autoptr(GError) error = NULL;
    if (!warn_of_beginning(store, &error))
        print_diagnostic("warning: cannot tell what the calls lack: %s", error->message);
}
