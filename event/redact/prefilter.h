/* One cheap pass over a string that tells which of redaction's costly steps it could need. Most
 * strings need none. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A set of HINT_ bits, each for a short byte sequence. prefilter_scan() searches for all of them at
 * once with the shift-and algorithm: a sequence of n bytes uses n bits of the state, and its HINT_
 * constant is the last of those. */
typedef uint64_t text_hints;

#define HINT_NON_ASCII (UINT64_C(1) << 0)   /* NUL, or a byte outside ASCII */
#define HINT_SEPARATOR (UINT64_C(1) << 1)   /* white space, = or a quote */
#define HINT_CAPITAL (UINT64_C(1) << 2)     /* A to Z */
#define HINT_URL_SYNTAX (UINT64_C(1) << 3)  /* % ? # @ */
#define HINT_PORT (UINT64_C(1) << 5)        /* a colon, then a digit or a star */
#define HINT_DOT_SEGMENT (UINT64_C(1) << 7) /* /. */
#define HINT_URL (UINT64_C(1) << 10)        /* :// */
#define HINT_EMPTY_PORT (UINT64_C(1) << 13) /* :/ and no second slash */
#define HINT_COLON (UINT64_C(1) << 15)      /* a colon, then no slash */
#define HINT_AT_SLASH (UINT64_C(1) << 17)   /* @/ */
#define HINT_HOOK (UINT64_C(1) << 21)       /* hook */
#define HINT_ESCAPE (UINT64_C(1) << 22)     /* \ % & ? # < ( */
#define HINT_NOT_HEX (UINT64_C(1) << 23)    /* a letter that no lower-case hex number has */
#define HINT_LONG_WORD (UINT64_C(1) << 37)  /* 14 letters, digits, _ - or +, as in any key */
#define HINT_LONG_TAIL (UINT64_C(1) << 62)  /* a - and 24 letters or digits, which no UUID has */

text_hints prefilter_scan(const char *text, size_t size);
