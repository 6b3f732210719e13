#include "query/behalf.h"

struct inquiry {
    struct behalf *report;
    const struct filter *whose, *filter;
    struct period period;
};

static void add_volume(int64_t *sum, const struct event *joined, enum field_id id)
{
    *sum += MIN(event_number(joined, id), INT64_MAX - *sum);
}

static void usage_add(struct usage *usage, const struct event *joined)
{
    usage->actions++;
    usage->measured |= joined->present & VOLUME_FIELDS;
    add_volume(&usage->records, joined, FIELD_RECORDS);
    add_volume(&usage->bytes_out, joined, FIELD_BYTES_OUT);
    add_volume(&usage->bytes_in, joined, FIELD_BYTES_IN);
}

static void examples_offer(struct examples *examples, const struct event *joined)
{
    struct example *items = examples->items;
    struct example added = { 0 };
    if (examples->count == EXAMPLES_MAX) {
        if (records_compare_by_time(joined, items[0].joined) < 0)
            return;
        added = items[0];
        arena_reset(&added.memory);
        memmove(items, items + 1, --examples->count * sizeof *items);
    }
    added.joined = event_copy(joined, &added.memory);
    size_t place = examples->count++;
    for (; place > 0 && records_compare_by_time(joined, items[place - 1].joined) < 0; place--)
        items[place] = items[place - 1];
    items[place] = added;
}

static void count_action(struct behalf *report, const struct action *action)
{
    const struct event *joined = &action->joined;
    const enum effect effect = (enum effect)event_number(joined, FIELD_EFFECT);
    switch (action->verdict) {
    case VERDICT_UNDECIDED:
        report->undecided++;
        break;
    case VERDICT_DENIED:
        report->denied++;
        report->denied_by_component[event_component(joined)]++;
        examples_offer(&report->denials, joined);
        break;
    case VERDICT_ALLOWED:
        usage_add(&report->effects[effect], joined);
        usage_add(&report->by_component[event_component(joined)][effect], joined);
        report->unmeasured += !(joined->present & VOLUME_FIELDS);
        if (effect_is_change(effect))
            examples_offer(&report->changes, joined);
        break;
    }
}

static enum visit count_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    const struct inquiry *inquiry = context;
    bool selected = false;
    for (const struct action *action = run->actions; action < run->actions + run->action_count;
         action++) {
        if (filter_matches_action(inquiry->whose, action) &&
            filter_matches_action(inquiry->filter, action)) {
            count_action(inquiry->report, action);
            selected = true;
        }
    }
    for (size_t i = 0; i < run->record_count && !selected; i++) {
        const struct event *record = run->records[i];
        selected = event_component(record) != COMPONENT_MODEL &&
                   filter_matches(inquiry->whose, record) &&
                   filter_matches(inquiry->filter, record);
    }
    inquiry->report->tasks += run->id && selected;
    return VISIT_NEXT;
}

static enum visit count_unattributed(const struct run *run, void *context,
                                     GError **error G_GNUC_UNUSED)
{
    const struct inquiry *inquiry = context;
    g_autoptr(Filter) ownerless = filter_new();
    filter_add_absent(ownerless, FIELD_PRINCIPAL);
    filter_set_period(ownerless, inquiry->period);
    for (size_t i = 0; i < run->action_count; i++)
        inquiry->report->unattributed += filter_matches_action(ownerless, &run->actions[i]);
    return VISIT_NEXT;
}

static struct filter *evidence_filter(enum kind kind, struct period period)
{
    struct filter *filter = filter_new();
    filter_require(filter, FIELD_KIND, UINT64_C(1) << kind);
    filter_require(filter, FIELD_COMPONENT, ~(UINT64_C(1) << COMPONENT_MODEL));
    filter_set_period(filter, period);
    return filter;
}

bool behalf_compute(struct behalf *report, struct history *history, struct filter *whose,
                    const struct filter *filter, GError **error)
{
    struct inquiry inquiry = { report, whose, filter, filter_period(filter) };

    /* The event that names an action's principal may come after the period in which it began. */
    filter_set_period(whose, (struct period){ inquiry.period.since, INT64_MAX });
    const field_set wanted = VOLUME_FIELDS | FIELD_BIT(FIELD_RECIPIENT) | filter_fields(filter);
    if (!history_runs(history, whose, wanted, count_run, &inquiry, error))
        return false;

    g_autoptr(Filter) nobodys = evidence_filter(KIND_ACTION, inquiry.period);
    filter_add_absent(nobodys, FIELD_PRINCIPAL);
    return history_runs(history, nobodys, 0, count_unattributed, &inquiry, error);
}

void behalf_clear(struct behalf *report)
{
    for (size_t i = 0; i < EXAMPLES_MAX; i++) {
        arena_clear(&report->changes.items[i].memory);
        arena_clear(&report->denials.items[i].memory);
    }
}
