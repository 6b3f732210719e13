/* One cheap pass over a text that tells which of the costly steps it could need. Most need none. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A set of signs. The survey looks for all at once by shift-and: a sign of n bytes owns n bits of
 * the state, and is named by the last of them. */
typedef uint64_t sign_set;

#define SIGN_FOREIGN (UINT64_C(1) << 0)       /* NUL, or a byte outside ASCII */
#define SIGN_SEPARATOR (UINT64_C(1) << 1)     /* white space, = or a quote */
#define SIGN_CAPITAL (UINT64_C(1) << 2)       /* A to Z */
#define SIGN_URL_MARK (UINT64_C(1) << 3)      /* % ? # @ */
#define SIGN_PORT (UINT64_C(1) << 5)          /* a colon, then a digit or a star */
#define SIGN_DOT_SEGMENT (UINT64_C(1) << 7)   /* /. */
#define SIGN_URL (UINT64_C(1) << 10)          /* :// */
#define SIGN_EMPTY_PORT (UINT64_C(1) << 13)   /* :/ and no second slash */
#define SIGN_KEY UINT64_C(0x8888888888880000) /* any of these bits: perhaps one of key_triggers */

sign_set text_signs(const char *text, size_t size);
