/* The outbox's events on disk: numbered files of JSON lines, a series for each destination and
 * component. The folder is locked for each step, and never while the network is used. So a call is
 * short, and any process or thread may make one.
 *
 * Q1: a batch is followed by an empty line. What follows a file's last one was never acknowledged.
 * Q2: lines are removed by their text, so it does not matter who else has changed the file. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/name_set.h"
#include "event/event.h"

#define QUEUE_FOLDER "queue"

/* A line is an event. A tab and a JSON object may follow, which are not sent: the names that it
 * takes from its task's `start`, since that may be delivered first. `start` may be NULL. */
void queue_append_line(GString *lines, const struct event *event, const struct event *start);

struct bytes queue_line_event(const char *line);
int64_t queue_line_time(const char *line);

/* The event with those names in it. The caller frees it. */
char *queue_line_with_owner(const char *line);

/* Events that will never be delivered. Zeroed to start. */
struct queue_loss {
    int64_t count, time, until;
};

void queue_loss_add_line(struct queue_loss *loss, const char *line);

/* Appends the line of a `gap` event, with a new id. */
void queue_append_gap(GString *lines, enum component component, const struct queue_loss *loss,
                      const char *cause);

/* One component's events for one destination. */
struct queue {
    const char *folder; /* which exists */
    enum component component;
    const char *destination;
};

enum {
    DESTINATION_DIGITS = 16 /* of its name, which is hexadecimal */
};

/* The destinations whose names begin those of a folder's entries, sorted. The caller frees them. */
char **destinations_named_in(const char *folder);

/* Durably adds all of the lines, or none. It refuses them if `max_bytes` are waiting, and adds a
 * gap for them when lines are next removed. */
MUST_CHECK bool queue_add(struct queue queue, struct bytes lines, uint64_t max_bytes,
                          GError **error);

uint64_t queue_bytes(struct queue queue);

/* When its newest file was written, or 0. */
int64_t queue_last_change(struct queue queue);

/* The numbers of the files, as uint64_t, oldest first. The caller unrefs the array. */
MUST_CHECK GArray *queue_list(struct queue queue, GError **error);

/* A file's lines, without their ends; none if it is gone. The caller frees them. */
MUST_CHECK char **queue_read(struct queue queue, uint64_t number, GError **error);

/* Takes these lines out of a file. If it has any of them, `replacement` takes the place of the
 * first. After a power loss the change may be undone, unless the folder is synced. */
MUST_CHECK bool queue_remove(struct queue queue, uint64_t number, const struct name_set *lines,
                             struct bytes replacement, GError **error);
