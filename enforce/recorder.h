/* Where a harness's records go. They are always committed to a log on this machine, which is what
 * the harnesses of one task share. With a collector, that log is an outbox inside the log's folder,
 * and its events are sent on. An outbox belongs to one thread at a time. */
#pragma once

#include "enforce/remote/outbox.h"
#include "query/registry.h"

typedef struct recorder Recorder;

MUST_CHECK struct recorder *recorder_open(const struct outbox_options *options, GError **error);
void recorder_close(struct recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_close)

struct store *recorder_store(const struct recorder *recorder);

/* True once the collector, if there is one, has accepted all that is committed. Unless `urgent`, it
 * makes no attempt during the wait after a failure. */
MUST_CHECK bool recorder_deliver(struct recorder *recorder, bool urgent, GError **error);

/* How far the collector has taken one sender's records, in an outbox as of a snapshot. */
uint64_t outbox_first_unsent(const struct snapshot *snapshot, enum component sender);

/* The number of a template's newest version, or -1 on failure. `registry` is that of the outbox's
 * own log, which answers without a collector, or with `may_be_stale` while the collector is away.
 * The collector's template is also registered in that log. */
MUST_CHECK int64_t recorder_newest_version(struct recorder *recorder,
                                           const struct registry *registry, const char *name,
                                           bool may_be_stale, GError **error);
