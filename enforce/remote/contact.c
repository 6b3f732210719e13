#include "enforce/remote/contact.h"

#include "enforce/remote/state_folder.h"

#include <time.h>

/* Short enough that a collector which is back is obeyed within five seconds. */
static const GTimeSpan rest = 3 * G_TIME_SPAN_SECOND;

/* A clock that goes back by more than this was set, not corrected. */
static const GTimeSpan correction_max = G_TIME_SPAN_MINUTE;

/* Answers that follow each other more closely are not all written down. */
static const GTimeSpan precision = 100 * G_TIME_SPAN_MILLISECOND;

/* Nobody can set this clock, and it runs during sleep. It restarts with the machine, and then shows
 * less time than has passed. */
static int64_t time_since_boot(void)
{
    struct timespec now = { 0 };
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * G_TIME_SPAN_SECOND + now.tv_nsec / 1000;
}

struct contact contact_read(const char *folder)
{
    g_autoptr(json_t) file = state_file_read(folder, CONTACT_FILE);
    json_int_t silence = 0, away_since = 0, timed_out = 0, written = 0, uptime = 0;
    if (json_unpack(file, "{sI sI sI sI sI}", "silence", &silence, "away_since", &away_since,
                    "timed_out", &timed_out, "written", &written, "uptime", &uptime) != 0 ||
        (silence | away_since | timed_out | written | uptime) < 0)
        return (struct contact){ .silence = G_MAXINT64 };
    const GTimeSpan by_clock = g_get_real_time() - written;
    const GTimeSpan by_uptime = time_since_boot() - uptime;
    const GTimeSpan passed = MAX(MAX(by_clock, by_uptime), 0);
    const bool is_known = by_clock > -correction_max && silence < G_MAXINT64 - passed;
    return (struct contact){ is_known ? silence + passed : G_MAXINT64, away_since, timed_out };
}

struct contact contact_note(const char *folder, enum contact_news news)
{
    g_autoptr(FileLock) lock = state_folder_lock(folder, NULL);
    struct contact contact = contact_read(folder);
    if (news == CONTACT_ANSWERED && !contact.away_since && contact.silence < precision)
        return contact;
    const int64_t now = g_get_real_time();
    if (news == CONTACT_ANSWERED || news == CONTACT_REFUSED)
        contact = (struct contact){ .silence = news == CONTACT_ANSWERED ? 0 : G_MAXINT64 };
    else if (!contact.away_since)
        contact.away_since = now;
    contact.timed_out = news == CONTACT_TIMED_OUT ? now : 0;
    g_autoptr(json_t) file =
        json_pack("{sI sI sI sI sI}", "silence", (json_int_t)contact.silence, "away_since",
                  (json_int_t)contact.away_since, "timed_out", (json_int_t)contact.timed_out,
                  "written", (json_int_t)now, "uptime", (json_int_t)time_since_boot());
    const bool is_written =
        lock && state_file_write(folder, CONTACT_FILE, file, news == CONTACT_REFUSED, NULL);
    /* A refusal must hold even on a full disk. */
    g_autofree char *path = g_build_filename(folder, CONTACT_FILE, NULL);
    if (!is_written && news == CONTACT_REFUSED)
        (void)remove(path);
    return contact;
}

bool contact_is_resting(const struct contact *contact)
{
    const GTimeSpan since = g_get_real_time() - contact->timed_out;
    return since >= 0 && since < rest;
}
