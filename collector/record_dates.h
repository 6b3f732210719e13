/* Remembers the time that was given to each record of a file that had none, in `follow/dates.db` of
 * the log's folder. Read again, such a record is the same event, even if its file has since grown,
 * or been copied or compressed.
 *
 * A record is known by a keyed hash of it and of the undated records before it in its file: its
 * chain. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct record_dates RecordDates;

/* Opens nothing until a time is needed. Without `may_write`, nothing is ever remembered. */
struct record_dates *record_dates_new(const char *log_folder, bool may_write);
void record_dates_free(struct record_dates *dates);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordDates, record_dates_free)

/* The time of the record that follows `*chain`, which is 0 at the start of a file and is advanced.
 * A new record gets `otherwise`. A file whose first record was dated before `earliest` is another
 * file that starts alike. */
int64_t record_dates_find(struct record_dates *dates, uint64_t *chain, struct bytes record,
                          int64_t earliest, int64_t otherwise);

/* Call it before the events are stored. It reports any failure since the last call, and lets other
 * processes have their turn. */
MUST_CHECK bool record_dates_commit(struct record_dates *dates, GError **error);
