#include "collector/dry_run.h"

#include "collector/occurrences.h"

struct dry_run {
    struct store *store;
    dry_run_visitor *visit;
    void *context;
    struct occurrences *earlier; /* the events that this run would have stored so far */
    struct dry_run_findings findings;
};

struct dry_run *dry_run_new(struct store *store, dry_run_visitor *visit, void *context)
{
    struct dry_run *dry_run = g_new(struct dry_run, 1);
    *dry_run = (struct dry_run){
        .store = store,
        .visit = visit,
        .context = context,
        .earlier = occurrences_new(OCCURRENCES_EPOCH_SIZE),
    };
    return dry_run;
}

void dry_run_free(struct dry_run *dry_run)
{
    if (!dry_run)
        return;
    occurrences_free(dry_run->earlier);
    g_free(dry_run);
}

static void count_event(struct dry_run *dry_run, const struct event *event, bool in_log)
{
    struct dry_run_findings *findings = &dry_run->findings;
    if (kind_is_span(event_kind(event))) {
        findings->spans++;
    } else {
        findings->with_principal += event_has(event, FIELD_PRINCIPAL);
        findings->with_task += event_has(event, FIELD_TASK);
        findings->with_resource += event_has(event, FIELD_RESOURCE);
    }
    if (in_log ||
        (event_is_identified(event) && occurrences_count(dry_run->earlier, event).ordinal > 1)) {
        findings->duplicates++;
        return;
    }
    findings->accepted++;
    if (dry_run->visit)
        dry_run->visit(event, dry_run->context);
}

bool dry_run_add(struct dry_run *dry_run, struct batch *batch, GError **error)
{
    if (intake_batch_is_rejects(batch))
        return true;
    if (dry_run->store && !store_dry_run(dry_run->store, batch, error))
        return false;
    for (size_t i = 0; i < batch_count(batch); i++) {
        struct event event;
        event_init(&event);
        batch_get(batch, i, &event);
        count_event(dry_run, &event, dry_run->store && batch_is_duplicate(batch, i));
    }
    return true;
}

struct dry_run_findings dry_run_findings(const struct dry_run *dry_run)
{
    return dry_run->findings;
}
