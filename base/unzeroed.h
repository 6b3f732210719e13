/* The release build zeroes every local variable. For a large one in a loop over records, whose
 * contents are never read before they are written, that is most of the loop's cost. */
#pragma once

#if __has_attribute(uninitialized)
#define UNZEROED __attribute__((uninitialized))
#else
#define UNZEROED
#endif
