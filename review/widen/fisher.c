#include "review/widen/fisher.h"

#include <float.h>
#include <math.h>

static double log_choose(double count, double chosen)
{
    return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1);
}

/* For a table [a b; c d] at or past the mode, where the terms only shrink. They are summed relative
 * to the first, so none overflows, and the sum can stop once they no longer matter. */
static double upper_tail(double a, double b, double c, double d)
{
    const double log_first =
        log_choose(a + b, a) + log_choose(c + d, c) - log_choose(a + b + c + d, a + c);
    double sum = 0;
    double term = 1;
    for (uint64_t step = 0; term > sum * DBL_EPSILON; step++) {
        const double moved = (double)step;
        sum += term;
        term *= (b - moved) * (c - moved) / ((a + moved + 1) * (d + moved + 1));
    }
    return fmin(1, exp(log_first + log(sum)));
}

double fisher_greater(struct sample first, struct sample second)
{
    const double a = (double)first.hits;
    const double b = (double)(first.size - first.hits);
    const double c = (double)second.hits;
    const double d = (double)(second.size - second.hits);
    if (a == 0 || d == 0)
        return 1;
    return a * d >= b * c ? upper_tail(a, b, c, d) : 1 - upper_tail(b + 1, a - 1, d - 1, c + 1);
}
