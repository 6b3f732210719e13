/* How far the clock can be believed, when it decides that a record is old.
 *
 * A jump is a long time in which no event was received. The log may have been idle, or the clock
 * may have stepped ahead, so a jump adds nothing to any record's age until later events vouch for
 * it, by a `time` that agrees with their receipt. No `log.` record vouches.
 *
 * A record that was received while the clock was behind counts from when the clock was right again.
 */
#pragma once

#include "query/record_source.h"

/* The present, and what this process has seen of the clock. */
struct clock_reading {
    int64_t now;
    int64_t steady_since; /* from then on, the clock kept pace with the monotonic one */
    int64_t offset;       /* between the two */
    bool suspect;         /* it was seen to step, or was doubted: only time can clear it */
};

struct clock_reading clock_read(const char *log_folder);

/* Brings a reading up to date, and returns whether the clock has stepped since. */
bool clock_read_again(struct clock_reading *reading);

/* Notes in the log's folder whether retention doubts the clock, so that a restart, or a prune by
 * hand, still finds it suspect. */
MUST_CHECK bool clock_note_doubt(const char *log_folder, bool is_doubted, GError **error);

/* A time that a user or a policy gave. */
struct cutoff {
    int64_t before;
    bool is_age; /* it was worked out from the clock */
    struct clock_reading clock;
};

struct clock_jump {
    int64_t from, to;
};

typedef struct clock_check ClockCheck;

/* Reads the times of the whole log. */
MUST_CHECK struct clock_check *clock_check_new(struct record_source *source,
                                               const struct cutoff *cutoff, GError **error);
void clock_check_free(struct clock_check *check);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ClockCheck, clock_check_free)

/* The cutoff, moved back by the jumps that nothing vouches for. */
int64_t clock_check_sure_before(const struct clock_check *check);

/* The longest of those jumps. */
struct clock_jump clock_check_doubted(const struct clock_check *check);

#define CLOCK_CHECK_FIELDS (FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_RECEIVED))

/* The latest time at which a record can really have been received. */
int64_t clock_check_latest_receipt(const struct clock_check *check, const struct event *record);

/* A check for records of at least this age. */
MUST_CHECK struct clock_check *clock_check_for_age(struct record_source *source,
                                                   const struct clock_reading *clock, GTimeSpan age,
                                                   GError **error);

/* Whether the record may have been received at the cutoff or later. False for a NULL check. */
bool clock_check_may_be_young(const struct clock_check *check, const struct event *record);

/* Says what is doubted, for a message. The caller frees it. */
char *clock_jump_describe(struct clock_jump jump);
