/* Runs a remote query, and sends what it prints to the reader as frames.
 *
 *     query process -- two pipes ---> this thread --- socket ---> loop ---> reader
 *     low priority                    frames, log.access, cancellation
 *
 * R1: no byte of an answer leaves before a log.access record of the read is durable.
 * R2: the status leaves last, after the record of how the read ended.
 * R3: the query is cancelled when the reader leaves, its token is revoked or serve stops. */
#pragma once

#include "collector/server/access_record.h"

/* Returns once the answer has ended and is recorded. */
void answer_stream_run(const struct remote_query *query);
