#include "collector/server/decisions/authzen_request.h"

#include "base/json/json_strict.h"
#include "base/text.h"
#include "collector/server/decisions/authzen_action.h"

static const char *const semantic_names[] = {
    [EXECUTE_ALL] = "execute_all",
    [DENY_ON_FIRST_DENY] = "deny_on_first_deny",
    [PERMIT_ON_FIRST_PERMIT] = "permit_on_first_permit",
};

static bool read_semantic(struct node options, enum evaluations_semantic *semantic, GError **error)
{
    if (node_exists(options) && node_type(options) != NODE_OBJECT)
        return fail(error, ERROR_INPUT, "\"options\" must be an object");
    const struct node name = node_member(options, "evaluations_semantic");
    for (size_t i = 0; i < G_N_ELEMENTS(semantic_names); i++) {
        if (!node_exists(name) || node_is(name, semantic_names[i])) {
            *semantic = (enum evaluations_semantic)i;
            return true;
        }
    }
    return fail(error, ERROR_INPUT, "\"options.evaluations_semantic\" must be %s, %s or %s",
                semantic_names[0], semantic_names[1], semantic_names[2]);
}

/* Each item's defaults are read anew, so they count towards the limit each time. */
static bool measure(struct authzen_request *request, struct node list,
                    const struct entities *defaults, GError **error)
{
    size_t bytes = 0;
    FOR_EACH_NODE(item, list) {
        const struct entities entities = entities_of(item, defaults);
        for (size_t i = 0; i < ENTITY_COUNT; i++)
            bytes += entities.nodes[i].json.size;
        request->is_too_large = ++request->count > EVALUATIONS_MAX || bytes > EVALUATIONS_MAX_BYTES;
        if (request->is_too_large)
            return fail(error, ERROR_INPUT,
                        "a request may have %d evaluations, which with their defaults take %d "
                        "bytes; send fewer at a time",
                        EVALUATIONS_MAX, EVALUATIONS_MAX_BYTES);
    }
    return true;
}

static void read_items(struct authzen_request *request, struct node list,
                       const struct entities *defaults, struct action_reader *reader)
{
    struct authzen_item *next = request->items;
    FOR_EACH_NODE(item, list) {
        g_autoptr(GError) fault = NULL;
        const struct entities entities = entities_of(item, defaults);
        *next = (struct authzen_item){ 0 };
        if (node_type(item) != NODE_OBJECT)
            next->fault = "an evaluation must be an object";
        else if (!action_reader_read(reader, &entities, &next->evaluation, &fault))
            next->fault = arena_strdup(&request->memory, fault->message);
        next++;
    }
}

static bool parse_body(struct bytes body, struct node *object, GError **error)
{
    text_skip(&body, UTF8_BOM);
    return (node_parse_object(body, object, error) && json_check_strict(body, NULL, NULL, error)) ||
           fail_within(error, "the body is refused: ");
}

bool authzen_request_read(struct authzen_request *request, struct bytes body, bool may_be_batch,
                          struct redactor *redactor, GError **error)
{
    struct node object;
    if (!parse_body(body, &object, error))
        return false;
    const struct entities top = entities_of(object, &(struct entities){ 0 });
    const struct node list = may_be_batch ? node_member(object, "evaluations") : (struct node){ 0 };
    if (node_exists(list) && node_type(list) != NODE_ARRAY)
        return fail(error, ERROR_INPUT, "\"evaluations\" must be an array");
    if (!entities_check(&top, error) || !measure(request, list, &top, error) ||
        (may_be_batch && !read_semantic(node_member(object, "options"), &request->semantic, error)))
        return false;

    request->is_batch = request->count > 0;
    request->count = MAX(request->count, 1);
    request->items = arena_new(&request->memory, struct authzen_item, request->count);
    g_autoptr(ActionReader) reader = action_reader_new(redactor, &request->memory);
    if (request->is_batch) {
        read_items(request, list, &top, reader);
        return true;
    }
    request->items[0] = (struct authzen_item){ 0 };
    return action_reader_read(reader, &top, &request->items[0].evaluation, error);
}

void authzen_request_clear(struct authzen_request *request)
{
    arena_clear(&request->memory);
}
