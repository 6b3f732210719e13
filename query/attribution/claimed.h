/* Whether a principal rests only on a trace header, which the agent could have forged. */
#pragma once

#include "query/history.h"

static inline bool principal_is_claimed(const struct event *record)
{
    return event_has(record, FIELD_CLAIMED) &&
           event_list_has(record, FIELD_CLAIMED, fields[FIELD_PRINCIPAL].name);
}

/* Whether the run names a principal, and only in records where that is claimed. */
bool run_principal_is_claimed(const struct run *run);
