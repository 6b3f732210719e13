/* Turns the four entities of one AuthZEN evaluation into the action that is decided on. */
#pragma once

#include "base/json/json_node.h"
#include "enforce/authority/evaluation.h"
#include "event/redact/redact.h"

enum entity {
    ENTITY_SUBJECT,
    ENTITY_ACTION,
    ENTITY_RESOURCE,
    ENTITY_CONTEXT,
    ENTITY_COUNT,
};

struct entities {
    struct node nodes[ENTITY_COUNT];
};

/* Those of an object. Each replaces its default whole. */
struct entities entities_of(struct node object, const struct entities *defaults);

/* Fails unless each that is there is an object. */
MUST_CHECK bool entities_check(const struct entities *entities, GError **error);

typedef struct action_reader ActionReader;

/* Borrows both. What is read lives in the arena. */
struct action_reader *action_reader_new(struct redactor *redactor, struct arena *arena);
void action_reader_free(struct action_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ActionReader, action_reader_free)

/* The entities must have passed json_check_strict(). A fault is ERROR_INPUT. */
MUST_CHECK bool action_reader_read(struct action_reader *reader, const struct entities *entities,
                                   struct evaluation *evaluation, GError **error);
