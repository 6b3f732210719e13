/* Reads an OTLP export request a record at a time, so that memory use depends on the largest record
 * and not on the request.
 *
 * What could exhaust the stack or the heap is dropped rather than refused, since an agent may
 * choose the shape of a payload: what lies deeper than OTLP_DEPTH_MAX is left out, and a list or
 * map keeps its first OTLP_LIST_MAX entries. A NUL in a string becomes the byte 0xFF, so that the
 * text is not cut short as a C string. Strings need not be UTF-8. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "net/otlp/otlp.pb-c.h"
#include "net/otlp/otlp_reply.h"

enum {
    OTLP_LIST_MAX = 4096,
    OTLP_PARTS_MAX = 500000, /* the fields of one record, resource or scope, nested ones included */
    OTLP_DEPTH_MAX = 7,      /* record, attribute, value, map, entry, value, list, value */
};

/* A resource lasts until the next resource, a scope until the next scope, a record for the call. */
struct otlp_visitor {
    void (*resource)(const Otlp__Resource *resource, void *context);
    void (*scope)(const Otlp__InstrumentationScope *scope, void *context);
    void (*log)(const Otlp__LogRecord *log, void *context);
    void (*span)(const Otlp__Span *span, void *context);
    void (*unreadable)(const char *cause, void *context); /* a record; the others still come */
    bool (*is_stopped)(void *context);                    /* if so, the rest is not read */
};

/* Tells logs from traces by the first record. */
enum otlp_signal otlp_guess_signal(struct bytes request);

/* Reads protobuf. A failure is ERROR_INPUT; if the layout is broken, it comes before any visit. */
MUST_CHECK bool otlp_decode(struct bytes request, enum otlp_signal signal,
                            const struct otlp_visitor *visitor, void *context, GError **error);
