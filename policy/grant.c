#include "policy/grant.h"

#include "event/tools/known_tools.h"
#include "policy/patterns/command_pattern.h"
#include "policy/patterns/pattern_recipient.h"

struct amounts amounts_sum(struct amounts left, struct amounts right)
{
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        left.of[measure] += MIN(right.of[measure], INTEGER_MAX - left.of[measure]);
    return left;
}

const char *measure_key(enum measure measure)
{
    static const char *const keys[] = {
        [MEASURE_USES] = "max_uses",
        [MEASURE_RECORDS] = "max_records",
        [MEASURE_BYTES_OUT] = "max_bytes_out",
    };
    return keys[measure];
}

enum effect request_effect_of(const struct event *event)
{
    const bool is_hint = event_number(event, FIELD_EFFECT_SOURCE) == EFFECT_SOURCE_HINT;
    return is_hint ? EFFECT_UNKNOWN : (enum effect)event_number(event, FIELD_EFFECT);
}

struct request request_of(const struct event *event, const struct task_folders *folders)
{
    struct request request = {
        .operation = text_part_of(event_text(event, FIELD_OPERATION)),
        .effect = request_effect_of(event),
        .resource = location_of(event_text(event, FIELD_RESOURCE)),
        .recipient = location_of(event_text(event, FIELD_RECIPIENT)),
        .named_as = event_attr(event, NAMED_AS_ATTR),
        .part = shell_part_of(event),
        .command = event_text(event, FIELD_COMMAND),
        .has_unknown_targets = event_has_unknown_targets(event),
        .folders = folders,
    };
    request.is_tunnel = request.effect == EFFECT_CONNECT && !request.resource.scheme.text &&
                        request.resource.port.text;
    return request;
}

bool requests_are_same(const struct event *left, const struct event *right)
{
    return events_agree(left, right,
                        FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_EFFECT) |
                            FIELD_BIT(FIELD_RESOURCE) | FIELD_BIT(FIELD_RECIPIENT) |
                            FIELD_BIT(FIELD_COMMAND));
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
enum match pattern_match_server(const struct location *pattern, const struct request *request)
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
    const enum match server = pattern_match_server(pattern, request);
    return MAX(folder, server);
}

static enum match match_expanded(const struct location *pattern, const struct request *request)
{
    const enum match direct = pattern_match(pattern, &request->resource);
    return direct == MATCH_NO ? match_indirectly(pattern, request) : direct;
}

typedef enum match pattern_matcher(const struct location *pattern, const struct request *request);

/* Gives the matcher the pattern with its variable expanded. */
static enum match match_pattern(pattern_matcher *matcher, const struct location *pattern,
                                const struct request *request)
{
    if (!pattern->variable)
        return matcher(pattern, request);
    struct location expanded = *pattern;
    struct pattern_buffer buffer UNZEROED;
    return pattern_expand(&expanded, request->folders, &request->resource, &buffer)
               ? matcher(&expanded, request)
               : MATCH_NO;
}

static enum match match_resource(const struct pattern_list *list, const struct request *request)
{
    enum match best = pattern_list_is_open(list, &request->resource) ? MATCH_YES : MATCH_NO;
    for (size_t i = 0; i < list->count && best != MATCH_YES; i++) {
        const enum match found = match_pattern(match_expanded, &list->patterns[i], request);
        best = MAX(best, found);
    }
    return best;
}

static bool is_program_file(const struct request *request)
{
    return request->part == PART_PROGRAM && request->resource.scheme.text;
}

static enum match match_command(const struct grant *grant, const struct request *request)
{
    if (grant->command_count == 0)
        return MATCH_YES;
    for (size_t i = 0; !is_program_file(request) && i < grant->command_count; i++) {
        if (request->command && command_is_granted_by(request->command, grant->commands[i]))
            return MATCH_YES;
        /* Some records name only the program. */
        if (!request->command && request->part == PART_PROGRAM &&
            command_pattern_names(grant->commands[i], request->resource.path.text))
            return MATCH_UNKNOWN;
    }
    return MATCH_NO;
}

bool grant_takes_as_unreadable(const struct grant *grant, const struct request *request)
{
    return request->part == PART_UNREADABLE ||
           (request->part == PART_PROGRAM && request->has_unknown_targets && grant->is_confined &&
            (!grant->allows_unknown_targets || request->has_doubtful_arguments));
}

/* Leave to read a folder is no leave to run what is in it, nor is a bare grant of the shell leave
 * to touch every file. */
static bool fits_shell_part(const struct grant *grant, const struct request *request)
{
    const bool has_resources = grant->resources.count > 0;
    const bool has_effects = grant->effects != ANY_EFFECT;
    if (grant_takes_as_unreadable(grant, request))
        return !has_resources && grant->command_count == 0;
    if (is_program_file(request))
        return !has_resources || has_effects || !text_part_is(grant->operation, "*");
    if (request->part == PART_TARGET)
        return has_resources || has_effects ||
               (grant->command_count == 0 && text_part_is(grant->operation, "*"));
    return true;
}

enum match grant_covers_directly(const struct grant *grant, const struct request *request)
{
    if (!(grant->effects & EFFECT_BIT(request->effect)) ||
        (request->part && !fits_shell_part(grant, request)))
        return MATCH_NO;
    /* A file that any tool may touch, the shell may touch too. */
    const enum match operation = request->part == PART_TARGET && grant->resources.count > 0
                                     ? MATCH_YES
                                     : glob_match(grant->operation, GLOB_TEXT, request->operation);
    const enum match command = operation ? match_command(grant, request) : MATCH_NO;
    if (command == MATCH_NO)
        return MATCH_NO;
    const enum match resource = match_resource(&grant->resources, request);
    const enum match recipient =
        pattern_list_is_open(&grant->recipients, &request->recipient)
            ? MATCH_YES
            : patterns_cover_recipient(&grant->recipients, &request->recipient);
    return MIN(MIN(operation, command), MIN(resource, recipient));
}

enum match grant_covers(const struct grant *grant, const struct request *request)
{
    enum match best = grant_covers_directly(grant, request);
    /* A shell's own connection is no proxy's tunnel: it may carry anything to any port. */
    const bool is_tunnel = request->is_tunnel && (request->part != PART_TARGET ||
                                                  (grant->effects & EFFECT_BIT(EFFECT_CONNECT)));
    for (size_t i = 0; is_tunnel && i < grant->resources.count; i++) {
        const enum match admitted =
            pattern_admits_tunnel(&grant->resources.patterns[i], &request->resource);
        best = MAX(best, admitted);
    }
    return best;
}

static enum match admit_expanded(const struct location *pattern, const struct request *request)
{
    const enum match direct = pattern_match(pattern, &request->resource);
    const enum match tunnel =
        request->is_tunnel ? pattern_admits_tunnel(pattern, &request->resource) : MATCH_NO;
    if (direct == MATCH_NO && tunnel == MATCH_NO)
        return match_indirectly(pattern, request) == MATCH_NO ? MATCH_NO : MATCH_UNKNOWN;
    return MAX(direct, tunnel);
}

enum match pattern_admits(const struct location *pattern, const struct request *request)
{
    return match_pattern(admit_expanded, pattern, request);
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
           same_value(left, right, "commands") &&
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

static bool commands_may_overlap(const struct grant *left, const struct grant *right)
{
    for (size_t l = 0; l < left->command_count; l++)
        for (size_t r = 0; r < right->command_count; r++)
            if (command_patterns_may_overlap(left->commands[l], right->commands[r]))
                return true;
    return left->command_count == 0 || right->command_count == 0;
}

bool grants_may_overlap(const struct grant *left, const struct grant *right)
{
    return (left->effects & right->effects) != 0 && commands_may_overlap(left, right) &&
           globs_may_overlap(left->operation, right->operation, GLOB_TEXT) &&
           pattern_lists_may_overlap(&left->resources, &right->resources) &&
           pattern_lists_may_overlap(&left->recipients, &right->recipients);
}

bool grants_may_share_tunnel(const struct grant *open, const struct grant *other)
{
    const struct location anything = location_of("**");
    const struct location *patterns = open->resources.count ? open->resources.patterns : &anything;
    for (size_t l = 0; l < MAX(open->resources.count, 1); l++)
        for (size_t r = 0; r < other->resources.count; r++)
            if (patterns_may_share_tunnel(&patterns[l], &other->resources.patterns[r]))
                return true;
    return false;
}
