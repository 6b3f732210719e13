#include "collector/envelopes/unwrapper.h"

#include "base/text.h"
#include "collector/envelopes/line_pieces.h"
#include "collector/sources/mapping/mapping_paths.h"

struct unwrapper {
    struct unwrapper_options options;
    struct line_pieces *pieces;
};

/* What is known from the envelopes that have been opened so far. */
struct context {
    unsigned depth;
    uint64_t stream;
    struct envelope_info info;
    struct bytes with_prefix; /* the whole line, if its prefix may be the program's own */
};

static void unwrap(struct unwrapper *unwrapper, struct bytes text, struct context context);

struct unwrapper *unwrapper_new(const struct unwrapper_options *options)
{
    struct unwrapper *unwrapper = g_new(struct unwrapper, 1);
    *unwrapper = (struct unwrapper){ *options, line_pieces_new(options->max_size) };
    return unwrapper;
}

void unwrapper_free(struct unwrapper *unwrapper)
{
    if (!unwrapper)
        return;
    line_pieces_free(unwrapper->pieces);
    g_free(unwrapper);
}

static void refuse(const struct unwrapper *unwrapper, const char *cause)
{
    unwrapper->options.listener->refused(cause, unwrapper->options.context);
}

static bool try_read(const struct unwrapper *unwrapper, struct bytes text,
                     const struct context *context, GError **error)
{
    return unwrapper->options.listener->read(text, &context->info, unwrapper->options.context,
                                             error);
}

static void read_or_refuse(const struct unwrapper *unwrapper, struct bytes text,
                           const struct context *context)
{
    g_autoptr(GError) error = NULL;
    if (!try_read(unwrapper, text, context, &error) &&
        !(context->with_prefix.size > 0 &&
          try_read(unwrapper, context->with_prefix, context, NULL)))
        refuse(unwrapper, error->message);
}

/* A message may hold several lines, or one indented object. */
static void unwrap_content(struct unwrapper *unwrapper, struct bytes content,
                           struct context context)
{
    text_skip(&content, UTF8_BOM);
    const bool is_json = text_opens_object(content);
    while (content.size > 0) {
        const struct bytes line = text_trimmed(is_json ? content : text_take_until(&content, "\n"));
        if (line.size > 0)
            unwrap(unwrapper, line, context);
        if (is_json)
            return;
    }
}

static void unwrap_joined(struct unwrapper *unwrapper, const struct split_line *line,
                          struct context context)
{
    context.stream = line->stream;
    if (line->problem)
        refuse(unwrapper, line->problem);
    else
        unwrap_content(unwrapper, bytes_of(line->text), context);
}

static void open_text(struct unwrapper *unwrapper, const struct envelope *envelope,
                      struct context context)
{
    if (envelope->piece == PIECE_LAST &&
        !line_pieces_has_stream(unwrapper->pieces, context.stream)) {
        unwrap_content(unwrapper, envelope->content, context);
        return;
    }
    g_autoptr(SplitLine) line =
        line_pieces_add(unwrapper->pieces, context.stream, envelope->content, envelope->piece);
    if (line)
        unwrap_joined(unwrapper, line, context);
}

static void open_envelope(struct unwrapper *unwrapper, const struct envelope *envelope,
                          struct context context);

static void open_list(struct unwrapper *unwrapper, const struct envelope *envelope,
                      struct context context)
{
    g_auto(Arena) arena = { 0 };
    struct node last = { 0 };
    FOR_EACH_NODE(element, envelope->list) {
        last = element;
        if (envelope->type == ENVELOPE_RECORDS) {
            unwrap(unwrapper, element.json, context);
            continue;
        }
        arena_reset(&arena);
        const struct envelope event = envelope_of_log_event(element, &arena);
        open_envelope(unwrapper, &event, context);
    }
    if (!node_ends_after(envelope->list, last))
        refuse(unwrapper, NODE_ARRAY_BROKEN);
}

static void open_envelope(struct unwrapper *unwrapper, const struct envelope *envelope,
                          struct context context)
{
    context.depth++;
    context.stream =
        envelope_stream(context.stream, (struct bytes){ (const uint8_t *)&envelope->stream,
                                                        sizeof envelope->stream });
    context.info.time = text_or(envelope->time, context.info.time);
    context.info.id = envelope->id;
    context.info.is_wrapped = true;
    if (context.depth > ENVELOPE_DEPTH_MAX)
        refuse(unwrapper, "the record lies within more than 8 envelopes");
    else if (envelope->type == ENVELOPE_BROKEN)
        refuse(unwrapper, envelope->problem);
    else if (envelope->type == ENVELOPE_CONTROL)
        unwrapper->options.listener->skipped(unwrapper->options.context);
    else if (envelope->type == ENVELOPE_TEXT)
        open_text(unwrapper, envelope, context);
    else
        open_list(unwrapper, envelope, context);
}

/* A mapping that names the envelope's own member was written for the envelope. */
static bool open_object(struct unwrapper *unwrapper, struct bytes text, struct context context)
{
    g_auto(Arena) arena = { 0 };
    const struct envelope envelope = envelope_of_object(text, &arena);
    if (envelope.type == ENVELOPE_NONE ||
        (unwrapper->options.format->reads_any_object &&
         mapping_reads_member(unwrapper->options.mapping, envelope.member)))
        return false;
    context.with_prefix = text_of(NULL);
    open_envelope(unwrapper, &envelope, context);
    return true;
}

/* Cuts at the next `}{"` that a letter follows. No valid JSON holds that, so a broken object ends
 * there too, and nothing within an object can pass for the next one. */
static bool take_until_next_object(struct bytes *text, struct bytes *piece)
{
    for (struct cursor in = cursor_over(*text); in.left > 4; cursor_u8(&in)) {
        if (memcmp(in.at, "}{\"", 3) == 0 && g_ascii_isalpha(in.at[3])) {
            cursor_u8(&in);
            *piece = (struct bytes){ text->at, text->size - in.left };
            *text = (struct bytes){ in.at, in.left };
            return true;
        }
    }
    return false;
}

/* Firehose puts nothing between objects. False if the text is not two or more. */
static bool open_sequence(struct unwrapper *unwrapper, struct bytes text, struct context context)
{
    context.with_prefix = text_of(NULL);
    struct bytes piece;
    if (take_until_next_object(&text, &piece)) {
        do
            unwrap(unwrapper, piece, context);
        while (take_until_next_object(&text, &piece));
        unwrap(unwrapper, text, context);
        return true;
    }
    struct node object;
    if (!node_take_object(&text, &object) || !text_opens_object(text))
        return false;
    do
        unwrap(unwrapper, object.json, context);
    while (node_take_object(&text, &object));
    if (text.size > 0)
        read_or_refuse(unwrapper, text, &context);
    return true;
}

static void unwrap_object(struct unwrapper *unwrapper, struct bytes text, struct context context)
{
    const bool envelope_first = unwrapper->options.format->reads_any_object;
    g_autoptr(GError) error = NULL;
    if ((envelope_first && open_object(unwrapper, text, context)) ||
        try_read(unwrapper, text, &context, &error) ||
        (!envelope_first && open_object(unwrapper, text, context)) ||
        open_sequence(unwrapper, text, context))
        return;
    refuse(unwrapper, error->message);
}

static void unwrap(struct unwrapper *unwrapper, struct bytes text, struct context context)
{
    if (text_opens_object(text)) {
        unwrap_object(unwrapper, text, context);
        return;
    }
    const struct envelope envelope = envelope_of_line(text);
    if (envelope.type == ENVELOPE_NONE) {
        read_or_refuse(unwrapper, text, &context);
    } else if (envelope.certainty != UNLIKELY || !try_read(unwrapper, text, &context, NULL)) {
        context.with_prefix = envelope.certainty == LIKELY ? text : text_of(NULL);
        open_envelope(unwrapper, &envelope, context);
    }
}

void unwrapper_push(struct unwrapper *unwrapper, struct bytes item)
{
    unwrap(unwrapper, item, (struct context){ 0 });
}

bool unwrapper_is_waiting(const struct unwrapper *unwrapper)
{
    return line_pieces_are_waiting(unwrapper->pieces);
}

void unwrapper_finish(struct unwrapper *unwrapper)
{
    while (unwrapper_is_waiting(unwrapper)) {
        g_autoptr(SplitLine) line = line_pieces_take_unfinished(unwrapper->pieces);
        /* Pieces within pieces must not start over at depth 0 for ever. */
        unwrap_joined(unwrapper, line,
                      (struct context){ .depth = ENVELOPE_DEPTH_MAX, .info.is_wrapped = true });
    }
}
