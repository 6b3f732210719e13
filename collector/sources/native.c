/* The aalog format (aalog's own events) and the json format (any JSON, interpreted only by the
 * operator's mapping). */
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
    /* A line with JSON after an unrecognised prefix may be a wanted record, so it is refused below
     * rather than skipped. */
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
