/* Pairs each source's reports, one to one, with the actions that earlier sources reported. The
 * surest ties are tried first; within a tie, reports and actions pair off in order of time. */
#include "query/runs/action_internal.h"

#include "base/order.h"

#include <stdlib.h>

enum {
    SOURCES_MAX = 64,    /* of one request or trace; what further ones report stands alone */
    CANDIDATES_MAX = 64, /* actions that one report is tried against */
    CLOCK_SKEW = 2 * G_TIME_SPAN_SECOND,
};

enum tie {
    TIE_SPAN,      /* both name the same span */
    TIE_RESULT,    /* as the next, and neither or both were carried out */
    TIE_REQUEST,   /* as the next, and both name the same resource */
    TIE_PARENT,    /* the action's span is the report's parent */
    TIE_OPERATION, /* operation and resource */
    TIE_EFFECT,    /* effect and resource */
    TIE_RESOURCE,
    TIE_HOST, /* for a tunnel, which names no more */
    TIE_ORDER,
};

struct pairing {
    const enum tie *ties;
    size_t tie_count;
    bool by_trace;
    struct arena *arena;
};

struct entry {
    uint64_t key;
    struct report *report;
    bool is_action;
};

/* 0 where the tie cannot hold. */
static uint64_t tie_key(enum tie tie, const struct report *report, bool is_action)
{
    const struct request_facts *facts = &report->facts;
    const uint64_t place = facts->location.place;
    const uint64_t lowest_span = report->inner_span ? report->inner_span : report->span;
    const uint64_t parent = is_action ? lowest_span : report->parent;
    const bool was_done = is_action ? report->has_succeeded : !report->is_denied;
    switch (tie) {
    case TIE_SPAN:
        return report->span;
    case TIE_RESULT:
        return parent && place ? key_combine(parent, place + was_done) : 0;
    case TIE_REQUEST:
        return parent && place ? key_combine(parent, place) : 0;
    case TIE_PARENT:
        return parent;
    case TIE_OPERATION:
        return place ? key_combine(facts->resource, facts->operation) : 0;
    case TIE_EFFECT:
        return place ? key_combine(place, facts->effect) : 0;
    case TIE_RESOURCE:
        return place;
    case TIE_HOST:
        return is_action || facts->effect == EFFECT_CONNECT ? facts->location.host : 0;
    default:
        return 1;
    }
}

/* Whether the action already shows what the report says was changed. */
static bool shows_effect(const struct request_facts *action, const struct report *report)
{
    const enum effect effect = report->facts.effect;
    if (!effect_is_change(effect) || !action->effect || action->effect == effect)
        return true;
    if (keys_differ(action->location.place, report->facts.location.place))
        return false;
    return (report->is_guessed && action->is_declared) ||
           (effect_is_change(action->effect) &&
            (effect == EFFECT_WRITE || action->effect == EFFECT_WRITE));
}

static bool has_source(const struct report *action, uint64_t source)
{
    while (action && action->source != source)
        action = action->next_reporter;
    return action != NULL;
}

/* Two sources of one layer use the same words, so theirs must agree. */
static bool contradicts_its_layer(const struct report *action, const struct report *report)
{
    for (const struct report *other = action; other; other = other->next_reporter)
        if (other->component == report->component &&
            (keys_differ(other->facts.principal, report->facts.principal) ||
             keys_differ(other->facts.operation, report->facts.operation) ||
             keys_differ(other->facts.resource, report->facts.resource)))
            return true;
    return false;
}

static bool is_timely(const struct report *action, const struct report *report)
{
    return report->end >= event_time(action->first) - CLOCK_SKEW &&
           event_time(report->first) <= action->end + CLOCK_SKEW;
}

/* An agent can send a span's header with any request. So a line for another path joins only an
 * event that may name a resource loosely, and a denial only what it can have stopped. */
static bool is_same_request(const struct report *action, const struct report *report)
{
    const bool is_elsewhere =
        report->facts.effect != EFFECT_CONNECT &&
        keys_differ(action->facts.location.place, report->facts.location.place);
    if (is_elsewhere)
        return !action->is_span && !report->is_denied;
    return !(report->is_denied && action->has_succeeded && !action->facts.resource);
}

/* Models reuse call ids, so that alone does not make two spans the same call. */
static bool is_same_call(const struct report *action, const struct report *report)
{
    return !action->is_span || !report->is_span || action->trace == report->trace ||
           is_timely(action, report);
}

/* Whether the joined action would still show all that the report says. */
static bool may_join(const struct pairing *pairing, enum tie tie, const struct report *action,
                     const struct report *report)
{
    const struct request_facts *facts = &action->facts;
    const bool is_traced = pairing->by_trace || action->is_span || report->is_span;
    if (keys_differ(facts->location.host, report->facts.location.host) ||
        keys_differ(facts->recipient, report->facts.recipient) ||
        (is_traced && keys_differ(facts->principal, report->facts.principal)) ||
        !shows_effect(facts, report) || has_source(action, report->source) ||
        contradicts_its_layer(action, report))
        return false;
    if (!pairing->by_trace)
        return is_same_call(action, report);
    return is_same_request(action, report) && (tie <= TIE_PARENT || is_timely(action, report));
}

static void join(struct report *action, struct report *report)
{
    report->action = action;
    report->next_reporter = action->next_reporter;
    action->next_reporter = report;
    facts_complete(&action->facts, &report->facts);
    action->trace = action->trace ? action->trace : report->trace;
    action->span = action->span ? action->span : report->span;
}

static uint64_t distance(const struct entry *left, const struct entry *right)
{
    const int64_t span = event_time(left->report->first) - event_time(right->report->first);
    return (uint64_t)ABS(span);
}

/* The entries of one key, each sort in order of time. */
struct bucket {
    const struct entry *action, *actions_end;
    const struct entry *report, *reports_end;
};

/* Order is safe from wrong clocks, so nearness in time decides only where one side saw more. */
static void pair_next(const struct pairing *pairing, enum tie tie, struct bucket *bucket)
{
    const struct entry *report = bucket->report;
    const ptrdiff_t reports_left = bucket->reports_end - report;
    while (bucket->action < bucket->actions_end &&
           (has_source(bucket->action->report, report->report->source) ||
            (bucket->actions_end - bucket->action > reports_left &&
             distance(bucket->action + 1, report) < distance(bucket->action, report))))
        bucket->action++;
    const ptrdiff_t actions_left = bucket->actions_end - bucket->action;
    for (ptrdiff_t i = 0; i < MIN(actions_left, CANDIDATES_MAX); i++) {
        const struct entry *action = bucket->action + i;
        if (!may_join(pairing, tie, action->report, report->report))
            continue;
        const bool next_is_nearer = reports_left > actions_left &&
                                    distance(action, report + 1) < distance(action, report) &&
                                    may_join(pairing, tie, action->report, report[1].report);
        if (!next_is_nearer)
            join(action->report, report->report);
        return;
    }
}

static int by_key(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    int order = COMPARE(a->key, b->key);
    order = order ? order : COMPARE(b->is_action, a->is_action);
    return order ? order : records_compare_by_time(a->report->first, b->report->first);
}

static void pair_entries(const struct pairing *pairing, enum tie tie, struct entry *entries,
                         size_t count)
{
    qsort(entries, count, sizeof *entries, by_key);
    for (const struct entry *at = entries; at < entries + count;) {
        const uint64_t key = at->key;
        struct bucket bucket = { .action = at };
        while (at < entries + count && at->key == key && at->is_action)
            at++;
        bucket.actions_end = bucket.report = at;
        while (at < entries + count && at->key == key)
            at++;
        for (bucket.reports_end = at; bucket.report < at; bucket.report++)
            pair_next(pairing, tie, &bucket);
    }
}

/* The reports from `first` to `end` are one source's, and `count` are there in all. */
struct turn {
    struct report *const *reports;
    size_t first, end, count;
};

static bool is_free(const struct pairing *pairing, const struct report *report)
{
    return !report->action && !report->next_reporter &&
           (!pairing->by_trace || report->may_join_by_trace);
}

/* By trace, a report that has no request may also join a later layer's action that has one. */
static bool is_target(const struct pairing *pairing, struct turn turn, size_t position)
{
    const struct report *action = turn.reports[position];
    return !action->action && !has_source(action, turn.reports[turn.first]->source) &&
           (position < turn.first || (pairing->by_trace && !action->may_join_by_trace));
}

static void pair_source(const struct pairing *pairing, struct turn turn, struct entry *entries)
{
    for (const enum tie *tie = pairing->ties; tie < pairing->ties + pairing->tie_count; tie++) {
        size_t count = 0;
        for (size_t i = turn.first; i < turn.end; i++) {
            const uint64_t key = tie_key(*tie, turn.reports[i], false);
            if (key && is_free(pairing, turn.reports[i]))
                entries[count++] = (struct entry){ key, turn.reports[i], false };
        }
        if (count == 0)
            continue;
        for (size_t i = 0; i < turn.count; i++) {
            const uint64_t key = tie_key(*tie, turn.reports[i], true);
            if (key && is_target(pairing, turn, i))
                entries[count++] = (struct entry){ key, turn.reports[i], true };
        }
        pair_entries(pairing, *tie, entries, count);
    }
}

static void pair_sources(const struct pairing *pairing, struct report *const *reports, size_t count)
{
    if (count < 2 || reports[0]->source == reports[count - 1]->source)
        return;
    struct entry *entries = arena_new(pairing->arena, struct entry, count);
    struct turn turn = { reports, .count = count };
    for (unsigned sources = 0; turn.end < count && sources < SOURCES_MAX; sources++) {
        turn.first = turn.end;
        while (turn.end < count && reports[turn.end]->source == reports[turn.first]->source)
            turn.end++;
        if (turn.first > 0 || pairing->by_trace)
            pair_source(pairing, turn, entries);
    }
}

void reports_pair_by_request(struct report *const *reports, size_t count, struct arena *arena)
{
    static const enum tie ties[] = { TIE_SPAN,   TIE_PARENT,   TIE_OPERATION,
                                     TIE_EFFECT, TIE_RESOURCE, TIE_ORDER };
    pair_sources(&(struct pairing){ ties, G_N_ELEMENTS(ties), false, arena }, reports, count);
}

void reports_pair_by_trace(struct report *const *reports, size_t count, struct arena *arena)
{
    static const enum tie ties[] = { TIE_RESULT, TIE_REQUEST,  TIE_PARENT,
                                     TIE_EFFECT, TIE_RESOURCE, TIE_HOST };
    pair_sources(&(struct pairing){ ties, G_N_ELEMENTS(ties), true, arena }, reports, count);
}
