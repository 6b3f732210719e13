/* Times as people read them. All are in UTC. */
#pragma once

#include "base/phrase.h"

struct phrase format_time(int64_t time);  /* 2026-03-01 02:00:00Z */
struct phrase format_day(int64_t time);   /* 2026-03-01 */
struct phrase format_clock(int64_t time); /* 02:00:00 */
