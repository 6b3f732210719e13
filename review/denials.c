#include "review/denials.h"

#include "base/table.h"
#include "event/redact.h"

enum {
    ENTRY_COST = 1024, /* the struct, its slot, and its share of the report */
    /* Only candidates may spend this much of the budget, so that noise cannot crowd them out. */
    CANDIDATE_RESERVE = DENIAL_BUDGET_BYTES / 4,
};

static void denial_free(gpointer data)
{
    struct denial *denial = data;
    g_free(denial->operation);
    g_free(denial->resource);
    g_free(denial->recipient);
    g_free(denial);
}

static void candidate_free(gpointer data)
{
    struct candidate *candidate = data;
    g_free(candidate->operation);
    g_hash_table_unref(candidate->resources.named);
    g_hash_table_unref(candidate->recipients.named);
    g_free(candidate);
}

void denials_init(struct denials *denials, const struct template *newest, size_t *budget)
{
    *denials = (struct denials){
        .newest = newest,
        .requests = text_table_new(g_free, denial_free),
        .candidates = text_table_new(g_free, candidate_free),
    };
    denials->budget = budget;
    for (int standing = 0; standing < STANDING_COUNT; standing++)
        denials->unlisted[standing] =
            (struct denial){ .standing = (enum standing)standing, .is_unlisted = true };
}

void denials_clear(struct denials *denials)
{
    g_hash_table_unref(denials->requests);
    g_hash_table_unref(denials->candidates);
}

static bool afford(struct denials *denials, const char *text, size_t reserve)
{
    const size_t cost = ENTRY_COST + 2 * strlen(text);
    if (*denials->budget < reserve + cost)
        return false;
    *denials->budget -= cost;
    return true;
}

static bool denied_for(const struct action *action, enum reason reason)
{
    for (size_t i = 0; i < action->event_count; i++)
        if (event_number(action->events[i], FIELD_REASON) == reason)
            return true;
    return false;
}

/* An event's ratchet version outranks any clock. */
static bool follows_ratchet(const struct action *action, int64_t ratchet_time)
{
    bool has_version = false;
    for (size_t i = 0; i < action->event_count; i++) {
        if (event_number(action->events[i], FIELD_RATCHET) > 0)
            return true;
        has_version |= event_has(action->events[i], FIELD_RATCHET);
    }
    return !has_version && event_time(&action->joined) >= ratchet_time;
}

/* Prefers an entry that has its resource owner's consent. A tunnel is not eligible merely because
 * its host is: a grant for it would reach more than the entry does. */
static const struct grant *find_eligible(const struct template *newest,
                                         const struct request *request)
{
    const struct grant *found = NULL;
    for (size_t i = 0; i < newest->eligible_count; i++) {
        const struct grant *entry = &newest->eligible[i];
        if (grant_covers_directly(entry, request) != MATCH_YES)
            continue;
        if (entry->supported_by)
            return entry;
        found = found ? found : entry;
    }
    return found;
}

static bool is_granted(const struct template *newest, const struct request *request)
{
    for (size_t i = 0; i < newest->grant_count; i++)
        if (grant_covers(&newest->grants[i], request) == MATCH_YES)
            return true;
    return false;
}

/* Whether a text, written into a grant, would mean itself and nothing more. */
static bool is_literal(const char *text)
{
    return text && !strchr(text, '*') && !text_has_marker(text);
}

static bool wants_grant(const struct denial *seen, const struct action *action)
{
    return seen->standing == STANDING_ELIGIBLE && !seen->is_granted &&
           is_literal(seen->operation) && !denied_for(action, REASON_APPROVAL) &&
           !denied_for(action, REASON_EXPIRED) && !denied_for(action, REASON_LIMIT);
}

static void note_target(struct denials *denials, struct targets *targets, const char *text,
                        const struct run_mark *run, uint64_t record)
{
    if (text && g_hash_table_contains(targets->named, text))
        return;
    if (is_literal(text) && g_hash_table_size(targets->named) < NAMED_TARGETS_MAX &&
        afford(denials, text, 0))
        g_hash_table_add(targets->named, g_strdup(text));
    else
        tally_add(&targets->unnamed, run, record);
}

static void note_day(struct candidate *candidate, int64_t time)
{
    const int64_t day = time / G_TIME_SPAN_DAY;
    for (size_t i = 0; i < candidate->day_count; i++)
        if (candidate->days[i] == day)
            return;
    if (candidate->day_count < WIDEN_MIN_DAYS)
        candidate->days[candidate->day_count++] = day;
}

/* NULL past the budget. */
static struct candidate *note_candidate(struct denials *denials, const struct denial *seen,
                                        const struct grant *eligible, const struct run_mark *run,
                                        uint64_t record)
{
    g_autofree char *key = g_strdup_printf("%s %d %td", seen->operation, seen->effect,
                                           eligible - denials->newest->eligible);
    struct candidate *candidate = g_hash_table_lookup(denials->candidates, key);
    if (!candidate) {
        if (!afford(denials, key, 0))
            return NULL;
        candidate = g_new0(struct candidate, 1);
        candidate->eligible = eligible;
        candidate->operation = g_strdup(seen->operation);
        candidate->effect = seen->effect;
        candidate->resources.named = text_table_new(g_free, NULL);
        candidate->recipients.named = text_table_new(g_free, NULL);
        g_hash_table_insert(denials->candidates, g_steal_pointer(&key), candidate);
    }
    tally_add(&candidate->runs, run, record);
    note_day(candidate, run->time);
    note_target(denials, &candidate->resources, seen->resource, run, record);
    note_target(denials, &candidate->recipients, seen->recipient, run, record);
    return candidate;
}

/* The entry for this request, or past the budget that for all the others of its standing. */
static struct denial *find_denial(struct denials *denials, const struct denial *seen)
{
    const char *operation = seen->operation ? seen->operation : "";
    const char *resource = seen->resource ? seen->resource : "";
    /* The lengths keep apart texts that hold the separator. */
    g_autofree char *key = g_strdup_printf("%s %s %s %d %zu %zu", operation, resource,
                                           seen->recipient ? seen->recipient : "", seen->effect,
                                           strlen(operation), strlen(resource));
    struct denial *denial = g_hash_table_lookup(denials->requests, key);
    if (denial)
        return denial;
    if (!afford(denials, key, CANDIDATE_RESERVE))
        return &denials->unlisted[seen->standing];
    denial = g_memdup2(seen, sizeof *seen);
    denial->operation = g_strdup(seen->operation);
    denial->resource = g_strdup(seen->resource);
    denial->recipient = g_strdup(seen->recipient);
    g_hash_table_insert(denials->requests, g_steal_pointer(&key), denial);
    return denial;
}

static char *without_query(const char *text, const struct location *location)
{
    return location->scheme.text ? g_strndup(text, strcspn(text, "?")) : g_strdup(text);
}

static enum standing standing_of(const struct action *action, int64_t ratchet_time, bool eligible)
{
    if (denied_for(action, REASON_RATCHET) || follows_ratchet(action, ratchet_time))
        return STANDING_RATCHET;
    if (denied_for(action, REASON_AUTHORITY))
        return STANDING_AUTHORITY;
    return eligible ? STANDING_ELIGIBLE : STANDING_OUTSIDE;
}

void denials_add(struct denials *denials, const struct run_mark *run, const struct action *action,
                 int64_t ratchet_time)
{
    const struct event *joined = &action->joined;
    const struct request request = request_of(joined);
    const struct grant *eligible = find_eligible(denials->newest, &request);
    g_autofree char *operation = g_strdup(request.operation.text);
    g_autofree char *resource =
        without_query(event_text(joined, FIELD_RESOURCE), &request.resource);
    g_autofree char *recipient =
        without_query(event_text(joined, FIELD_RECIPIENT), &request.recipient);
    const struct denial seen = {
        .operation = operation,
        .effect = request.effect,
        .resource = resource,
        .recipient = recipient,
        .standing = standing_of(action, ratchet_time, eligible != NULL),
        .is_granted = is_granted(denials->newest, &request),
    };
    struct denial *denial = find_denial(denials, &seen);
    denial->standing = MIN(denial->standing, seen.standing);
    denial->count++;
    tally_add(&denial->runs, run, event_index(joined));
    if (eligible && run->is_task && run->ending != ENDING_EXCLUDED && wants_grant(&seen, action))
        denial->candidate = note_candidate(denials, &seen, eligible, run, event_index(joined));
}

void denials_begin_run(struct denials *denials, const struct run_mark *mark, const struct run *run)
{
    if (run->record_count > 0)
        tally_add(&denials->runs, mark, event_index(run->records[0]));
}
