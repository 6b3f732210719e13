/* Divides one source's events of one request into reports. Models reuse call ids and one call can
 * make many requests, so an outcome closes a report, and the next event begins another. */
#include "query/runs/action_internal.h"

#include "base/key_map.h"
#include "base/order.h"

#include <stdlib.h>

enum {
    LOOK_BACK = 64 /* how many recent reports an event is tried against */
};

/* A program that sends both spans and log records reports each call twice, so it counts as two
 * sources. An import reports it once more. */
static unsigned channel_of(const struct event *event)
{
    const unsigned channel = event_is_imported(event) ? 2 : !event_has(event, FIELD_UNTIL);
    return 3 * describer_rank(event_component(event)) + channel;
}

static uint64_t source_key(const struct event *event)
{
    return key_combine(text_key_of(event, FIELD_SOURCE), channel_of(event));
}

static int compare_sources(const struct event *left, const struct event *right)
{
    const int order = COMPARE(channel_of(left), channel_of(right));
    return order ? order
                 : g_strcmp0(event_text(left, FIELD_SOURCE), event_text(right, FIELD_SOURCE));
}

/* Where clock and counter cannot tell, a decision comes before an outcome. */
static int by_source_and_time(const void *left, const void *right)
{
    const struct event *a = *(const struct event *const *)left;
    const struct event *b = *(const struct event *const *)right;
    int order = compare_sources(a, b);
    order = order ? order : COMPARE(event_time(a), event_time(b));
    order = order ? order : COMPARE(event_number(a, FIELD_SEQ), event_number(b, FIELD_SEQ));
    order = order ? order : COMPARE(event_has(a, FIELD_OUTCOME), event_has(b, FIELD_OUTCOME));
    return order ? order : COMPARE(event_index(a), event_index(b));
}

int report_pointers_by_trace(const void *left, const void *right)
{
    const struct report *a = *(struct report *const *)left;
    const struct report *b = *(struct report *const *)right;
    return a->trace == b->trace ? by_source_and_time(&a->first, &b->first)
                                : COMPARE(a->trace, b->trace);
}

static struct request_facts facts_of(const struct event *event)
{
    return (struct request_facts){
        .operation = text_key_of(event, FIELD_OPERATION),
        .resource = text_key_of(event, FIELD_RESOURCE),
        .recipient = text_key_of(event, FIELD_RECIPIENT),
        .principal = text_key_of(event, FIELD_PRINCIPAL),
        .command = text_key_of(event, FIELD_COMMAND),
        .named_as = text_key(event_attr(event, NAMED_AS_ATTR)),
        .location = resource_key_of(event),
        .effect = (enum effect)event_number(event, FIELD_EFFECT),
        .is_declared = event_number(event, FIELD_EFFECT_SOURCE) == EFFECT_SOURCE_TOOLS,
    };
}

void facts_complete(struct request_facts *facts, const struct request_facts *more)
{
    facts->operation = facts->operation ? facts->operation : more->operation;
    facts->recipient = facts->recipient ? facts->recipient : more->recipient;
    facts->principal = facts->principal ? facts->principal : more->principal;
    facts->command = facts->command ? facts->command : more->command;
    if (!facts->resource) {
        facts->resource = more->resource;
        facts->named_as = more->named_as;
        facts->location = more->location;
    }
    if (!facts->effect) {
        facts->effect = more->effect;
        facts->is_declared = more->is_declared;
    }
}

static void add_event(struct report *report, const struct event *event,
                      const struct request_facts *facts, struct arena *arena)
{
    struct report_event *link = arena_new(arena, struct report_event, 1);
    *link = (struct report_event){ event, report->events };
    report->events = link;
    facts_complete(&report->facts, facts);
    report->trace = report->trace ? report->trace : text_key_of(event, FIELD_TRACE_ID);
    report->span = report->span ? report->span : text_key_of(event, FIELD_SPAN_ID);
    report->parent = report->parent ? report->parent : text_key_of(event, FIELD_PARENT_SPAN_ID);
    report->end = MAX(report->end, MAX(event_time(event), event_number(event, FIELD_UNTIL)));
    report->is_closed |= event_has(event, FIELD_OUTCOME);
    report->has_succeeded |=
        event_number(event, FIELD_OUTCOME) == OUTCOME_SUCCESS && !is_tool_span(event);
    report->is_span |= event_has(event, FIELD_UNTIL);
    report->is_request_span |= is_request_span(event);
    if (event_has(event, FIELD_DECISION)) {
        report->is_denied = event_is_denied(event);
        report->awaits_approval =
            report->is_denied && event_number(event, FIELD_REASON) == REASON_APPROVAL;
    }
    report->is_guessed |= facts->effect == EFFECT_CREATE && !facts->is_declared &&
                          g_strcmp0(event_text(event, FIELD_OPERATION), "POST") == 0;
}

static struct report *report_new(const struct event *event, struct arena *arena)
{
    struct report *report = arena_new(arena, struct report, 1);
    *report = (struct report){ .first = event,
                               .component = event_component(event),
                               .source = source_key(event),
                               .end = INT64_MIN };
    return report;
}

static bool are_alike(const struct request_facts *left, const struct request_facts *right)
{
    return !keys_differ(left->operation, right->operation) &&
           !keys_differ(left->resource, right->resource) &&
           !keys_differ(left->recipient, right->recipient) &&
           !keys_differ(left->command, right->command) && !keys_differ(left->effect, right->effect);
}

/* An event on its way to a report. */
struct arrival {
    const struct event *event;
    struct request_facts facts;
    uint64_t span, parent;
};

/* A different span continues a call only to give it its outcome, as after a wait for approval. */
static bool is_another_call(const struct report *report, const struct arrival *arrival)
{
    /* Each evaluation is a request of its own, but for the retry of one that awaits approval. */
    if (!report->awaits_approval && event_attr(arrival->event, AUTHZEN_ATTR))
        return true;
    if (!keys_differ(report->span, arrival->span))
        return false;
    return report->is_denied || report->is_request_span ||
           (report->is_span && (!event_has(arrival->event, FIELD_OUTCOME) ||
                                keys_differ(report->facts.principal, arrival->facts.principal)));
}

static bool is_open_to(const struct report *report, const struct arrival *arrival)
{
    return !report->is_closed && !is_another_call(report, arrival) &&
           are_alike(&report->facts, &arrival->facts);
}

/* Spans of one call that lie directly below one another are its two ends, or come from several
 * instrumentations. True if the report's line of spans has grown by this one. */
static bool extend_spans(struct report *report, const struct arrival *arrival)
{
    if (!arrival->span || !are_alike(&report->facts, &arrival->facts))
        return false;
    if (arrival->parent &&
        arrival->parent == (report->inner_span ? report->inner_span : report->span))
        report->inner_span = arrival->span;
    else if (arrival->span == report->parent)
        report->parent = arrival->parent;
    else
        return false;
    return true;
}

/* Whether the event only adds to the report, as a late byte count does: it names less than the
 * report, and has no decision or outcome. */
static bool is_addition_to(const struct report *report, const struct arrival *arrival)
{
    const struct request_facts *facts = &arrival->facts;
    return !keys_differ(report->span, arrival->span) && !event_has(arrival->event, FIELD_OUTCOME) &&
           !event_has(arrival->event, FIELD_DECISION) && are_alike(&report->facts, facts) &&
           (facts->operation != report->facts.operation ||
            facts->resource != report->facts.resource);
}

struct report_builder {
    struct arena *arena;
    GPtrArray *reports;
    guint first;          /* of this source's */
    unsigned shell_steps; /* those at which the source named a command, as step_bit()s */
    struct key_map named; /* the latest report of each name_key() */
    struct key_map seen;  /* the report of each event, by all that it says */
};

/* One program can both read and change a file. */
static uint64_t name_key(const struct request_facts *facts)
{
    const uint64_t part = facts->command ? facts->command + facts->effect : 0;
    return key_combine(facts->operation ^ part, key_combine(facts->resource, facts->recipient));
}

/* Whether the event tells of a call's decision, its outcome, both or neither. */
static unsigned step_bit(const struct event *event)
{
    return 1U << (event_has(event, FIELD_DECISION) + 2 * event_has(event, FIELD_OUTCOME));
}

/* A shell's event that names no program is a part that cannot be read if it says so, or stands
 * beside the line's other parts. Otherwise its source only left the call's arguments out. */
static bool is_unreadable_part(const struct report_builder *builder, const struct event *event)
{
    return event_number(event, FIELD_EFFECT) == EFFECT_EXECUTE &&
           !event_has(event, FIELD_RESOURCE) && !event_has(event, FIELD_COMMAND) &&
           ((builder->shell_steps & step_bit(event)) || event_attr(event, UNREADABLE_ATTR));
}

uint64_t compared_fields_key(uint64_t key, const struct event *event)
{
    FOR_EACH_FIELD(id, COMPARED_FIELDS & event->present)
        key = key_combine(key + id, field_is_number(id) ? (uint64_t)event_number(event, id)
                                                        : text_key_of(event, id));
    return key;
}

static struct report *find_report(const struct report_builder *builder,
                                  const struct arrival *arrival)
{
    struct report *named = key_map_get(&builder->named, name_key(&arrival->facts));
    if (named && is_open_to(named, arrival) && !keys_differ(named->span, arrival->span))
        return named;
    struct report *open = NULL;
    struct report *closed = NULL;
    const guint end = builder->reports->len;
    for (guint i = MAX(builder->first, end - MIN(end, LOOK_BACK)); i < end; i++) {
        struct report *report = builder->reports->pdata[i];
        if (extend_spans(report, arrival))
            return report;
        if (is_open_to(report, arrival) &&
            (!open || (arrival->span && arrival->span == report->span)))
            open = report;
        else if (is_addition_to(report, arrival))
            closed = report;
    }
    return open ? open : closed;
}

/* Takes an event that begins a report. */
static void mark_retried(const struct report_builder *builder, const struct arrival *arrival)
{
    struct report *last = key_map_get(&builder->named, name_key(&arrival->facts));
    if (last && last->is_denied && !last->is_closed && event_attr(arrival->event, AUTHZEN_ATTR))
        last->was_retried = true;
}

static void place_event(struct report_builder *builder, const struct event *event)
{
    struct arrival arrival = { event, facts_of(event), text_key_of(event, FIELD_SPAN_ID),
                               text_key_of(event, FIELD_PARENT_SPAN_ID) };
    if (is_unreadable_part(builder, event))
        arrival.facts.command = text_key("");
    void **duplicate =
        key_map_slot(&builder->seen, compared_fields_key(name_key(&arrival.facts), event));
    struct report *report = *duplicate ? *duplicate : find_report(builder, &arrival);
    if (!report) {
        mark_retried(builder, &arrival);
        report = report_new(event, builder->arena);
        g_ptr_array_add(builder->reports, report);
    }
    add_event(report, event, &arrival.facts, builder->arena);
    if (!*duplicate)
        *key_map_slot(&builder->named, name_key(&report->facts)) = report;
    *duplicate = report;
}

void reports_make(const struct event **events, size_t count, struct arena *arena,
                  GPtrArray *reports)
{
    qsort(events, count, sizeof(const struct event *), by_source_and_time);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && compare_sources(events[first], events[end]) == 0)
            end++;
        struct report_builder builder = { arena, reports, reports->len,
                                          .named = key_map_new(arena, end - first),
                                          .seen = key_map_new(arena, end - first) };
        for (size_t i = first; i < end; i++)
            builder.shell_steps |= event_has(events[i], FIELD_COMMAND) ? step_bit(events[i]) : 0;
        for (size_t i = first; i < end; i++)
            place_event(&builder, events[i]);
    }
}
