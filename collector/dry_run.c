#include "collector/dry_run.h"

#include "collector/occurrences.h"

struct rehearsal {
    struct store *store;
    rehearsal_visitor *visit;
    void *context;
    struct occurrences *earlier; /* what the log would hold by now, and does not */
    struct rehearsal_findings findings;
};

struct rehearsal *rehearsal_new(struct store *store, rehearsal_visitor *visit, void *context)
{
    struct rehearsal *rehearsal = g_new(struct rehearsal, 1);
    *rehearsal = (struct rehearsal){
        .store = store,
        .visit = visit,
        .context = context,
        .earlier = occurrences_new(OCCURRENCES_EPOCH_SIZE),
    };
    return rehearsal;
}

void rehearsal_free(struct rehearsal *rehearsal)
{
    if (!rehearsal)
        return;
    occurrences_free(rehearsal->earlier);
    g_free(rehearsal);
}

static void judge(struct rehearsal *rehearsal, const struct event *event, bool in_log)
{
    struct rehearsal_findings *findings = &rehearsal->findings;
    if (kind_is_span(event_kind(event))) {
        findings->spans++;
    } else {
        findings->with_principal += event_has(event, FIELD_PRINCIPAL);
        findings->with_task += event_has(event, FIELD_TASK);
        findings->with_resource += event_has(event, FIELD_RESOURCE);
    }
    if (in_log ||
        (event_is_identified(event) && occurrences_count(rehearsal->earlier, event).ordinal > 1)) {
        findings->duplicates++;
        return;
    }
    findings->accepted++;
    if (rehearsal->visit)
        rehearsal->visit(event, rehearsal->context);
}

bool rehearsal_add(struct rehearsal *rehearsal, struct batch *batch, GError **error)
{
    if (intake_batch_is_notes(batch))
        return true;
    if (rehearsal->store && !store_rehearse(rehearsal->store, batch, error))
        return false;
    for (size_t i = 0; i < batch_count(batch); i++) {
        struct event event;
        event_init(&event);
        batch_get(batch, i, &event);
        judge(rehearsal, &event, rehearsal->store && batch_is_duplicate(batch, i));
    }
    return true;
}

struct rehearsal_findings rehearsal_findings(const struct rehearsal *rehearsal)
{
    return rehearsal->findings;
}
