#include "cli/progress.h"

#include "base/phrase.h"

#include <glib.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 24,
    REDRAW_MICROSECONDS = 100000,
};

#define ERASE_LINE "\r\033[K"

void progress_start(struct progress *progress, uint64_t total)
{
    *progress = (struct progress){
        .total = total,
        .next_drawing = g_get_monotonic_time() + REDRAW_MICROSECONDS,
        .enabled = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
    };
}

static void draw(const struct progress *progress)
{
    if (progress->total == 0) {
        g_printerr(ERASE_LINE "%s read", format_bytes(progress->done).text);
        return;
    }
    const uint64_t done = MIN(progress->done, progress->total); /* a file may have grown */
    char bar[BAR_WIDTH + 1] = { 0 };
    for (uint64_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < done * BAR_WIDTH / progress->total ? '#' : '-';
    g_printerr(ERASE_LINE "[%s] %3u%%  %s of %s", bar, (unsigned)(done * 100 / progress->total),
               format_bytes(done).text, format_bytes(progress->total).text);
}

void progress_advance(struct progress *progress, uint64_t bytes)
{
    progress->done += bytes;
    const int64_t now = g_get_monotonic_time();
    if (!progress->enabled || now < progress->next_drawing)
        return;
    draw(progress);
    progress->visible = true;
    progress->next_drawing = now + REDRAW_MICROSECONDS;
}

void progress_hide(struct progress *progress)
{
    if (progress->visible)
        g_printerr(ERASE_LINE);
    progress->visible = false;
}
