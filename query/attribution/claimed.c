#include "query/attribution/claimed.h"

bool run_principal_is_claimed(const struct run *run)
{
    bool any = false;
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (!event_has(record, FIELD_PRINCIPAL) || event_component(record) == COMPONENT_MODEL)
            continue;
        if (!principal_is_claimed(record))
            return false;
        any = true;
    }
    return any;
}
