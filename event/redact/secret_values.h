/* Finds where a value ends, in a text whose syntax is unknown. In doubt, the value is longer. */
#pragma once

#include "event/redact/secret_scan.h"

/* How far a value without quotes runs. */
enum value_extent {
    VALUE_WORD,      /* to white space, or to the &, ; or comma before another pair */
    VALUE_SEMICOLON, /* as in a connection string, where it may hold spaces */
    VALUE_PHRASE,    /* as in YAML: to another pair or the end of the line */
    VALUE_LINE,      /* as in a header: to the end of the line, or of the quotes around it */
};

/* The value that starts at `at`, without its quotes. It is empty if there is none. */
struct range scan_value(struct scan *scan, size_t at, enum value_extent extent);
