/* Recognises the envelopes in which container runtimes, syslog and cloud services deliver another
 * program's log. The manual lists them. Only the start of a line and the outermost members of an
 * object are examined, since an agent may have written anything else. */
#pragma once

#include "base/json/json_node.h"

enum envelope_type {
    ENVELOPE_NONE,
    ENVELOPE_TEXT,       /* `content` is what the program wrote */
    ENVELOPE_RECORDS,    /* `list` holds objects, which may be envelopes */
    ENVELOPE_LOG_EVENTS, /* `list` holds what envelope_of_log_event() reads */
    ENVELOPE_CONTROL,    /* a message of the transport itself */
    ENVELOPE_BROKEN,     /* `problem` says why the content is missing */
};

/* Container runtimes split a long line into pieces. */
enum piece {
    PIECE_LAST, /* or a whole line */
    PIECE_PARTIAL,
    PIECE_UNTERMINATED, /* partial, unless it is the last thing that the program wrote */
};

/* How likely a line's prefix is to be an envelope: a timestamp there may be the program's own. */
enum certainty {
    CERTAIN,
    LIKELY,
    UNLIKELY,
};

/* Strings point into the input or the caller's arena. */
struct envelope {
    enum envelope_type type;
    enum certainty certainty;
    enum piece piece;
    const char *member; /* of an object: the one that holds the content */
    const char *problem;
    struct bytes content;
    struct node list;
    uint64_t stream;       /* the same for all pieces of a line */
    struct bytes time, id; /* may be empty */
};

struct envelope envelope_of_line(struct bytes line);
struct envelope envelope_of_object(struct bytes text, struct arena *arena);

/* One event of CloudWatch Logs. */
struct envelope envelope_of_log_event(struct node event, struct arena *arena);

/* Mixes a name into the hash that identifies a stream. */
uint64_t envelope_stream(uint64_t stream, struct bytes name);
