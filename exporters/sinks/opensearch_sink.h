/* The ids of our documents in OpenSearch: ORIGIN:INDEX:LEAF, and ORIGIN:checkpoint-SIZE:ROOT. They
 * are fixed, so sending again stores nothing twice. The hash tells apart the records that a log has
 * had at one index, before and after a restore.
 *
 * An index of the first release also holds short ids, which end before the last colon. */
#pragma once

#include "store/proof/tree.h"

/* The caller frees them. */
char *record_document_id(const char *origin, uint64_t index, const struct hash *leaf);
char *checkpoint_document_id(const char *origin, uint64_t size, const struct hash *root);

/* Whether `actual` is the id, or its short form. */
bool document_id_matches(const char *actual, const char *id);
