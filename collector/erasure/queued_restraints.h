/* What stands in for erased events that a collector has yet to hear of, so that their task regains
 * nothing. A stand-in names the task, and no person, resource or call. */
#pragma once

#include "query/investigate/subject.h"
#include "store/batch.h"

typedef struct queued_restraints QueuedRestraints;

/* For one destination, whose kept state must not be emptied yet. `subject` is borrowed. */
struct queued_restraints *queued_restraints_new(const char *state_folder,
                                                const struct digest_key *key,
                                                const struct subject *subject);
void queued_restraints_free(struct queued_restraints *restraints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QueuedRestraints, queued_restraints_free)

/* Adds the event's stand-in, if it needs one that does not mention the subject. Returns what it
 * has added, or KIND_HEARTBEAT for nothing. A stand-in has the event's number, and a gap counts the
 * event as lost. */
enum kind queued_restraints_add(struct queued_restraints *restraints, const struct event *erased,
                                struct batch *batch);
