#include "retention/clock_check.h"

#include "base/hash_table.h"
#include "event/timestamp.h"
#include "policy/task_state.h"
#include "store/db/folder.h"

#include <unistd.h>

enum {
    /* Either number of events vouches for a jump: so many at once, or on so many occasions. */
    VOUCHING_EVENTS = 5,
    VOUCHING_OCCASIONS = 3,
    LATE_EVENTS = 20, /* so many show how far ahead the clock can be */
};

static const GTimeSpan smallest_step = G_TIME_SPAN_MINUTE;
static const GTimeSpan tolerance_min = 10 * G_TIME_SPAN_MINUTE, tolerance_max = 3 * G_TIME_SPAN_DAY;

/* 2001-01-01. A clock that has lost its setting starts again in 1970, 1980 or 2000. */
static const int64_t earliest_receipt = INT64_C(978307200) * G_TIME_SPAN_SECOND;

#define DOUBT_FILE "clock-in-doubt"

struct clock_reading clock_read(const char *log_folder)
{
    const int64_t now = g_get_real_time();
    return (struct clock_reading){ now, now, now - g_get_monotonic_time(),
                                   folder_has(log_folder, DOUBT_FILE) };
}

bool clock_read_again(struct clock_reading *reading)
{
    const int64_t now = g_get_real_time();
    const int64_t offset = now - g_get_monotonic_time();
    const bool stepped = ABS(offset - reading->offset) > smallest_step;
    *reading = (struct clock_reading){ now, stepped ? now : reading->steady_since, offset,
                                       stepped || reading->suspect };
    return stepped;
}

bool clock_note_doubt(const char *log_folder, bool is_doubted, GError **error)
{
    g_autofree char *path = g_build_filename(log_folder, DOUBT_FILE, NULL);
    if (is_doubted == folder_has(log_folder, DOUBT_FILE))
        return true;
    return is_doubted ? file_replace(path, "", 0, error)
                      : unlink(path) == 0 || fail_errno(error, "cannot delete %s", path);
}

struct votes {
    uint64_t agreeing;
    uint64_t dissenting;  /* late, from a source of which no event agrees */
    uint64_t independent; /* of the agreeing: those that another program dated */
    uint64_t occasions;
};

struct source_votes {
    bool agrees;
    uint64_t dissenting;
};

struct jump {
    struct clock_jump period;
    struct votes votes; /* of the events from here to the next jump */
    int64_t last_occasion;
    uint64_t late;       /* events that were received long after their `time` */
    GTimeSpan least_lag; /* of those; the clock was no further ahead than that */
    GTimeSpan longest;   /* of this jump and all later ones */
};

/* Records from `first` to `end` were received while the clock was behind. */
struct lapse {
    uint64_t first, end;
    int64_t next_received, next_time; /* of the record at `end`; else both are now */
};

struct clock_check {
    struct cutoff cutoff;
    GTimeSpan tolerance; /* a longer silence is a jump; INT64_MAX if no age is asked for */
    int64_t reached;     /* the latest receipt of an event so far, or INT64_MIN */
    GArray *jumps, *lapses;
    GHashTable *sources; /* since the last jump, to struct source_votes */
    int64_t sure_before;
    struct clock_jump doubted;
};

static struct jump *last_jump(const struct clock_check *check)
{
    const guint count = check->jumps->len;
    return count > 0 ? &g_array_index(check->jumps, struct jump, count - 1) : NULL;
}

static GTimeSpan length_of(struct clock_jump jump)
{
    return jump.to - jump.from;
}

static void advance_to(struct clock_check *check, int64_t time)
{
    const struct clock_reading *clock = &check->cutoff.clock;
    const struct clock_jump unwatched = { check->reached, MIN(time, clock->steady_since) };
    if (check->reached != INT64_MIN && length_of(unwatched) > check->tolerance) {
        const struct jump jump = { .period = unwatched, .least_lag = INT64_MAX };
        g_array_append_val(check->jumps, jump);
        g_hash_table_remove_all(check->sources);
    }
    check->reached = MAX(check->reached, time);
}

static struct source_votes *votes_of_source(struct clock_check *check, const struct event *event)
{
    const char *name = event_has(event, FIELD_SOURCE) ? event_text(event, FIELD_SOURCE) : "";
    struct source_votes *votes = g_hash_table_lookup(check->sources, name);
    if (!votes) {
        votes = g_new0(struct source_votes, 1);
        g_hash_table_insert(check->sources, g_strdup(name), votes);
    }
    return votes;
}

/* Most often on this machine, and so by the very clock that is in question. */
static bool is_dated_by_aalog(const struct event *event)
{
    return event_may_be_of_our_harness(event) || event_kind(event) == KIND_GAP ||
           event_attr(event, UNDATED_ATTR);
}

static void count_vote(struct clock_check *check, struct jump *jump, const struct event *event)
{
    const GTimeSpan tolerance = check->tolerance;
    const int64_t received = event_number(event, FIELD_RECEIVED);
    const GTimeSpan lag = received - event_time(event);
    /* An event from before the jump says nothing about it. */
    if (lag < -tolerance || event_time(event) < jump->period.from - tolerance)
        return;
    struct source_votes *source = votes_of_source(check, event);
    if (lag > tolerance) {
        jump->late++;
        jump->least_lag = MIN(jump->least_lag, lag);
        source->dissenting += !source->agrees;
        jump->votes.dissenting += !source->agrees;
        return;
    }
    jump->votes.dissenting -= source->dissenting;
    *source = (struct source_votes){ .agrees = true };
    jump->votes.agreeing++;
    jump->votes.independent += !is_dated_by_aalog(event);
    if (jump->votes.occasions == 0 || received - jump->last_occasion >= tolerance / 2) {
        jump->votes.occasions++;
        jump->last_occasion = received;
    }
}

/* Returns whether the record was received while the clock was behind. */
static bool note_lapse(struct clock_check *check, const struct event *record)
{
    const uint64_t index = event_index(record);
    const int64_t received = event_number(record, FIELD_RECEIVED);
    const int64_t now = check->cutoff.clock.now - 1; /* so that `--before now` takes them */
    GArray *lapses = check->lapses;
    struct lapse *last =
        lapses->len > 0 ? &g_array_index(lapses, struct lapse, lapses->len - 1) : NULL;
    const bool is_open = last && last->end == UINT64_MAX;
    const bool is_behind = received < earliest_receipt || received + smallest_step < check->reached;
    if (is_behind && !is_open)
        g_array_append_vals(lapses, &(struct lapse){ index, UINT64_MAX, now, now }, 1);
    else if (!is_behind && is_open)
        *last = (struct lapse){ last->first, index, received, event_time(record) };
    return is_behind;
}

static enum visit note_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct clock_check *check = context;
    const int64_t received = event_number(record, FIELD_RECEIVED);
    /* The clock has come back from there. Such a record is kept, and proves nothing. */
    if (received > check->cutoff.clock.now)
        return VISIT_NEXT;
    if (note_lapse(check, record)) {
        if (last_jump(check))
            last_jump(check)->votes = (struct votes){ 0 };
        g_hash_table_remove_all(check->sources);
        return VISIT_NEXT;
    }
    const bool is_event = !kind_is_log(event_kind(record));
    if (is_event || check->reached == INT64_MIN)
        advance_to(check, received);
    if (is_event && last_jump(check))
        count_vote(check, last_jump(check), record);
    return VISIT_NEXT;
}

static bool add_votes(struct votes *all, const struct votes *more, bool clock_is_suspect)
{
    all->agreeing += more->agreeing;
    all->dissenting += more->dissenting;
    all->independent += more->independent;
    all->occasions += more->occasions;
    return all->agreeing > all->dissenting &&
           (all->occasions >= VOUCHING_OCCASIONS ||
            (all->independent >= VOUCHING_EVENTS && !clock_is_suspect));
}

/* From the present backwards. Where the clock is shown right, the earlier jumps were idle times. */
static void weigh_jumps(struct clock_check *check)
{
    struct votes votes = { 0 };
    GTimeSpan doubt_left = INT64_MAX; /* how far ahead the clock can have been by then */
    GTimeSpan longest = 0;
    for (guint i = check->jumps->len; i-- > 0;) {
        struct jump *jump = &g_array_index(check->jumps, struct jump, i);
        const GTimeSpan length = length_of(jump->period);
        jump->longest = longest = MAX(longest, length);
        if (jump->late >= LATE_EVENTS)
            doubt_left = MIN(doubt_left, jump->least_lag);
        if (add_votes(&votes, &jump->votes, check->cutoff.clock.suspect))
            doubt_left = 0;
        if (doubt_left == 0 || jump->period.to <= check->sure_before)
            continue;
        const GTimeSpan doubted = MIN(length, doubt_left);
        check->sure_before -= doubted;
        doubt_left -= doubted;
        if (length > length_of(check->doubted))
            check->doubted = jump->period;
    }
}

struct clock_check *clock_check_new(struct record_source *source, const struct cutoff *cutoff,
                                    GError **error)
{
    const GTimeSpan age = cutoff->is_age ? cutoff->clock.now - cutoff->before : 0;
    g_autoptr(ClockCheck) check = g_new(struct clock_check, 1);
    *check = (struct clock_check){
        .cutoff = *cutoff,
        .tolerance = age > 0 ? CLAMP(age / 10, tolerance_min, tolerance_max) : INT64_MAX,
        .reached = INT64_MIN,
        .jumps = g_array_new(false, false, sizeof(struct jump)),
        .lapses = g_array_new(false, false, sizeof(struct lapse)),
        .sources = string_map_new(g_free, g_free),
        .sure_before = cutoff->before,
    };
    g_auto(Selection) all;
    selection_init(&all);
    all.fields = CLOCK_CHECK_FIELDS | FIELD_BIT(FIELD_KIND);
    if (age > 0)
        all.fields |= FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_COMPONENT) | FIELD_BIT(FIELD_ID) |
                      FIELD_BIT(FIELD_ATTRS);
    if (!source->scan(source, &all, note_record, check, error))
        return NULL;
    advance_to(check, cutoff->clock.now);
    weigh_jumps(check);
    return g_steal_pointer(&check);
}

void clock_check_free(struct clock_check *check)
{
    if (!check)
        return;
    g_array_unref(check->jumps);
    g_array_unref(check->lapses);
    g_hash_table_unref(check->sources);
    g_free(check);
}

int64_t clock_check_sure_before(const struct clock_check *check)
{
    return check->sure_before;
}

struct clock_jump clock_check_doubted(const struct clock_check *check)
{
    return check->doubted;
}

static int compare_with_lapse(const void *key, const void *element)
{
    const uint64_t index = *(const uint64_t *)key;
    const struct lapse *lapse = element;
    return index < lapse->first ? -1 : index >= lapse->end;
}

static GTimeSpan longest_jump_after(const struct clock_check *check, int64_t time)
{
    guint low = 0;
    for (guint high = check->jumps->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (g_array_index(check->jumps, struct jump, middle).period.to <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low < check->jumps->len ? g_array_index(check->jumps, struct jump, low).longest : 0;
}

/* A `time` after the receipt says that the clock was behind, and a later jump may have put it
 * right. Without such a jump, a date in the future gains a sender nothing. */
static int64_t receipt_by_sender(const struct clock_check *check, int64_t received, int64_t time)
{
    return time - received > check->tolerance
               ? MIN(time, received + longest_jump_after(check, received))
               : received;
}

int64_t clock_check_latest_receipt(const struct clock_check *check, const struct event *record)
{
    const uint64_t index = event_index(record);
    const int64_t received = event_number(record, FIELD_RECEIVED);
    /* A date is compared with each record's own receipt, unless the record itself belies that. */
    if (!check->cutoff.is_age && received >= earliest_receipt &&
        event_time(record) - received <= smallest_step)
        return received;
    const int64_t latest = receipt_by_sender(check, received, event_time(record));
    const struct lapse *lapse = check->lapses->len == 0
                                    ? NULL
                                    : bsearch(&index, check->lapses->data, check->lapses->len,
                                              sizeof(struct lapse), compare_with_lapse);
    const int64_t over =
        lapse ? receipt_by_sender(check, lapse->next_received, lapse->next_time) : INT64_MIN;
    return MAX(latest, over);
}

struct clock_check *clock_check_for_age(struct record_source *source,
                                        const struct clock_reading *clock, GTimeSpan age,
                                        GError **error)
{
    return clock_check_new(source, &(struct cutoff){ clock->now - age, true, *clock }, error);
}

bool clock_check_may_be_young(const struct clock_check *check, const struct event *record)
{
    return check && clock_check_latest_receipt(check, record) >= check->sure_before;
}

char *clock_jump_describe(struct clock_jump jump)
{
    char from[TIMESTAMP_SIZE];
    char to[TIMESTAMP_SIZE];
    return g_strdup_printf(
        "the clock may be ahead: the log received no event from %.19sZ to %.19sZ, "
        "and too few since then confirm the time",
        timestamp_format(jump.from, from), timestamp_format(jump.to, to));
}
