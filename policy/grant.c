#include "policy/grant.h"

#include "event/tools/known_tools.h"
#include "policy/pattern_recipient.h"

enum effect request_effect_of(const struct event *event)
{
    const bool is_hint = event_number(event, FIELD_EFFECT_SOURCE) == EFFECT_SOURCE_HINT;
    return is_hint ? EFFECT_UNKNOWN : (enum effect)event_number(event, FIELD_EFFECT);
}

struct request request_of(const struct event *event)
{
    struct request request = {
        .operation = text_part_of(event_text(event, FIELD_OPERATION)),
        .effect = request_effect_of(event),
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

/* A pattern for all below a folder covers a listing or search of the folder itself. On the web,
 * that is another resource. */
static enum match match_own_folder(const struct location *pattern, const struct request *request)
{
    const struct text_part path = pattern->path;
    const size_t suffix = strlen("/**");
    if (request->effect != EFFECT_READ || request->is_file || request->resource.is_web ||
        path.size <= suffix || memcmp(path.text + path.size - suffix, "/**", suffix) != 0)
        return MATCH_NO;
    struct location folder = *pattern;
    folder.path.size -= suffix;
    const enum match match = pattern_match(&folder, &request->resource);
    return match != MATCH_NO && reading_of(request->operation.text, EFFECT_READ) != READS_FILE
               ? match
               : MATCH_NO;
}

/* mcp://SERVER covers that server's tools, whether or not a record says what they touched. */
static enum match match_server(const struct location *pattern, const struct request *request)
{
    size_t size = 0;
    const char *server =
        text_part_is(pattern->scheme, "mcp") ? mcp_server_of(request->operation.text, &size) : NULL;
    if (!server)
        return MATCH_NO;
    g_autofree char *url = g_strdup_printf("mcp://%.*s", (int)size, server);
    const struct location location = location_of(url);
    return pattern_match(pattern, &location);
}

static enum match match_indirectly(const struct location *pattern, const struct request *request)
{
    /* Only the server knew where a relative path started. */
    if (request->resource.path.text && !request->resource.scheme.text &&
        text_part_is(pattern->scheme, "file") && tool_takes_path(request->operation.text))
        return MATCH_UNKNOWN;
    const enum match folder = match_own_folder(pattern, request);
    const enum match server = match_server(pattern, request);
    return MAX(folder, server);
}

static bool sets_no_limit(const struct pattern_list *list, const struct location *location)
{
    return list->count == 0 || (list->is_optional && !location->path.text);
}

static enum match match_resource(const struct pattern_list *list, const struct request *request)
{
    enum match best = sets_no_limit(list, &request->resource) ? MATCH_YES : MATCH_NO;
    for (size_t i = 0; i < list->count && best != MATCH_YES; i++) {
        const enum match direct = pattern_match(&list->patterns[i], &request->resource);
        const enum match found =
            direct == MATCH_NO ? match_indirectly(&list->patterns[i], request) : direct;
        best = MAX(best, found);
    }
    return best;
}

enum match grant_covers_directly(const struct grant *grant, const struct request *request)
{
    if (!(grant->effects & EFFECT_BIT(request->effect)))
        return MATCH_NO;
    const enum match operation = glob_match(grant->operation, GLOB_TEXT, request->operation);
    if (operation == MATCH_NO)
        return MATCH_NO;
    const enum match resource = match_resource(&grant->resources, request);
    const enum match recipient =
        sets_no_limit(&grant->recipients, &request->recipient)
            ? MATCH_YES
            : patterns_cover_recipient(&grant->recipients, &request->recipient);
    return MIN(operation, MIN(resource, recipient));
}

enum match grant_covers(const struct grant *grant, const struct request *request)
{
    enum match best = grant_covers_directly(grant, request);
    for (size_t i = 0; request->is_tunnel && i < grant->resources.count; i++) {
        const enum match admitted =
            pattern_admits_tunnel(&grant->resources.patterns[i], &request->resource);
        best = MAX(best, admitted);
    }
    return best;
}

enum match pattern_admits(const struct location *pattern, const struct request *request)
{
    const enum match direct = pattern_match(pattern, &request->resource);
    const enum match tunnel =
        request->is_tunnel ? pattern_admits_tunnel(pattern, &request->resource) : MATCH_NO;
    if (direct == MATCH_NO && tunnel == MATCH_NO)
        return match_indirectly(pattern, request) == MATCH_NO ? MATCH_NO : MATCH_UNKNOWN;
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
           same_value(left, right, "resources") && same_value(left, right, "recipients") &&
           left->resources.is_optional == right->resources.is_optional &&
           left->recipients.is_optional == right->recipients.is_optional;
}

static bool pattern_lists_may_overlap(const struct pattern_list *left,
                                      const struct pattern_list *right)
{
    for (size_t l = 0; l < left->count; l++)
        for (size_t r = 0; r < right->count; r++)
            if (patterns_may_overlap(&left->patterns[l], &right->patterns[r]))
                return true;
    return left->count == 0 || right->count == 0 || (left->is_optional && right->is_optional);
}

bool grants_may_overlap(const struct grant *left, const struct grant *right)
{
    return (left->effects & right->effects) != 0 &&
           globs_may_overlap(left->operation, right->operation, GLOB_TEXT) &&
           pattern_lists_may_overlap(&left->resources, &right->resources) &&
           pattern_lists_may_overlap(&left->recipients, &right->recipients);
}
