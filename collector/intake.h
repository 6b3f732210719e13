/* The pipeline behind every door: a file, a pipe or a request's body.
 *
 *     bytes -> inflater -> framer -> unwrapper -> format -> batches
 *                                                     '----> refusals -> log.reject records
 *
 * An intake reads one input, and belongs to one thread. */
#pragma once

#include "base/bytes.h"
#include "collector/sources/source_format.h"
#include "event/decode.h"
#include "store/batch.h"

/* Texts are borrowed for the call. */
struct intake_listener {
    /* Takes the batch, which is never empty. */
    void (*batch_ready)(struct batch *batch, void *context);
    void (*refused)(uint64_t line, const char *cause, void *context);
    void (*unknown_key)(uint64_t line, const char *name, void *context);

    /* The rest is optional. */

    /* A line or record of a foreign format that is no enforcement event. */
    void (*skipped)(uint64_t line, void *context);
    /* Stands in for `refused` once that has said that the input is in another format. */
    void (*refused_again)(uint64_t line, void *context);
    /* May change a redacted event before any id is derived, or refuse it with an error. Texts that
     * it sets must last until the next call. */
    bool (*admit)(struct event *event, void *context, GError **error);
};

/* Gives an id to each event that has neither `id` nor `seq`. It must last until the next call. */
struct event_namer {
    const char *(*name)(const struct event *event, void *context);
    void *context;
};

/* Everything is borrowed for the intake's life. */
struct intake_options {
    struct redactor *redactor;
    const char *sender; /* the token's name, or NULL */
    bool derive_ids;    /* for input that can be read again: give an id to events that have none */
    struct event_namer namer;           /* optional, in place of `derive_ids` */
    const struct source_format *format; /* NULL for aalog's own */
    const struct mapping *mapping;      /* NULL, or one that passed mapping_check() */
    const char *variant;  /* for the format: what the door knows of the encoding, or NULL */
    int64_t undated_time; /* for events whose source gives no time; 0 for the present */
    uint64_t max_bytes;   /* after inflating; 0 for no limit */
    const struct intake_listener *listener;
    void *context;
};

struct intake_counts {
    uint64_t accepted;
    uint64_t duplicates;
    uint64_t rejected;
    uint64_t skipped; /* lines of a foreign format that are not events */
};

typedef struct intake Intake;

struct intake *intake_new(const struct intake_options *options);
void intake_free(struct intake *intake);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Intake, intake_free)

/* Input may be split anywhere. False means that the rest cannot be read, which
 * intake_finish() then reports as a refusal. */
MUST_CHECK bool intake_push(struct intake *intake, struct bytes input);

/* Hands over the events and the refusals so far, without waiting for a full batch. */
void intake_flush(struct intake *intake);

/* Reads the last item, and flushes. */
void intake_finish(struct intake *intake);

/* Reads a last line that is whole but for its line end, and flushes. False if pieces of a line that
 * a runtime has cut are still to come, so that the input should not be finished yet. */
MUST_CHECK bool intake_end_line(struct intake *intake);

/* While it is on, input only advances line numbers and derived ids, and the listener hears nothing
 * but `admit`. A reader that resumes pushes what it had read before, and gets the same ids after.
 */
void intake_set_replaying(struct intake *intake, bool replaying);

/* Whether a new intake could take over from here: the input is plain, and no item is under way. */
bool intake_is_between_lines(const struct intake *intake);

/* Whether the input is compressed or one binary item, so that only its end shows it to be whole. */
bool intake_is_opaque(const struct intake *intake);

/* Why the input as a whole failed. Events before the fault were still handed over. */
enum intake_fault {
    INTAKE_SOUND,
    INTAKE_TOO_LARGE,   /* past `max_bytes` */
    INTAKE_UNDECODABLE, /* damaged compression, UTF-16, or a FRAMING_WHOLE item that was refused */
};

/* Final once the intake is finished. `refused` was told the cause. */
enum intake_fault intake_fault(const struct intake *intake);

/* How many lines and records were skipped so far. */
uint64_t intake_skipped(const struct intake *intake);

/* A batch holds either a producer's events or log.reject records, which are not counted. */
bool intake_batch_is_notes(const struct batch *batch);

/* Adds a batch that the store has judged to `accepted` and `duplicates`. */
void intake_count_batch(struct intake_counts *counts, const struct batch *batch);
