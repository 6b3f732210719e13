/* aalog's own events, and any other JSON, of which only the mapping knows anything. */
#include "base/text.h"
#include "collector/sources/source_format.h"

static bool recognises_event(struct bytes sample)
{
    return sample_matches(
        sample, "(?i)\"component\"\\s*:\\s*\"(broker|engine|harness|ratchet|network|model)\"");
}

const struct source_format aalog_format = {
    .name = "aalog",
    .summary = "aalog's own events",
    .recognises = recognises_event,
    .read = emitter_decode,
};

static bool read_json(struct emitter *emitter, struct bytes item, GError **error)
{
    struct node record;
    /* JSON behind a prefix that no envelope explains may be one of the wanted records. */
    if (!text_opens_object(item) && emitter_is_selective(emitter) && !text_find(item, "{\"")) {
        emitter_skip(emitter);
        return true;
    }
    if (!node_parse_object(item, &record, error))
        return false;
    emitter_begin(emitter, KIND_ACTION, COMPONENT_UNKNOWN);
    emitter_emit_json(emitter, record);
    return true;
}

const struct source_format json_format = {
    .name = "json",
    .summary = "Any JSON log, by --map and --set",
    .reads_any_object = true,
    .read = read_json,
};
