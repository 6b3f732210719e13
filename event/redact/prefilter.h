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
/* Any of these bits: the string may contain one of token_fragments (secrets.h). */
#define HINT_TOKEN UINT64_C(0x8888888888880000)

text_hints prefilter_scan(const char *text, size_t size);
