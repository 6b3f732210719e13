#include "collector/sources/trace_context.h"

#include "base/text.h"

enum {
    TRACE_ID_DIGITS = 32,
    SPAN_ID_DIGITS = 16,
    BYTE_DIGITS = 2,
};

/* The specification allows only lower case, and a server discards any other header. */
static bool is_hex(struct bytes text, size_t digits)
{
    return text.size == digits && text_has_only(text, "0123456789abcdef");
}

static bool is_id(struct bytes text, size_t digits)
{
    return is_hex(text, digits) && !text_has_only(text, "0");
}

/* VERSION-TRACE-PARENT-FLAGS. Only versions after 00 may have more. */
static bool parse_header(struct bytes header, struct bytes *trace, struct bytes *parent)
{
    const struct bytes version = text_take_until(&header, "-");
    *trace = text_take_until(&header, "-");
    *parent = text_take_until(&header, "-");
    const struct bytes flags = text_is(version, "00") ? header : text_take_until(&header, "-");
    return is_hex(version, BYTE_DIGITS) && !text_is(version, "ff") &&
           is_id(*trace, TRACE_ID_DIGITS) && is_id(*parent, SPAN_ID_DIGITS) &&
           is_hex(flags, BYTE_DIGITS);
}

void emitter_set_trace(struct emitter *emitter, struct trace_context context)
{
    struct bytes trace;
    struct bytes parent;
    if (!parse_header(context.traceparent, &trace, &parent)) {
        if (!is_id(context.trace_id, TRACE_ID_DIGITS))
            return;
        trace = context.trace_id;
        parent = text_of(NULL);
    }
    emitter_set(emitter, FIELD_TRACE_ID, trace);
    if (bytes_equal(trace, context.trace_id) && is_id(context.span_id, SPAN_ID_DIGITS))
        emitter_set(emitter, FIELD_SPAN_ID, context.span_id);
    /* A proxy that traces may log the header after it has put its own span there. */
    if (!bytes_equal(parent, context.span_id))
        emitter_set(emitter, FIELD_PARENT_SPAN_ID, parent);
}
