#include "collector/server/decisions/authzen_action.h"

#include "base/json/json_canonical.h"
#include "collector/sources/http_fields.h"
#include "event/event_builder.h"
#include "event/location.h"

static const char *const entity_names[ENTITY_COUNT] = { "subject", "action", "resource",
                                                        "context" };

/* What `context` may give, under the field's own name. An approval is bound to the first set. The
 * others may differ when the same request is sent again. */
#define BOUND_FIELDS                                                                      \
    (FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_BYTES_OUT) | FIELD_BIT(FIELD_RECORDS) | \
     FIELD_BIT(FIELD_CLASSIFICATION) | FIELD_BIT(FIELD_PARAMS))
#define CONTEXT_FIELDS                                                    \
    (BOUND_FIELDS | FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_ADDRESS) | \
     FIELD_BIT(FIELD_TRACE_ID) | FIELD_BIT(FIELD_SPAN_ID) | FIELD_BIT(FIELD_PARENT_SPAN_ID))

/* A subject, action or resource, as it was sent. */
struct named_entity {
    struct bytes type; /* an action has none */
    struct bytes name;
    struct node properties;
};

struct sent_member {
    struct bytes name, json;
};

struct action_reader {
    struct redactor *redactor;
    struct arena *arena;
    struct event_builder *builder;

    /* For the evaluation that is being read. Nothing here is redacted. */
    struct arena scratch;
    struct node context[FIELD_COUNT];
    GArray *members;
    GString *frozen, *canonical;
};

static void take_entity(struct bytes name, struct node value, void *context)
{
    struct entities *entities = context;
    for (size_t i = 0; i < ENTITY_COUNT; i++)
        if (text_is(name, entity_names[i]) && node_exists(value))
            entities->nodes[i] = value;
}

struct entities entities_of(struct node object, const struct entities *defaults)
{
    struct entities entities = *defaults;
    node_visit_members(object, take_entity, &entities);
    return entities;
}

bool entities_check(const struct entities *entities, GError **error)
{
    for (size_t i = 0; i < ENTITY_COUNT; i++)
        if (node_exists(entities->nodes[i]) && node_type(entities->nodes[i]) != NODE_OBJECT)
            return fail(error, ERROR_INPUT, "\"%s\" must be an object", entity_names[i]);
    return true;
}

struct action_reader *action_reader_new(struct redactor *redactor, struct arena *arena)
{
    struct action_reader *reader = g_new0(struct action_reader, 1);
    reader->redactor = redactor;
    reader->arena = arena;
    reader->builder = event_builder_new(redactor);
    reader->members = g_array_new(false, false, sizeof(struct sent_member));
    reader->frozen = g_string_new(NULL);
    reader->canonical = g_string_new(NULL);
    return reader;
}

void action_reader_free(struct action_reader *reader)
{
    event_builder_free(reader->builder);
    arena_clear(&reader->scratch);
    g_array_unref(reader->members);
    g_string_free(reader->frozen, true);
    g_string_free(reader->canonical, true);
    g_free(reader);
}

static bool read_required(struct action_reader *reader, struct node entity, const char *entity_name,
                          const char *key, struct bytes *text, GError **error)
{
    const struct node value = node_member(entity, key);
    if (!node_exists(value))
        return fail(error, ERROR_INPUT, "\"%s.%s\" is missing", entity_name, key);
    *text = node_text(value, &reader->scratch);
    return (node_type(value) == NODE_STRING && text->size > 0) ||
           fail(error, ERROR_INPUT, "\"%s.%s\" must be a string that is not empty", entity_name,
                key);
}

static bool read_entity(struct action_reader *reader, const struct entities *entities,
                        enum entity which, struct named_entity *named, GError **error)
{
    const struct node entity = entities->nodes[which];
    const char *name = entity_names[which];
    const bool is_action = which == ENTITY_ACTION;
    *named = (struct named_entity){ .properties = node_member(entity, "properties") };
    if (!node_exists(entity))
        return fail(error, ERROR_INPUT, "\"%s\" is missing", name);
    if (node_exists(named->properties) && node_type(named->properties) != NODE_OBJECT)
        return fail(error, ERROR_INPUT, "\"%s.properties\" must be an object", name);
    return (is_action || read_required(reader, entity, name, "type", &named->type, error)) &&
           read_required(reader, entity, name, is_action ? "name" : "id", &named->name, error);
}

static bool set_text(struct action_reader *reader, enum field_id id, struct bytes text,
                     GError **error)
{
    return event_builder_set_text(reader->builder, id, (const char *)text.at, text.size, error);
}

static bool set_scalar(struct action_reader *reader, enum field_id id, struct node value,
                       GError **error)
{
    const enum node_type type = node_type(value);
    if (type == NODE_ABSENT || type == NODE_STRING ||
        (type == NODE_LITERAL && fields[id].type == TYPE_INTEGER))
        return set_text(reader, id, node_text(value, &reader->scratch), error);
    return fail_wrong_type(id, error);
}

static bool set_field(struct action_reader *reader, enum field_id id, struct node value,
                      GError **error)
{
    if (fields[id].type != TYPE_TEXTS || node_type(value) != NODE_ARRAY)
        return set_scalar(reader, id, value, error);
    FOR_EACH_NODE(item, value)
        if (!set_scalar(reader, id, item, error))
            return false;
    return true;
}

static void note_context_member(struct bytes name, struct node value, void *context)
{
    struct action_reader *reader = context;
    enum field_id id = FIELD_TIME;
    if (field_find((const char *)name.at, name.size, &id))
        reader->context[id] = value;
}

static bool set_context(struct action_reader *reader, struct node context, GError **error)
{
    memset(reader->context, 0, sizeof reader->context);
    node_visit_members(context, note_context_member, reader);
    FOR_EACH_FIELD(id, CONTEXT_FIELDS)
        if (!set_field(reader, id, reader->context[id], error))
            return fail_within(error, "in \"context\", ");
    return true;
}

static bool set_property(struct action_reader *reader, enum entity which,
                         const struct named_entity *entity, enum field_id id, GError **error)
{
    return set_field(reader, id, node_member(entity->properties, fields[id].name), error) ||
           fail_within(error, "in \"%s.properties\", ", entity_names[which]);
}

static void add_member(struct bytes name, struct node value, void *context)
{
    struct action_reader *reader = context;
    const char *kept = arena_copy(&reader->scratch, name.at, name.size);
    const struct sent_member member = { { (const uint8_t *)kept, name.size }, value.json };
    if (node_exists(value))
        g_array_append_val(reader->members, member);
}

static int compare_members(const void *left, const void *right)
{
    return strcmp((const char *)((const struct sent_member *)left)->name.at,
                  (const char *)((const struct sent_member *)right)->name.at);
}

static void freeze_bytes(struct action_reader *reader, struct bytes bytes)
{
    put_blob(reader->frozen, bytes.at, bytes.size);
}

/* A client need not write a value in the same way twice. */
static void freeze_json(struct action_reader *reader, struct bytes json)
{
    g_string_truncate(reader->canonical, 0);
    if (json.size > 0)
        json_put_canonical(reader->canonical, json);
    freeze_bytes(reader, bytes_of(reader->canonical));
}

/* A property that is null is as one that is absent. */
static void freeze_entity(struct action_reader *reader, const struct named_entity *entity)
{
    freeze_bytes(reader, entity->type);
    freeze_bytes(reader, entity->name);
    g_array_set_size(reader->members, 0);
    node_visit_members(entity->properties, add_member, reader);
    g_array_sort(reader->members, compare_members);
    put_blob(reader->frozen, &reader->members->len, sizeof reader->members->len);
    for (guint i = 0; i < reader->members->len; i++) {
        freeze_bytes(reader, g_array_index(reader->members, struct sent_member, i).name);
        freeze_json(reader, g_array_index(reader->members, struct sent_member, i).json);
    }
}

/* Of the request before redaction, so that an approval of one query covers no other. */
static const char *digest_params(struct action_reader *reader, const struct named_entity *action,
                                 const struct named_entity *resource)
{
    g_string_truncate(reader->frozen, 0);
    freeze_entity(reader, action);
    freeze_entity(reader, resource);
    FOR_EACH_FIELD(id, BOUND_FIELDS)
        freeze_json(reader, node_exists(reader->context[id]) ? reader->context[id].json
                                                             : (struct bytes){ 0 });
    g_autoptr(GString) digest = g_string_new(NULL);
    digest_append(redactor_digester(reader->redactor), digest, DIGEST_FULL, reader->frozen->str,
                  reader->frozen->len);
    return arena_copy(reader->arena, digest->str, digest->len);
}

/* Only with a URL or a tunnel, since a tool that is called `get` may do anything. */
static void imply_effect(struct event *action)
{
    const enum effect effect = effect_of_http_method(text_of(event_text(action, FIELD_OPERATION)));
    if (effect && !event_has(action, FIELD_EFFECT) &&
        (effect == EFFECT_CONNECT || location_of(event_text(action, FIELD_RESOURCE)).is_web))
        event_set_number(action, FIELD_EFFECT, effect);
}

static const char *redact(struct action_reader *reader, enum field_id id, struct bytes text)
{
    const struct value clean =
        redactor_apply(reader->redactor, id, (const char *)text.at, text.size);
    return arena_copy(reader->arena, clean.text, clean.size);
}

static bool build_action(struct action_reader *reader, const struct named_entity *named,
                         struct node context, struct event *action, GError **error)
{
    struct event_builder *builder = reader->builder;
    event_builder_begin(builder);
    return event_builder_set_number(builder, FIELD_TIME, g_get_real_time(), error) &&
           event_builder_set_number(builder, FIELD_KIND, KIND_ACTION, error) &&
           event_builder_set_number(builder, FIELD_COMPONENT, COMPONENT_ENGINE, error) &&
           set_text(reader, FIELD_OPERATION, named[ENTITY_ACTION].name, error) &&
           set_text(reader, FIELD_RESOURCE, named[ENTITY_RESOURCE].name, error) &&
           set_property(reader, ENTITY_ACTION, &named[ENTITY_ACTION], FIELD_EFFECT, error) &&
           set_property(reader, ENTITY_RESOURCE, &named[ENTITY_RESOURCE], FIELD_CLASSIFICATION,
                        error) &&
           set_context(reader, context, error) && event_builder_finish(builder, action, error);
}

bool action_reader_read(struct action_reader *reader, const struct entities *entities,
                        struct evaluation *evaluation, GError **error)
{
    arena_reset(&reader->scratch);
    if (!entities_check(entities, error))
        return false;
    struct named_entity named[ENTITY_CONTEXT];
    for (enum entity which = ENTITY_SUBJECT; which < ENTITY_CONTEXT; which++)
        if (!read_entity(reader, entities, which, &named[which], error))
            return false;
    struct event action;
    if (!build_action(reader, named, entities->nodes[ENTITY_CONTEXT], &action, error))
        return false;
    imply_effect(&action);
    event_set_text(&action, FIELD_PARAMS,
                   digest_params(reader, &named[ENTITY_ACTION], &named[ENTITY_RESOURCE]));
    g_autofree char *made = event_has(&action, FIELD_REQUEST) ? NULL : g_uuid_string_random();
    if (made)
        event_set_text(&action, FIELD_REQUEST, made);

    const struct named_entity *subject = &named[ENTITY_SUBJECT];
    const enum field_id id = text_is(subject->type, SUBJECT_TASK) ? FIELD_TASK : FIELD_CREDENTIAL;
    *evaluation = (struct evaluation){
        .subject_type = redact(reader, FIELD_RULE, subject->type),
        .subject = redact(reader, id, subject->name),
        .action = event_copy(&action, reader->arena),
        .may_join_call =
            text_is(node_member(entities->nodes[ENTITY_CONTEXT], "join_call").json, "true"),
    };
    return true;
}
