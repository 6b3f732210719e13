/* Pairs each source's reports, one to one, with the actions that earlier sources reported. The most
 * reliable rules are tried first; under one rule, reports and actions pair off in order of time. */
#include "query/runs/action_internal.h"

#include "base/order.h"

#include <stdlib.h>

enum {
    SOURCES_MAX = 64,    /* of one request or trace; what further ones report stands alone */
    CANDIDATES_MAX = 64, /* actions that one report is tried against */
    CLOCK_SKEW = 2 * G_TIME_SPAN_SECOND,
};

enum pairing_rule {
    PAIR_BY_SPAN,      /* both name the same span */
    PAIR_BY_RESULT,    /* as the next, and neither or both were carried out */
    PAIR_BY_REQUEST,   /* as the next, and both name the same resource */
    PAIR_BY_PARENT,    /* the action's span is the report's parent */
    PAIR_BY_COMMAND,   /* the same program or target of a shell line */
    PAIR_BY_OPERATION, /* operation and resource */
    PAIR_BY_EFFECT,    /* effect and resource */
    PAIR_BY_RESOURCE,
    PAIR_BY_HOST, /* for a tunnel, which names no more */
    PAIR_BY_ORDER,
};

struct pairing {
    const enum pairing_rule *rules;
    size_t rule_count;
    bool by_trace;
    struct arena *arena;
};

struct entry {
    uint64_t key;
    struct report *report;
    bool is_action;
};

/* Only a harness follows links, so other sources know a file by the name that the call gave. */
static uint64_t name_given(const struct request_facts *facts)
{
    return facts->named_as ? facts->named_as : facts->resource;
}

static bool resources_differ(const struct request_facts *left, const struct request_facts *right)
{
    return keys_differ(left->resource, right->resource) && name_given(left) != name_given(right);
}

/* A report and an action can pair under a rule if their keys are equal. 0 if the rule cannot
 * apply. */
static uint64_t pairing_key(enum pairing_rule rule, const struct report *report, bool is_action)
{
    const struct request_facts *facts = &report->facts;
    const uint64_t host_and_path = facts->location.host_and_path;
    const uint64_t lowest_span = report->inner_span ? report->inner_span : report->span;
    const uint64_t parent = is_action ? lowest_span : report->parent;
    const bool was_done = is_action ? report->has_succeeded : !report->is_denied;
    switch (rule) {
    case PAIR_BY_SPAN:
        return report->span;
    case PAIR_BY_RESULT:
        return parent && host_and_path ? key_combine(parent, host_and_path + was_done) : 0;
    case PAIR_BY_REQUEST:
        return parent && host_and_path ? key_combine(parent, host_and_path) : 0;
    case PAIR_BY_PARENT:
        return parent;
    case PAIR_BY_COMMAND:
        return facts->command ? key_combine(facts->command + facts->effect, name_given(facts)) : 0;
    case PAIR_BY_OPERATION:
        return host_and_path ? key_combine(facts->resource, facts->operation) : 0;
    case PAIR_BY_EFFECT:
        return host_and_path ? key_combine(host_and_path, facts->effect) : 0;
    case PAIR_BY_RESOURCE:
        return host_and_path;
    case PAIR_BY_HOST:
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
    if (keys_differ(action->location.host_and_path, report->facts.location.host_and_path))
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

/* Two event sources of one layer name things in the same way, so their values must agree. */
static bool contradicts_its_layer(const struct report *action, const struct report *report)
{
    for (const struct report *other = action; other; other = other->next_reporter)
        if (other->component == report->component &&
            (keys_differ(other->facts.principal, report->facts.principal) ||
             keys_differ(other->facts.operation, report->facts.operation) ||
             resources_differ(&other->facts, &report->facts)))
            return true;
    return false;
}

/* Whether a report may be of this program or target, and not of another in the same shell call. */
static bool fits_part(const struct request_facts *part, const struct request_facts *other)
{
    if (!part->command)
        return true;
    if (other->command &&
        (part->command != other->command || keys_differ(part->effect, other->effect)))
        return false;
    return !other->resource || (part->resource && !resources_differ(part, other)) ||
           (part->location.host && part->location.host == other->location.host);
}

static bool is_timely(const struct report *action, const struct report *report)
{
    return report->end >= event_time(action->first) - CLOCK_SKEW &&
           event_time(report->first) <= action->end + CLOCK_SKEW;
}

/* An agent can send a span's trace header with any request. So a report of another path joins only
 * an action that is not a span, whose resource may be imprecise, and only if it is not a denial.
 * Nor does a denial join an action that succeeded and names no resource. */
static bool is_same_request(const struct report *action, const struct report *report)
{
    const bool is_elsewhere =
        report->facts.effect != EFFECT_CONNECT &&
        keys_differ(action->facts.location.host_and_path, report->facts.location.host_and_path);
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

/* What another layer let through is the retry, not the evaluation that was denied before it. */
static bool is_of_retry(const struct report *denial, const struct report *other)
{
    return denial->was_retried && !other->is_denied;
}

/* Whether the joined action would still show all that the report says. */
static bool may_join(const struct pairing *pairing, enum pairing_rule rule,
                     const struct report *action, const struct report *report)
{
    const struct request_facts *facts = &action->facts;
    const bool is_traced = pairing->by_trace || action->is_span || report->is_span;
    if (keys_differ(facts->location.host, report->facts.location.host) ||
        keys_differ(facts->recipient, report->facts.recipient) ||
        (is_traced && keys_differ(facts->principal, report->facts.principal)) ||
        !fits_part(facts, &report->facts) || !fits_part(&report->facts, facts) ||
        !shows_effect(facts, report) || has_source(action, report->source) ||
        contradicts_its_layer(action, report) || is_of_retry(action, report) ||
        is_of_retry(report, action))
        return false;
    if (!pairing->by_trace)
        return is_same_call(action, report);
    return is_same_request(action, report) && (rule <= PAIR_BY_PARENT || is_timely(action, report));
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
    const int64_t difference = event_time(left->report->first) - event_time(right->report->first);
    return (uint64_t)ABS(difference);
}

/* The actions and the reports that have one key, each in order of time. */
struct pairing_bucket {
    const struct entry *action, *actions_end;
    const struct entry *report, *reports_end;
};

/* However near in time, a denied evaluation does not take an allowed call from an allowed one. */
static bool is_worse_match(const struct report *action, const struct report *report,
                           const struct report *next)
{
    return !action->is_denied && !report->is_denied && next->is_denied &&
           event_attr(next->first, AUTHZEN_ATTR);
}

/* Pairs by order, which wrong clocks do not affect. Nearness in time decides only where one side
 * has more entries than the other. */
static void pair_next(const struct pairing *pairing, enum pairing_rule rule,
                      struct pairing_bucket *bucket)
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
        if (!may_join(pairing, rule, action->report, report->report))
            continue;
        const bool next_is_nearer =
            reports_left > actions_left &&
            distance(action, report + 1) < distance(action, report) &&
            !is_worse_match(action->report, report->report, report[1].report) &&
            may_join(pairing, rule, action->report, report[1].report);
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

static void pair_entries(const struct pairing *pairing, enum pairing_rule rule,
                         struct entry *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, by_key);
    for (const struct entry *at = entries; at < entries + count;) {
        const uint64_t key = at->key;
        struct pairing_bucket bucket = { .action = at };
        while (at < entries + count && at->key == key && at->is_action)
            at++;
        bucket.actions_end = bucket.report = at;
        while (at < entries + count && at->key == key)
            at++;
        for (bucket.reports_end = at; bucket.report < at; bucket.report++)
            pair_next(pairing, rule, &bucket);
    }
}

/* The reports from `first` to `end` are one source's, out of `count` in all. */
struct source_slice {
    struct report *const *reports;
    size_t first, end, count;
};

static bool is_free(const struct pairing *pairing, const struct report *report)
{
    return !report->action && !report->next_reporter &&
           (!pairing->by_trace || report->may_join_by_trace);
}

/* By trace, a report that has no request may also join a later layer's action that has one. */
static bool is_target(const struct pairing *pairing, struct source_slice slice, size_t position)
{
    const struct report *action = slice.reports[position];
    return !action->action && !has_source(action, slice.reports[slice.first]->source) &&
           (position < slice.first || (pairing->by_trace && !action->may_join_by_trace));
}

static void pair_source(const struct pairing *pairing, struct source_slice slice,
                        struct entry *entries)
{
    for (const enum pairing_rule *rule = pairing->rules;
         rule < pairing->rules + pairing->rule_count; rule++) {
        size_t count = 0;
        for (size_t i = slice.first; i < slice.end; i++) {
            const uint64_t key = pairing_key(*rule, slice.reports[i], false);
            if (key && is_free(pairing, slice.reports[i]))
                entries[count++] = (struct entry){ key, slice.reports[i], false };
        }
        if (count == 0)
            continue;
        for (size_t i = 0; i < slice.count; i++) {
            const uint64_t key = pairing_key(*rule, slice.reports[i], true);
            if (key && is_target(pairing, slice, i))
                entries[count++] = (struct entry){ key, slice.reports[i], true };
        }
        pair_entries(pairing, *rule, entries, count);
    }
}

static void pair_sources(const struct pairing *pairing, struct report *const *reports, size_t count)
{
    if (count < 2 || reports[0]->source == reports[count - 1]->source)
        return;
    struct entry *entries = arena_new(pairing->arena, struct entry, count);
    struct source_slice slice = { reports, .count = count };
    for (unsigned sources = 0; slice.end < count && sources < SOURCES_MAX; sources++) {
        slice.first = slice.end;
        while (slice.end < count && reports[slice.end]->source == reports[slice.first]->source)
            slice.end++;
        if (slice.first > 0 || pairing->by_trace)
            pair_source(pairing, slice, entries);
    }
}

void reports_pair_by_request(struct report *const *reports, size_t count, struct arena *arena)
{
    static const enum pairing_rule rules[] = { PAIR_BY_SPAN,      PAIR_BY_PARENT, PAIR_BY_COMMAND,
                                               PAIR_BY_OPERATION, PAIR_BY_EFFECT, PAIR_BY_RESOURCE,
                                               PAIR_BY_ORDER };
    pair_sources(&(struct pairing){ rules, G_N_ELEMENTS(rules), false, arena }, reports, count);
}

void reports_pair_by_trace(struct report *const *reports, size_t count, struct arena *arena)
{
    static const enum pairing_rule rules[] = { PAIR_BY_RESULT, PAIR_BY_REQUEST,  PAIR_BY_PARENT,
                                               PAIR_BY_EFFECT, PAIR_BY_RESOURCE, PAIR_BY_HOST };
    pair_sources(&(struct pairing){ rules, G_N_ELEMENTS(rules), true, arena }, reports, count);
}
