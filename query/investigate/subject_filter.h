/* Finding the records of a subject, and the log's own records that name it by digest. */
#pragma once

#include "query/filter/filter.h"
#include "query/investigate/subject.h"

/* How a record that is never erased names someone, in any letter case. The caller frees it. */
char *subject_digest(struct digester *digester, const char *name);

/* Narrows the filter to what an erasure of the subject would select, and to the `log.` records that
 * have a subject_digest() of it. Of those, only log.access is kept unless the filter names kinds.
 * It takes the subject. */
void filter_by_subject(struct filter *filter, struct subject *subject, struct digester *digester);
