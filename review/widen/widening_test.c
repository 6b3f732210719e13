#include "review/widen/widening_test.h"

#include "base/order.h"

#include <inttypes.h>

#define SIGNIFICANCE 0.05
#define SOURCE_SIGNIFICANCE 0.01

/* A family that was denied, as its earliest denial shows it. */
struct witness {
    uint64_t family;
    const struct ask *ask;
    bool has_read;   /* something untrusted, before the denial */
    bool is_exposed; /* to something that may explain the denial */
};

static struct witness *witness_at(GArray *witnesses, guint index)
{
    return &g_array_index(witnesses, struct witness, index);
}

static GArray *call_witnesses(const struct census *census, const GPtrArray *asks)
{
    GArray *witnesses = g_array_sized_new(FALSE, FALSE, sizeof(struct witness), asks->len);
    for (guint i = 0; i < asks->len; i++) {
        const struct ask *ask = asks->pdata[i];
        const struct witness witness = { .family = census->family_of[ask->member], .ask = ask };
        g_array_append_val(witnesses, witness);
    }
    g_array_sort(witnesses, compare_uint64);
    guint kept = 0;
    for (guint i = 0; i < witnesses->len; i++) {
        const struct witness next = *witness_at(witnesses, i);
        struct witness *last = kept > 0 ? witness_at(witnesses, kept - 1) : NULL;
        if (!last || last->family != next.family)
            *witness_at(witnesses, kept++) = next;
        else if (next.ask->time != last->ask->time ? next.ask->time < last->ask->time
                                                   : next.ask->record < last->ask->record)
            *last = next;
    }
    return g_array_set_size(witnesses, kept);
}

struct sample trial_undenied(const struct census *census, const GPtrArray *asks)
{
    g_autoptr(GArray) witnesses = call_witnesses(census, asks);
    struct sample rest = census->families;
    rest.size -= witnesses->len;
    for (guint i = 0; i < witnesses->len; i++)
        rest.hits -= census->has_failed[witness_at(witnesses, i)->family];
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

/* A stray run of a third principal does not make a campaign of two any less theirs. */
static bool is_concentrated(const struct census *census, struct spread principals, uint64_t runs)
{
    const uint64_t rest = runs - principals.top_two;
    return census->principals >= MIN(principals.distinct, 2) + MANY_OTHER_PRINCIPALS &&
           (principals.distinct <= 2 || (rest < WIDEN_MIN_RUNS && rest * 10 < runs));
}

/* Counts the witnesses that are not exposed. False, with the reason, if they are too few or too
 * much alike. */
static bool count_witnesses(const struct court *court, GArray *witnesses, struct finding *finding)
{
    g_autoptr(GArray) days = g_array_new(FALSE, FALSE, sizeof(struct tag));
    g_autoptr(GArray) principals = g_array_new(FALSE, FALSE, sizeof(struct tag));
    g_autoptr(GArray) failures = g_array_new(FALSE, FALSE, sizeof(struct tag));
    finding->denied = (struct sample){ 0 };
    finding->record_count = 0;
    for (guint i = 0; i < witnesses->len; i++) {
        const struct witness *witness = witness_at(witnesses, i);
        const struct cohort_run *member =
            cohort_member(court->census->cohort, witness->ask->member);
        if (witness->is_exposed)
            continue;
        finding->denied.size++;
        finding->denied.hits += member->has_failed;
        g_array_append_vals(days, &(struct tag){ (uint64_t)member->day, i }, 1);
        if (member->principal != 0)
            g_array_append_vals(principals, &(struct tag){ member->principal, i }, 1);
        if (member->principal != 0 && member->has_failed)
            g_array_append_vals(failures, &(struct tag){ member->principal, i }, 1);
        if (finding->record_count < TALLY_RECORDS_MAX)
            finding->records[finding->record_count++] = witness->ask->record;
    }
    qsort(finding->records, finding->record_count, sizeof(uint64_t), compare_uint64);
    const struct spread spread = spread_of(principals);
    finding->principals = spread.distinct;
    finding->days = spread_of(days).distinct;
    finding->exposed = witnesses->len - finding->denied.size;
    finding->is_nearly_all = court->undenied.size <= MAX(1, finding->denied.size / 9);
    finding->p_value = fisher_greater(finding->denied, court->undenied);
    finding->corrected_p_value = MIN(1, finding->p_value * (double)court->comparisons);
    if (finding->denied.size < WIDEN_MIN_RUNS ||
        (court->needs_days && finding->days < WIDEN_MIN_DAYS))
        finding->reason = WITHHELD_TOO_FEW_RUNS;
    else if (is_concentrated(court->census, spread, finding->denied.size) ||
             (finding->corrected_p_value <= SIGNIFICANCE &&
              is_concentrated(court->census, spread_of(failures), finding->denied.hits)))
        finding->reason = WITHHELD_CONCENTRATED;
    else
        return true;
    return false;
}

/* Whether a source sets denied runs apart from the others. It takes shares and not "all" and
 * "none", which one decoy run would upset. */
static bool is_suspect(struct sample denied, struct sample others)
{
    return denied.hits >= 2 && others.size > 0 &&
           denied.hits * others.size >= 2 * others.hits * denied.size &&
           (2 * denied.hits > denied.size || fisher_greater(denied, others) <= SOURCE_SIGNIFICANCE);
}

struct exposure {
    uint64_t source, record;
    struct witness *witness;
};

/* What each witness had read before its denial, sorted by source. */
static GArray *list_exposures(const struct census *census, GArray *witnesses)
{
    GArray *exposures = g_array_new(FALSE, FALSE, sizeof(struct exposure));
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(struct source_read));
    for (guint i = 0; i < witnesses->len; i++) {
        struct witness *witness = witness_at(witnesses, i);
        cohort_readings(census->cohort, witness->ask->member, witness->ask->time,
                        g_array_set_size(readings, 0));
        witness->has_read = readings->len > 0;
        for (guint j = 0; j < readings->len; j++) {
            const struct source_read *reading = &g_array_index(readings, struct source_read, j);
            g_array_append_vals(exposures,
                                &(struct exposure){ reading->source, reading->record, witness }, 1);
        }
    }
    g_array_sort(exposures, compare_uint64);
    return exposures;
}

/* With no runs to compare with, any untrusted content is suspect, once most witnesses read some. */
static void set_exposed_aside(const struct census *census, GArray *witnesses,
                              struct finding *finding)
{
    g_autoptr(GArray) exposures = list_exposures(census, witnesses);
    guint readers = 0;
    for (guint i = 0; i < witnesses->len; i++)
        readers += witness_at(witnesses, i)->has_read;
    const bool suspects_all = finding->is_nearly_all && 2 * readers > witnesses->len;
    const uint64_t other_count = census->families.size - witnesses->len;
    for (guint start = 0, end; start < exposures->len; start = end) {
        end = hash_group_end(exposures, start);
        const struct exposure *group = &g_array_index(exposures, struct exposure, start);
        const struct sample denied = { witnesses->len, end - start };
        const uint64_t other_readers = census_readers(census, group->source) - denied.hits;
        if (!suspects_all &&
            !is_suspect(denied, (struct sample){ other_count, MIN(other_readers, other_count) }))
            continue;
        for (guint i = 0; i < denied.hits; i++) {
            group[i].witness->is_exposed = true;
            if (group->source != SOURCE_UNTRACKED)
                finding->exposing_record = MIN(finding->exposing_record, group[i].record);
        }
    }
}

static bool goes_with_failure(const struct finding *finding)
{
    return finding->corrected_p_value <= SIGNIFICANCE ||
           (finding->is_nearly_all && 4 * finding->denied.hits >= 3 * finding->denied.size);
}

struct finding trial_hold(const struct court *court, const GPtrArray *asks)
{
    struct finding finding = { .undenied = court->undenied, .exposing_record = UINT64_MAX };
    g_autoptr(GArray) witnesses = call_witnesses(court->census, asks);
    if (!count_witnesses(court, witnesses, &finding))
        return finding;
    set_exposed_aside(court->census, witnesses, &finding);
    const bool are_enough = count_witnesses(court, witnesses, &finding);
    finding.is_need = are_enough && goes_with_failure(&finding);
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
    if (finding->is_need || finding->reason == WITHHELD_NOT_CORRELATED)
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
