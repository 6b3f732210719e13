/* UNZEROED exempts a local variable from the release build's automatic zeroing. Use it only for a
 * large variable in a per-record loop that is always written before it is read, where zeroing would
 * be most of the loop's cost. */
#pragma once

#if __has_attribute(uninitialized)
#define UNZEROED __attribute__((uninitialized))
#else
#define UNZEROED
#endif
