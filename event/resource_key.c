#include "event/resource_key.h"

#include "base/hash_table.h"
#include "event/location.h"

static uint64_t part_key(struct text_part part)
{
    return part.size > 0 ? secret_hash(part.text, part.size) | 1 : 0;
}

struct resource_key resource_key_of(const struct event *event)
{
    if (!event_has(event, FIELD_RESOURCE))
        return (struct resource_key){ 0 };
    const struct location location = location_of(event_text(event, FIELD_RESOURCE));
    const uint64_t host = part_key(location.host);
    return (struct resource_key){ host, key_combine(host, part_key(location.path)) };
}

uint64_t text_key(const char *text)
{
    return text ? secret_hash(text, strlen(text)) | 1 : 0;
}

uint64_t text_key_of(const struct event *event, enum field_id id)
{
    if (!event_has(event, id))
        return 0;
    return secret_hash(event->values[id].text, event->values[id].size) | 1;
}

uint64_t key_combine(uint64_t first, uint64_t second)
{
    const uint64_t both[] = { first, second };
    return secret_hash(both, sizeof both) | 1;
}
