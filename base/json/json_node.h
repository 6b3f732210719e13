/* Lazy, in-place JSON parsing. Only the values that are asked for are decoded, so the rest cannot
 * cause a failure through deep nesting, NUL, invalid UTF-8, huge numbers or duplicate keys (the
 * last one wins). A lookup takes one pass over the objects on its path, and keeps no allocation. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"

/* The borrowed JSON text of one value. A zeroed node is an absent value, which every function
 * accepts. */
struct node {
    struct bytes json;
};

enum node_type {
    NODE_ABSENT, /* or null */
    NODE_STRING,
    NODE_LITERAL, /* a number or a boolean */
    NODE_ARRAY,
    NODE_OBJECT,
};

/* Fails, with ERROR_INPUT, unless the text is one object whose own members are well formed. */
MUST_CHECK bool node_parse_object(struct bytes text, struct node *object, GError **error);

/* Whether the first thing in the text is a '{'. */
bool text_opens_object(struct bytes text);

/* Consumes the object at the start of the text, checking only that its brackets close. */
bool node_take_object(struct bytes *text, struct node *object);

enum node_type node_type(struct node node);

static inline bool node_exists(struct node node)
{
    return node_type(node) != NODE_ABSENT;
}

/* A member by its exact name. */
struct node node_member(struct node object, const char *name);

/* Likewise, but absent if the name is repeated: parsers differ on which value then counts. */
struct node node_sole_member(struct node object, const char *name);

/* Visits an object's members in one pass. The name is borrowed for the call. */
typedef void member_visitor(struct bytes name, struct node value, void *context);
void node_visit_members(struct node object, member_visitor *visit, void *context);

/* A value by its path: user.groups[0], chain[-1].sub, annotations["k8s.io/decision"]. A name that
 * holds dots is also found without the quotes. With [*] for every element, or [1:] for all but the
 * first, it is the first value. */
struct node node_get(struct node from, const char *path);

/* Visits each value that the path leads to. */
typedef void node_visitor(struct node value, void *context);
void node_visit(struct node from, const char *path, node_visitor *visit, void *context);

/* Fails, with ERROR_USAGE, if the path's syntax is invalid. */
MUST_CHECK bool node_check_path(const char *path, GError **error);

/* The element after `previous`, or the first if that is zeroed. Zeroed at the end. */
struct node node_next(struct node array, struct node previous);

#define FOR_EACH_NODE(element, array) \
    for (struct node element = { 0 }; ((element) = node_next(array, element)).json.at != NULL;)

/* Whether the array ends properly after `last`, or is empty if `last` is zeroed. FOR_EACH_NODE also
 * stops at a syntax error, and this tells the two apart. */
bool node_ends_after(struct node array, struct node last);

#define NODE_ARRAY_BROKEN "not JSON: a list of records is broken, and the rest of it was not read"

/* The decoded content of a string, or the literal text of a number or boolean; empty for anything
 * else. The result points into the JSON or into the arena. */
struct bytes node_text(struct node node, struct arena *arena);

/* Whether node_text() equals `text`. */
bool node_is(struct node node, const char *text);
