#include "policy/grant.h"

typedef enum match matcher(const struct location *pattern, const struct location *location);

struct request request_of(const struct event *event)
{
    struct request request = {
        .operation = text_part_of(event_text(event, FIELD_OPERATION)),
        .effect = (enum effect)event_number(event, FIELD_EFFECT),
        .resource = location_of(event_text(event, FIELD_RESOURCE)),
        .recipient = location_of(event_text(event, FIELD_RECIPIENT)),
    };
    request.is_tunnel = request.effect == EFFECT_CONNECT && !request.resource.scheme.text &&
                        request.resource.port.text;
    return request;
}

bool requests_are_same(const struct event *left, const struct event *right)
{
    return events_agree(left, right,
                        FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_EFFECT) |
                            FIELD_BIT(FIELD_RESOURCE) | FIELD_BIT(FIELD_RECIPIENT));
}

static enum match match_any(const struct pattern_list *list, matcher *match,
                            const struct location *location)
{
    enum match best = MATCH_NO;
    for (size_t i = 0; i < list->count && best != MATCH_YES; i++) {
        const enum match found = match(&list->patterns[i], location);
        best = MAX(best, found);
    }
    return best;
}

static enum match match_if_restricted(const struct pattern_list *list,
                                      const struct location *location)
{
    return list->count == 0 ? MATCH_YES : match_any(list, pattern_match, location);
}

enum match grant_covers_directly(const struct grant *grant, const struct request *request)
{
    if (!(grant->effects & EFFECT_BIT(request->effect)))
        return MATCH_NO;
    const enum match operation = glob_match(grant->operation, GLOB_TEXT, request->operation);
    if (operation == MATCH_NO)
        return MATCH_NO;
    const enum match resource = match_if_restricted(&grant->resources, &request->resource);
    const enum match recipient = match_if_restricted(&grant->recipients, &request->recipient);
    return MIN(operation, MIN(resource, recipient));
}

enum match grant_covers(const struct grant *grant, const struct request *request)
{
    const enum match direct = grant_covers_directly(grant, request);
    if (!request->is_tunnel)
        return direct;
    const enum match admitted =
        match_any(&grant->resources, pattern_admits_tunnel, &request->resource);
    return MAX(direct, admitted);
}

enum match pattern_admits(const struct location *pattern, const struct request *request)
{
    const enum match direct = pattern_match(pattern, &request->resource);
    const enum match tunnel =
        request->is_tunnel ? pattern_admits_tunnel(pattern, &request->resource) : MATCH_NO;
    return MAX(direct, tunnel);
}

/* A `write` was a create or an update, and nothing says which. */
static bool may_cover_write(const struct grant *grant, struct request request)
{
    if (request.effect != EFFECT_WRITE)
        return false;
    request.effect = grant->effects & EFFECT_BIT(EFFECT_CREATE) ? EFFECT_CREATE : EFFECT_UPDATE;
    return grant_covers_directly(grant, &request) != MATCH_NO;
}

enum use grant_use(const struct grant *grant, const struct request *request)
{
    const enum match match = grant_covers(grant, request);
    if (match == MATCH_NO)
        return may_cover_write(grant, *request) ? USE_POSSIBLE : USE_NONE;
    return match == MATCH_YES && !request->is_tunnel ? USE_CERTAIN : USE_POSSIBLE;
}

static bool same_value(const struct grant *left, const struct grant *right, const char *key)
{
    const json_t *ours = json_object_get(left->document, key);
    const json_t *theirs = json_object_get(right->document, key);
    return ours == theirs || json_equal(ours, theirs);
}

bool grants_are_equivalent(const struct grant *left, const struct grant *right)
{
    return left->effects == right->effects && same_value(left, right, "operation") &&
           same_value(left, right, "resources") && same_value(left, right, "recipients");
}

static bool pattern_lists_may_overlap(const struct pattern_list *left,
                                      const struct pattern_list *right)
{
    for (size_t l = 0; l < left->count; l++)
        for (size_t r = 0; r < right->count; r++)
            if (patterns_may_overlap(&left->patterns[l], &right->patterns[r]))
                return true;
    return left->count == 0 || right->count == 0;
}

bool grants_may_overlap(const struct grant *left, const struct grant *right)
{
    return (left->effects & right->effects) != 0 &&
           globs_may_overlap(left->operation, right->operation, GLOB_TEXT) &&
           pattern_lists_may_overlap(&left->resources, &right->resources) &&
           pattern_lists_may_overlap(&left->recipients, &right->recipients);
}
