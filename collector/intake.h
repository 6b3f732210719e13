/* The pipeline behind every door: a file, a pipe or a request's body.
 *
 *     bytes -> inflater -> framer -> decoder -> batches
 *                                        '----> refusals -> log.reject records
 *
 * An intake reads one input, and belongs to one thread. */
#pragma once

#include "base/bytes.h"
#include "event/decode.h"
#include "store/batch.h"

/* Texts are borrowed for the call. */
struct intake_listener {
    /* Takes the batch, which is never empty. */
    void (*batch_ready)(struct batch *batch, void *context);
    void (*refused)(uint64_t line, const char *cause, void *context);
    void (*unknown_key)(uint64_t line, const char *name, void *context);
};

/* Everything is borrowed for the intake's life. */
struct intake_options {
    struct redactor *redactor;
    const char *sender; /* the token's name, or NULL */
    bool derive_ids;    /* for input that can be read again: give an id to events that have none */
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

/* A batch holds either a producer's events or log.reject records, which are not counted. */
bool intake_batch_is_notes(const struct batch *batch);

/* Adds a batch that the store has judged to `accepted` and `duplicates`. */
void intake_count_batch(struct intake_counts *counts, const struct batch *batch);
