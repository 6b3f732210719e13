/* Where data may have gone: what the tasks that read it, and the tasks that they could pass it to,
 * did next. */
#pragma once

#include "query/coverage/truncations.h"
#include "query/investigate/resource_search.h"
#include "query/runs/action_traits.h"

enum {
    LEAK_READERS_MAX = 100000
};

/* A task that may hold the data. */
struct exposure {
    const char *task;
    const char *tenant; /* or NULL for any */
    const char *reader; /* the task that read it: this one, or a relative */
    const char *source; /* the event_clock_key() of that read */
    int64_t time;       /* of that read's call */
    uint64_t index;
    int64_t likely_since; /* the first read that was not of a FOLDER_GUESSED, or INT64_MAX */
};

typedef struct leak Leak;

struct leak *leak_new(void);
void leak_free(struct leak *leak);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Leak, leak_free)

/* Takes an action on the resource. Any that is no change, and was not denied, may have read it.
 * Most tasks search some folder, so after a guessed one only what leaves the machine is listed. */
void leak_note_access(struct leak *leak, const struct action *action, enum folder_relation folder);

/* Finds the readers of the copies that shell calls made, the tasks below all readers, those above
 * them, which get their results, and those that the latter started after the read. Too many readers
 * are ERROR_USAGE. */
MUST_CHECK bool leak_spread(struct leak *leak, struct history *history, GError **error);

/* After leak_spread(): notes the truncated traces of the readers' relatives. */
MUST_CHECK bool leak_find_truncations(struct leak *leak, struct history *history,
                                      struct truncations *truncations, GError **error);

size_t leak_task_count(const struct leak *leak);
uint64_t leak_taskless_reads(const struct leak *leak); /* which cannot be followed */

/* Why an action could have carried the data. */
enum channel {
    CHANNEL_NONE,
    CHANNEL_CHANGE,
    CHANNEL_TUNNEL,
    CHANNEL_EXECUTE,
    CHANNEL_RECIPIENT,
    CHANNEL_BYTES_OUT,
    CHANNEL_UNKNOWN, /* it reported no effect */
    CHANNEL_REQUEST, /* an allowed read from a server, which sees its URL */
    CHANNEL_DENIED,  /* a read that was refused: its address alone can carry data */
};

const char *channel_name(enum channel channel);

struct leak_step {
    const struct exposure *exposure;
    const struct action *action;
    enum channel channel;
    const char *call_read; /* the file with the data that the same shell call read, or NULL */
};

typedef enum visit leak_visitor(const struct leak_step *step, void *context);

/* After leak_spread(): visits the later actions that have a channel, a task at a time. */
MUST_CHECK bool leak_follow(struct leak *leak, struct history *history, leak_visitor *visit,
                            void *context, GError **error);
