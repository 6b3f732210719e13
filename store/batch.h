/* Events on their way into the log. A batch owns copies of them, and may move between threads. */
#pragma once

#include "base/json/json.h"
#include "event/event.h"

typedef struct batch Batch;

struct batch *batch_new(void);
void batch_free(struct batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

/* Empties the batch and keeps its memory. */
void batch_reset(struct batch *batch);

/* Copies a redacted event, which may name its `sender`. If it has no `source`, that defaults to the
 * sender, else to its component. */
void batch_add(struct batch *batch, const struct event *event);

/* Adds one of the log's own records, with a `document` whose keys are sorted. */
void batch_add_with_document(struct batch *batch, const struct event *record,
                             const json_t *document);

size_t batch_count(const struct batch *batch);
size_t batch_bytes(const struct batch *batch);

/* Fills `event` with the one at `position`. Its strings last until the batch changes. */
void batch_get(const struct batch *batch, size_t position, struct event *event);

/* As batch_get(), without a `source` that batch_add() defaulted. It must stay a default, which a
 * collector replaces with the token's name. */
void batch_get_as_added(const struct batch *batch, size_t position, struct event *event);

/* Whether batch_add() had to default the event's `source`. */
bool batch_source_is_default(const struct batch *batch, size_t position);

/* Valid after store_append() or store_dry_run(). */
bool batch_is_duplicate(const struct batch *batch, size_t position);
size_t batch_duplicates(const struct batch *batch);

/* The index that store_append() gave an event that was not a duplicate. */
uint64_t batch_index(const struct batch *batch, size_t position);
