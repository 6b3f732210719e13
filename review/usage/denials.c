#include "review/usage/denials.h"

#include "base/hash_table.h"
#include "event/redact/redact.h"
#include "review/patterns/command_uses.h"
#include "review/patterns/task_paths.h"
#include "review/usage/operation_uses.h"

enum {
    ENTRY_COST = 1024, /* the struct, its slot, and its share of the report */
    LISTED_BYTES_MAX = 24 << 20,
    /* How much of the budget the listed denials and the reads must leave free. It is for the runs
     * and their denied requests, which noise must not crowd out. */
    LISTING_RESERVE = DENIAL_BUDGET_BYTES / 2,
    READ_RESERVE = DENIAL_BUDGET_BYTES / 3,
    /* Limits on how much one run can influence a review. */
    RUN_DENIED_REQUESTS_MAX = 256,
    RUN_NEW_ENTRIES_MAX = 64,
    NAMES_MAX = 512, /* on one side of a candidate */
};

static void denial_free(gpointer data)
{
    struct denial *denial = data;
    g_free(denial->operation);
    g_free(denial->resource);
    g_free(denial->recipient);
    g_free(denial->command);
    g_free(denial->rule);
    askers_clear(&denial->askers);
    g_free(denial);
}

static void candidate_free(gpointer data)
{
    struct candidate *candidate = data;
    g_free(candidate->operation);
    g_array_unref(candidate->denied_requests);
    for (int side = 0; side < SIDE_COUNT; side++)
        g_hash_table_unref(candidate->names[side]);
    g_free(candidate);
}

void denials_init(struct denials *denials, const struct template *newest, struct grant_index *index,
                  size_t *budget)
{
    *denials = (struct denials){
        .newest = newest,
        .index = index,
        .requests = string_map_new(g_free, denial_free),
        .candidates = string_map_new(g_free, candidate_free),
        .current.requested = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
    };
    denials->budget = budget;
    cohort_init(&denials->cohort);
    for (int category = 0; category < DENIAL_CATEGORY_COUNT; category++)
        denials->unlisted[category] =
            (struct denial){ .category = (enum denial_category)category, .is_unlisted = true };
}

void denials_clear(struct denials *denials)
{
    g_hash_table_unref(denials->requests);
    g_hash_table_unref(denials->candidates);
    g_array_unref(denials->current.requested);
    cohort_clear(&denials->cohort);
}

static size_t cost_of(const char *text)
{
    return ENTRY_COST + 2 * strlen(text);
}

static bool charge_budget(struct denials *denials, size_t cost, size_t reserve)
{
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

/* An event's ratchet version takes precedence over its timestamp. */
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

static bool is_granted(const struct denials *denials, const struct request *request)
{
    if (request->part == PART_BUILTINS ||
        (request->part == PART_TARGET && !denials->newest->confines_shell))
        return true;
    const GArray *found = grant_index_find(denials->index, request);
    for (guint i = 0; i < found->len; i++)
        if (grant_covers(&denials->newest->grants[g_array_index(found, uint32_t, i)], request) ==
            MATCH_YES)
            return true;
    return false;
}

static bool is_of_commands(const struct denial *denial)
{
    return denial->command && denial->resource && !strchr(denial->resource, '/');
}

const char *denial_target(const struct denial *denial)
{
    return is_of_commands(denial) ? denial->command : denial->resource;
}

static bool wants_grant(const struct denial *seen, const struct action *action)
{
    return seen->category == DENIAL_ELIGIBLE && !seen->is_granted && !action->is_imported &&
           seen->operation && operation_of(&action->joined) &&
           !denied_for(action, REASON_APPROVAL) && !denied_for(action, REASON_EXPIRED) &&
           !denied_for(action, REASON_LIMIT);
}

static bool charge_new_entry(struct denials *denials, const char *text)
{
    return denials->current.new_entries++ < RUN_NEW_ENTRIES_MAX &&
           charge_budget(denials, cost_of(text), 0);
}

static gboolean forget_if_seen_once(gpointer text, gpointer recurs, gpointer denials)
{
    if (!recurs)
        *((struct denials *)denials)->budget += cost_of(text);
    return !recurs;
}

/* Only a target that recurs can be listed in a grant, so the others are evicted when the set is
 * full. */
static void note_name(struct denials *denials, GHashTable *names, const char *text)
{
    if (g_hash_table_contains(names, text)) {
        g_hash_table_insert(names, g_strdup(text), names);
        return;
    }
    if (g_hash_table_size(names) == NAMES_MAX)
        g_hash_table_foreach_remove(names, forget_if_seen_once, denials);
    if (g_hash_table_size(names) < NAMES_MAX && charge_new_entry(denials, text))
        g_hash_table_insert(names, g_strdup(text), NULL);
}

/* False for a retry, and once the run has reached RUN_DENIED_REQUESTS_MAX. */
static bool is_new_denied_request(struct denials *denials, const struct candidate *candidate,
                                  const struct denied_request *denied)
{
    const uint64_t parts[] = { (uintptr_t)candidate, denied->targets[SIDE_RESOURCE],
                               denied->targets[SIDE_RECIPIENT] };
    const uint64_t hash = secret_hash(parts, sizeof parts);
    GArray *requested = denials->current.requested;
    for (guint i = 0; i < requested->len; i++)
        if (g_array_index(requested, uint64_t, i) == hash)
            return false;
    if (requested->len == RUN_DENIED_REQUESTS_MAX)
        return false;
    g_array_append_val(requested, hash);
    return true;
}

/* A grant with `commands` covers nothing that counts as unreadable. */
static bool can_list(const struct candidate *candidate, enum side side, const char *text,
                     const struct event *record)
{
    if (side == SIDE_RECIPIENT)
        return name_is_literal(side, text);
    const struct request request = request_of(record, NULL);
    return !grant_takes_as_unreadable(candidate->eligible, &request) &&
           (candidate->is_of_commands ? command_is_literal(text) : name_is_literal(side, text));
}

static void note_denied_request(struct denials *denials, struct candidate *candidate,
                                const struct denial *seen, const struct event *record)
{
    const char *const texts[SIDE_COUNT] = { denial_target(seen), seen->recipient };
    struct denied_request denied = { .time = event_time(record),
                                     .record = event_index(record),
                                     .member = denials->cohort.members->len - 1 };
    for (enum side side = 0; side < SIDE_COUNT; side++)
        denied.targets[side] =
            can_list(candidate, side, texts[side], record) ? name_hash(texts[side]) : 0;
    if (!is_new_denied_request(denials, candidate, &denied))
        return;
    if (!charge_budget(denials, sizeof denied, 0)) {
        *denials->budget = 0; /* or later runs would join the cohort and seem never denied */
        return;
    }
    g_array_append_val(candidate->denied_requests, denied);
    for (int side = 0; side < SIDE_COUNT; side++)
        if (denied.targets[side] != 0)
            note_name(denials, candidate->names[side], texts[side]);
}

/* NULL past the budget. */
static struct candidate *note_candidate(struct denials *denials, const struct denial *seen,
                                        const struct grant *eligible, const struct run_mark *run,
                                        const struct event *record)
{
    g_autofree char *key =
        g_strdup_printf("%s %d %td %d", seen->operation, seen->effect,
                        eligible - denials->newest->eligible, is_of_commands(seen));
    struct candidate *candidate = g_hash_table_lookup(denials->candidates, key);
    if (!candidate) {
        if (!charge_new_entry(denials, key))
            return NULL;
        candidate = g_new0(struct candidate, 1);
        candidate->eligible = eligible;
        candidate->operation = g_strdup(seen->operation);
        candidate->effect = seen->effect;
        candidate->is_of_commands = is_of_commands(seen);
        candidate->denied_requests = g_array_new(FALSE, FALSE, sizeof(struct denied_request));
        for (int side = 0; side < SIDE_COUNT; side++)
            candidate->names[side] = string_map_new(g_free, NULL);
        g_hash_table_insert(denials->candidates, g_steal_pointer(&key), candidate);
    }
    run_count_add(&candidate->runs, run, event_index(record));
    note_denied_request(denials, candidate, seen, record);
    return candidate;
}

/* The entry for this request or, beyond the budget, the catch-all entry for its category. */
static struct denial *find_denial(struct denials *denials, const struct denial *seen)
{
    const char *operation = seen->operation ? seen->operation : "";
    const char *resource = seen->resource ? seen->resource : "";
    const char *command = seen->command ? seen->command : "";
    /* The lengths keep apart strings that hold the separator. */
    g_autofree char *key =
        g_strdup_printf("%s %s %s%s %d %zu %zu %zu", operation, resource, command,
                        seen->recipient ? seen->recipient : "", seen->effect, strlen(operation),
                        strlen(resource), strlen(command));
    struct denial *denial = g_hash_table_lookup(denials->requests, key);
    if (denial)
        return denial;
    if (denials->listed_bytes >= LISTED_BYTES_MAX ||
        !charge_budget(denials, cost_of(key), LISTING_RESERVE))
        return &denials->unlisted[seen->category];
    denials->listed_bytes += cost_of(key);
    denial = g_memdup2(seen, sizeof *seen);
    denial->operation = g_strdup(seen->operation);
    denial->resource = g_strdup(seen->resource);
    denial->recipient = g_strdup(seen->recipient);
    denial->command = g_strdup(seen->command);
    g_hash_table_insert(denials->requests, g_steal_pointer(&key), denial);
    return denial;
}

static char *without_query(const char *text, const struct location *location)
{
    return location->scheme.text ? g_strndup(text, strcspn(text, "?")) : g_strdup(text);
}

/* A file keeps the variable of the pattern that makes it eligible, so that several people's
 * requests for it count together. The caller frees the result. */
static char *resource_of(const struct request *request, const struct grant *eligible)
{
    unsigned variables = 0;
    for (size_t i = 0; eligible && i < eligible->resources.count; i++)
        if (pattern_admits(&eligible->resources.patterns[i], request) == MATCH_YES)
            variables |= VARIABLE_BIT(eligible->resources.patterns[i].variable);
    g_autofree char *resource =
        without_query(location_text(&request->resource), &request->resource);
    return portable_name(resource, request->folders, variables);
}

static enum denial_category category_of(struct denial_cause cause, int64_t ratchet_time,
                                        bool eligible)
{
    const struct action *action = cause.action;
    if (cause.rule)
        return DENIAL_FORBIDDEN;
    if (denied_for(action, REASON_RATCHET) || follows_ratchet(action, ratchet_time))
        return DENIAL_RATCHET;
    if (denied_for(action, REASON_AUTHORITY))
        return DENIAL_AUTHORITY;
    return eligible ? DENIAL_ELIGIBLE : DENIAL_NOT_ELIGIBLE;
}

static void note_limit(const struct denials *denials, struct denial *denial,
                       const struct event *joined)
{
    const char *rule = event_text(joined, FIELD_RULE);
    const struct grant *grant = rule ? template_grant(denials->newest, rule) : NULL;
    denial->limit_count++;
    if (grant && grant_has_budget(grant))
        denial->spent = grant;
}

static void describe_denial(struct denials *denials, struct denial *denial,
                            struct denial_cause cause)
{
    if (denial->is_unlisted)
        return;
    if (!denial->rule)
        denial->rule = g_strdup(cause.rule);
    if (denied_for(cause.action, REASON_LIMIT))
        note_limit(denials, denial, &cause.action->joined);
    if (denials->listed_bytes < LISTED_BYTES_MAX)
        denials->listed_bytes +=
            askers_add(&denial->askers, event_text(&cause.action->joined, FIELD_PRINCIPAL));
    else
        denial->askers.has_others = true;
}

void denials_add(struct denials *denials, const struct run_mark *run, struct denial_cause cause,
                 const struct task_folders *folders, int64_t ratchet_time)
{
    const struct action *action = cause.action;
    const struct event *joined = &action->joined;
    const struct request request = request_of(joined, folders);
    const struct grant *eligible = find_eligible(denials->newest, &request);
    g_autofree char *operation = g_strdup(request.operation.text);
    g_autofree char *resource = resource_of(&request, eligible);
    g_autofree char *command = request.part == PART_PROGRAM ? g_strdup(request.command) : NULL;
    g_autofree char *recipient =
        without_query(event_text(joined, FIELD_RECIPIENT), &request.recipient);
    const struct denial seen = {
        .operation = operation,
        .effect = request.effect,
        .resource = resource,
        .recipient = recipient,
        .command = command,
        .category = category_of(cause, ratchet_time, eligible != NULL),
        .is_granted = is_granted(denials, &request),
    };
    struct denial *denial = find_denial(denials, &seen);
    denial->category = MIN(denial->category, seen.category);
    denial->count++;
    describe_denial(denials, denial, cause);
    run_count_add(&denial->runs, run, event_index(joined));
    if (seen.category == DENIAL_RATCHET) {
        denial->ratchet_count++;
        run_count_add(&denial->ratchet_runs, run, event_index(joined));
    }
    if (!eligible || run->serial != denials->current.serial || !wants_grant(&seen, action))
        return;
    const struct candidate *candidate = note_candidate(denials, &seen, eligible, run, joined);
    if (candidate && !denial->is_unlisted)
        denial->candidate = candidate;
}

void denials_begin_run(struct denials *denials, const struct run_mark *mark, const struct run *run,
                       const struct family_exposure *exposure)
{
    if (denials->newest->eligible_count == 0 ||
        !cohort_add(&denials->cohort, mark, run, exposure, denials->budget, READ_RESERVE))
        return;
    denials->current.serial = mark->serial;
    denials->current.new_entries = 0;
    g_array_set_size(denials->current.requested, 0);
}
