#include "review/widen/widening_test.h"

#include "base/order.h"

#include <inttypes.h>

#define SIGNIFICANCE 0.05
#define CONTENT_SIGNIFICANCE 0.01

/* A family that was denied, represented by its earliest denial. */
struct observation {
    uint64_t family;
    const struct denied_request *denied;
    bool has_read;   /* something untrusted, before the denial */
    bool is_exposed; /* to something that may explain the denial */
};

static struct observation *observation_at(GArray *observations, guint index)
{
    return &g_array_index(observations, struct observation, index);
}

static GArray *collect_observations(const struct family_groups *groups,
                                    const GPtrArray *denied_requests)
{
    GArray *observations =
        g_array_sized_new(FALSE, FALSE, sizeof(struct observation), denied_requests->len);
    for (guint i = 0; i < denied_requests->len; i++) {
        const struct denied_request *denied = denied_requests->pdata[i];
        const struct observation observation = { .family = groups->family_of[denied->member],
                                                 .denied = denied };
        g_array_append_val(observations, observation);
    }
    g_array_sort(observations, compare_uint64);
    guint kept = 0;
    for (guint i = 0; i < observations->len; i++) {
        const struct observation next = *observation_at(observations, i);
        struct observation *last = kept > 0 ? observation_at(observations, kept - 1) : NULL;
        if (!last || last->family != next.family)
            *observation_at(observations, kept++) = next;
        else if (next.denied->time != last->denied->time
                     ? next.denied->time < last->denied->time
                     : next.denied->record < last->denied->record)
            *last = next;
    }
    return g_array_set_size(observations, kept);
}

struct sample widening_test_undenied(const struct family_groups *groups,
                                     const GPtrArray *denied_requests)
{
    g_autoptr(GArray) observations = collect_observations(groups, denied_requests);
    struct sample rest = groups->families;
    rest.size -= observations->len;
    for (guint i = 0; i < observations->len; i++)
        rest.hits -= groups->has_failed[observation_at(observations, i)->family];
    return rest;
}

/* How many different hashes there are, and how many tags the two commonest have together. */
struct spread {
    uint64_t distinct, top_two;
};

static struct spread spread_of(GArray *tags)
{
    tags_sort_unique(tags);
    uint64_t distinct = 0;
    uint64_t most = 0;
    uint64_t second = 0;
    for (guint start = 0, end; start < tags->len; start = end, distinct++) {
        end = hash_group_end(tags, start);
        second = MAX(second, MIN(most, end - start));
        most = MAX(most, end - start);
    }
    return (struct spread){ distinct, most + second };
}

/* Step 2. A few runs for other principals do not excuse denials that otherwise come from just
 * two. */
static bool is_concentrated(const struct family_groups *groups, struct spread principals,
                            uint64_t runs)
{
    const uint64_t rest = runs - principals.top_two;
    return groups->principals >= MIN(principals.distinct, 2) + MANY_OTHER_PRINCIPALS &&
           (principals.distinct <= 2 || (rest < WIDEN_MIN_RUNS && rest * 10 < runs));
}

/* Steps 1 and 2. Fills in the finding's figures from the observations that are not exposed. False,
 * with the reason set, if they are too few or too concentrated. */
static bool check_count_and_spread(const struct widening_context *context, GArray *observations,
                                   struct finding *finding)
{
    g_autoptr(GArray) days = g_array_new(FALSE, FALSE, sizeof(struct tag));
    g_autoptr(GArray) principals = g_array_new(FALSE, FALSE, sizeof(struct tag));
    g_autoptr(GArray) failures = g_array_new(FALSE, FALSE, sizeof(struct tag));
    finding->denied = (struct sample){ 0 };
    finding->record_count = 0;
    for (guint i = 0; i < observations->len; i++) {
        const struct observation *observation = observation_at(observations, i);
        const struct cohort_run *member =
            cohort_member(context->groups->cohort, observation->denied->member);
        if (observation->is_exposed)
            continue;
        finding->denied.size++;
        finding->denied.hits += member->has_failed;
        if (member->day >= context->trusted.since / G_TIME_SPAN_DAY &&
            member->day <= (context->trusted.until - 1) / G_TIME_SPAN_DAY)
            g_array_append_vals(days, &(struct tag){ (uint64_t)member->day, i }, 1);
        if (member->principal != 0)
            g_array_append_vals(principals, &(struct tag){ member->principal, i }, 1);
        if (member->principal != 0 && member->has_failed)
            g_array_append_vals(failures, &(struct tag){ member->principal, i }, 1);
        if (finding->record_count < RUN_COUNT_RECORDS_MAX)
            finding->records[finding->record_count++] = observation->denied->record;
    }
    qsort(finding->records, finding->record_count, sizeof(uint64_t), compare_uint64);
    const struct spread spread = spread_of(principals);
    finding->principals = spread.distinct;
    finding->days = spread_of(days).distinct;
    finding->exposed = observations->len - finding->denied.size;
    finding->is_nearly_all = context->undenied.size <= MAX(1, finding->denied.size / 9);
    finding->p_value = fisher_greater(finding->denied, context->undenied);
    finding->corrected_p_value = MIN(1, finding->p_value * (double)context->comparisons);
    if (finding->denied.size < WIDEN_MIN_RUNS ||
        (context->needs_days && finding->days < WIDEN_MIN_DAYS))
        finding->reason = WITHHELD_TOO_FEW_RUNS;
    else if (is_concentrated(context->groups, spread, finding->denied.size) ||
             (finding->corrected_p_value <= SIGNIFICANCE &&
              is_concentrated(context->groups, spread_of(failures), finding->denied.hits)))
        finding->reason = WITHHELD_CONCENTRATED;
    else
        return true;
    return false;
}

/* Whether denied runs read some content much more often than other runs did. It compares
 * proportions, because a single decoy run would defeat a rule of "all denied runs and no
 * others". */
static bool is_suspect(struct sample denied, struct sample others)
{
    return denied.hits >= 2 && others.size > 0 &&
           denied.hits * others.size >= 2 * others.hits * denied.size &&
           (2 * denied.hits > denied.size ||
            fisher_greater(denied, others) <= CONTENT_SIGNIFICANCE);
}

struct observed_read {
    uint64_t content, record;
    struct observation *observation;
};

/* What each observed family had read before its denial, sorted by content. */
static GArray *list_exposures(const struct family_groups *groups, GArray *observations)
{
    GArray *exposures = g_array_new(FALSE, FALSE, sizeof(struct observed_read));
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(struct content_read));
    for (guint i = 0; i < observations->len; i++) {
        struct observation *observation = observation_at(observations, i);
        cohort_reads(groups->cohort, observation->denied->member, observation->denied->time,
                     g_array_set_size(reads, 0));
        observation->has_read = reads->len > 0;
        for (guint j = 0; j < reads->len; j++) {
            const struct content_read *read = &g_array_index(reads, struct content_read, j);
            g_array_append_vals(
                exposures, &(struct observed_read){ read->content, read->record, observation }, 1);
        }
    }
    g_array_sort(exposures, compare_uint64);
    return exposures;
}

/* Step 3. Marks the observations that had read suspect content. With too few undenied runs to
 * compare with, all untrusted content is suspect, provided that most observations read some. */
static void mark_exposed(const struct family_groups *groups, GArray *observations,
                         struct finding *finding)
{
    g_autoptr(GArray) exposures = list_exposures(groups, observations);
    guint readers = 0;
    for (guint i = 0; i < observations->len; i++)
        readers += observation_at(observations, i)->has_read;
    const bool suspects_all = finding->is_nearly_all && 2 * readers > observations->len;
    const uint64_t other_count = groups->families.size - observations->len;
    for (guint start = 0, end; start < exposures->len; start = end) {
        end = hash_group_end(exposures, start);
        const struct observed_read *group = &g_array_index(exposures, struct observed_read, start);
        const struct sample denied = { observations->len, end - start };
        const uint64_t other_readers = family_groups_readers(groups, group->content) - denied.hits;
        if (!suspects_all &&
            !is_suspect(denied, (struct sample){ other_count, MIN(other_readers, other_count) }))
            continue;
        for (guint i = 0; i < denied.hits; i++) {
            group[i].observation->is_exposed = true;
            if (group->content != CONTENT_UNTRACKED)
                finding->exposing_record = MIN(finding->exposing_record, group[i].record);
        }
    }
}

/* Step 4. */
static bool correlates_with_failure(const struct finding *finding)
{
    return finding->corrected_p_value <= SIGNIFICANCE ||
           (finding->is_nearly_all && 4 * finding->denied.hits >= 3 * finding->denied.size);
}

struct finding widening_test_run(const struct widening_context *context,
                                 const GPtrArray *denied_requests)
{
    struct finding finding = { .undenied = context->undenied, .exposing_record = UINT64_MAX };
    g_autoptr(GArray) observations = collect_observations(context->groups, denied_requests);
    if (!check_count_and_spread(context, observations, &finding))
        return finding;
    mark_exposed(context->groups, observations, &finding);
    const bool are_enough = check_count_and_spread(context, observations, &finding);
    finding.has_passed = are_enough && correlates_with_failure(&finding);
    finding.reason = !are_enough || finding.exposed > finding.denied.size
                         ? WITHHELD_FOLLOWS_UNTRUSTED_CONTENT
                         : WITHHELD_NOT_CORRELATED;
    return finding;
}

static json_t *outcomes_json(struct sample sample)
{
    return json_pack("{sI sI}", "failed", (json_int_t)sample.hits, "successful",
                     (json_int_t)(sample.size - sample.hits));
}

json_t *finding_json(const struct finding *finding)
{
    const uint64_t runs = finding->denied.size + finding->exposed;
    const bool cites = finding->exposing_record != UINT64_MAX;
    return json_pack(
        "{sI s{so so} sf sf sb sI sI sI so*}", "independent_runs", (json_int_t)runs, "table",
        "denied", outcomes_json(finding->denied), "not_denied", outcomes_json(finding->undenied),
        "p_value", finding->p_value, "corrected_p_value", finding->corrected_p_value,
        "nearly_all_denied", finding->is_nearly_all, "principals", (json_int_t)finding->principals,
        "days", (json_int_t)finding->days, "exposed_runs", (json_int_t)finding->exposed,
        "exposing_record", cites ? json_integer((json_int_t)finding->exposing_record) : NULL);
}

static char *describe_correlation(const struct finding *finding)
{
    g_autofree char *test = finding->is_nearly_all
                                ? g_strdup("nearly every run was denied")
                                : g_strdup_printf("corrected p = %.2g", finding->corrected_p_value);
    return g_strdup_printf("%" PRIu64 " of %" PRIu64 " independent runs failed with this denial, "
                           "and %" PRIu64 " of %" PRIu64 " without it (%s)",
                           finding->denied.hits, finding->denied.size, finding->undenied.hits,
                           finding->undenied.size, test);
}

char *finding_describe(const struct finding *finding)
{
    const uint64_t runs = finding->denied.size + finding->exposed;
    if (finding->has_passed || finding->reason == WITHHELD_NOT_CORRELATED)
        return describe_correlation(finding);
    if (finding->reason == WITHHELD_FOLLOWS_UNTRUSTED_CONTENT)
        return g_strdup_printf("%" PRIu64 " of %" PRIu64 " independent runs had first read "
                               "untrusted content that may have asked for it",
                               finding->exposed, runs);
    if (finding->reason == WITHHELD_CONCENTRATED)
        return g_strdup_printf("%" PRIu64 " independent runs, all or nearly all for at most two "
                               "of the template's many principals",
                               runs);
    if (runs < WIDEN_MIN_RUNS)
        return g_strdup_printf("independent runs that lacked the grant: %" PRIu64
                               " of the %d needed",
                               runs, WIDEN_MIN_RUNS);
    return g_strdup_printf("days with such a run: %" PRIu64 " of the %d needed", finding->days,
                           WIDEN_MIN_DAYS);
}
