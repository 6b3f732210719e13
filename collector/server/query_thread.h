/* Answers a question in a process of its own, so that one that is slow, large or fatal cannot hurt
 * ingest.
 *
 * R1: no byte of an answer leaves before a log.access record of the read is durable.
 * R2: the status leaves last, after the record of how the read ended. */
#pragma once

#include "collector/server/access_record.h"

/* Returns once the answer has ended, and is recorded. */
void relay_answer(const struct remote_query *query);
