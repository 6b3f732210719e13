/* The ids of our documents in OpenSearch. They are fixed, so sending again stores nothing twice. */
#pragma once

#include <inttypes.h>

/* printf formats that take the log's origin, and a record's index or a checkpoint's size. */
#define RECORD_DOCUMENT_ID "%s:%" PRIu64
#define CHECKPOINT_DOCUMENT_ID "%s:checkpoint-%" PRIu64
