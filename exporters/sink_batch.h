/* Settles a batch, one request at a time: each item ends up accepted or refused.
 *
 * A refusal counts only once the sink has shown that it works, by accepting something at the same
 * time or later. If there is nothing else to offer, or it keeps refusing, it is offered the probe.
 * So neither passing trouble nor a wrong setting sets a record aside.
 *
 *     PENDING --> ACCEPTED
 *        |------> REFUSED ---- something is accepted ---> refused for good
 *        '------> DOUBTED ---- something is accepted ---> PENDING, for `tries` more attempts
 *
 * If the probe fails, the refusals that do not count yet become PENDING again. A sink that takes an
 * item that it has refused does so at random, and its refusals then need many more tries. */
#pragma once

#include "exporters/open_sink.h"
#include "store/removal/removal.h"

struct batch_item {
    struct sink_item sent;
    bool is_checkpoint; /* whose refusal counts at once */
    uint64_t index;     /* not always the next, since records may have been removed */
    int64_t received;
    struct record_range among; /* as in struct set_aside */
    bool is_unconfirmed;       /* refused or doubted, and nothing has been accepted since */
    bool was_doubted;          /* ever */
    bool is_retried;           /* and something has been accepted since */
    unsigned retries;          /* that have failed */
};

typedef struct sink_batch {
    const struct sink *sink;
    GArray *items; /* of struct batch_item, in log order */
    size_t bytes;
    size_t settled;      /* the items before this one */
    size_t accepted;     /* items, wherever they are */
    size_t request_max;  /* items; the caller may lower it */
    size_t request_size; /* items in the next request */

    GString *probe;          /* an encoded checkpoint, which the caller keeps current */
    bool probe_was_accepted; /* and no item since; the caller clears it with a new probe */
    unsigned refusals;       /* requests in a row of which nothing was accepted */
    unsigned probe_after;    /* that many of them */
    unsigned tries;          /* that a doubted item gets; fewer as doubts prove right */

    unsigned unexplained; /* requests in a row that failed with FAULT_UNEXPLAINED */
    bool probe_passes;    /* while those failed, so the items are taken to be their cause */
} SinkBatch;

void sink_batch_init(struct sink_batch *batch, const struct sink *sink);
void sink_batch_clear(struct sink_batch *batch);

/* Copies the bytes into the item. */
void sink_batch_add(struct sink_batch *batch, struct batch_item item, const GString *encoded);
bool sink_batch_is_full(const struct sink_batch *batch);
void sink_batch_empty(struct sink_batch *batch);

static inline struct batch_item *sink_batch_item(const struct sink_batch *batch, size_t position)
{
    return &g_array_index(batch->items, struct batch_item, position);
}

/* Makes one request, for a batch that is not yet settled. After a failure, wait before the next. */
MUST_CHECK bool sink_batch_attempt(struct sink_batch *batch, struct attempt *attempt,
                                   GError **error);
