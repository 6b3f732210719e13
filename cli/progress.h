/* A progress bar on the last line of stderr. It shows only on a terminal, and only once the job has
 * taken long enough to need one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one never shows. */
struct progress {
    uint64_t total, done; /* bytes */
    int64_t next_drawing;
    bool enabled, visible;
};

/* `total` is 0 when it is not known. */
void progress_start(struct progress *progress, uint64_t total);
void progress_advance(struct progress *progress, uint64_t bytes);

/* Call it before printing anything, and at the end. A later advance brings the bar back. */
void progress_hide(struct progress *progress);
