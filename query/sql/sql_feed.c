#include "query/sql/sql_feed.h"

#include "base/thread.h"

enum {
    BATCH_BYTES_MAX = 256 << 10
};

struct sql_feed {
    struct sql_scan scan;
    GThread *thread;
    GMutex lock; /* held by whichever side is running the feed */
    GCond turned;
    bool scanning, stopped, ended;
    GString *rows;
    size_t batch_bytes; /* starts at one row and doubles, so that LIMIT reads little too much */
    GError *error;
};

static void await_turn(struct sql_feed *feed, bool scanning)
{
    while (feed->scanning != scanning)
        g_cond_wait(&feed->turned, &feed->lock);
}

static void give_turn(struct sql_feed *feed, bool scanning)
{
    feed->scanning = scanning;
    g_cond_signal(&feed->turned);
}

static enum visit collect(const GString *row, void *context, GError **error G_GNUC_UNUSED)
{
    struct sql_feed *feed = context;
    g_string_append_len(feed->rows, row->str, (gssize)row->len);
    if (feed->rows->len >= feed->batch_bytes) {
        feed->batch_bytes = MIN(2 * feed->rows->len, BATCH_BYTES_MAX);
        give_turn(feed, false);
        await_turn(feed, true);
    }
    return feed->stopped ? VISIT_STOP : VISIT_NEXT;
}

static void *run_scan(void *context)
{
    struct sql_feed *feed = context;
    g_mutex_lock(&feed->lock);
    await_turn(feed, true);
    if (!feed->stopped)
        feed->scan.table->scan(&feed->scan, &feed->error);
    feed->ended = true;
    give_turn(feed, false);
    g_mutex_unlock(&feed->lock);
    return NULL;
}

struct sql_feed *sql_feed_start(const struct sql_scan *scan, GError **error)
{
    struct sql_feed *feed = g_new(struct sql_feed, 1);
    *feed = (struct sql_feed){ .scan = *scan, .rows = g_string_new(NULL) };
    feed->scan.visit = collect;
    feed->scan.context = feed;
    g_mutex_init(&feed->lock);
    g_cond_init(&feed->turned);
    feed->thread = thread_try_new("sql", run_scan, feed, error);
    if (!feed->thread)
        g_clear_pointer(&feed, sql_feed_free);
    return feed;
}

static void resume(struct sql_feed *feed)
{
    g_mutex_lock(&feed->lock);
    g_string_truncate(feed->rows, 0);
    if (!feed->ended) {
        give_turn(feed, true);
        await_turn(feed, false);
    }
    g_mutex_unlock(&feed->lock);
}

void sql_feed_free(struct sql_feed *feed)
{
    if (!feed)
        return;
    if (feed->thread) {
        feed->stopped = true;
        resume(feed);
        g_thread_join(feed->thread);
    }
    g_mutex_clear(&feed->lock);
    g_cond_clear(&feed->turned);
    g_string_free(feed->rows, true);
    g_clear_error(&feed->error);
    g_free(feed);
}

const GString *sql_feed_next(struct sql_feed *feed, GError **error)
{
    resume(feed);
    if (!feed->error)
        return feed->rows;
    g_propagate_error(error, g_steal_pointer(&feed->error));
    return NULL;
}
