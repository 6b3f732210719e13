/* Fisher's exact test. */
#pragma once

#include <stdint.h>

struct sample {
    uint64_t size;
    uint64_t hits; /* at most `size` */
};

/* One-sided: the chance that `first` would have at least this many of the hits, were both samples
 * drawn from one population. A chance too small for a double is 0. */
double fisher_greater(struct sample first, struct sample second);
