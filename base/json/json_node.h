/* JSON that is read where it lies. Only what is asked for is decoded, so nothing in the rest can
 * fail: not depth, NUL, invalid UTF-8, huge numbers or repeated keys, of which the last counts.
 * A look-up takes one pass over the objects on its path, and allocates nothing that lasts. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"

/* The borrowed spelling of one value. A zeroed node is absent, and every function takes one. */
struct node {
    struct bytes json;
};

enum node_type {
    NODE_ABSENT, /* or null */
    NODE_STRING,
    NODE_WORD, /* a number or a boolean */
    NODE_ARRAY,
    NODE_OBJECT,
};

/* Fails, with ERROR_INPUT, unless the text is one object whose own members are well formed. */
MUST_CHECK bool node_parse_object(struct bytes text, struct node *object, GError **error);

/* Whether the first thing in the text is a '{'. */
bool text_opens_object(struct bytes text);

/* Takes the object that the text starts with, asking only that its brackets close. */
bool node_take_object(struct bytes *text, struct node *object);

enum node_type node_type(struct node node);

static inline bool node_exists(struct node node)
{
    return node_type(node) != NODE_ABSENT;
}

/* A member by its exact name. */
struct node node_member(struct node object, const char *name);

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

/* Fails, with ERROR_USAGE, for a text that is no path. */
MUST_CHECK bool node_check_path(const char *path, GError **error);

/* The element after `previous`, or the first if that is zeroed. Zeroed at the end. */
struct node node_next(struct node array, struct node previous);

#define FOR_EACH_NODE(element, array) \
    for (struct node element = { 0 }; ((element) = node_next(array, element)).json.at != NULL;)

/* Whether the array closes after this element, or is empty if that is zeroed. The loop above also
 * ends at a syntax error. */
bool node_ends_after(struct node array, struct node last);

#define NODE_ARRAY_BROKEN "not JSON: a list of records is broken, and the rest of it was not read"

/* A string's content or a word's spelling, in place or in the arena. Empty for anything else. */
struct bytes node_text(struct node node, struct arena *arena);

/* Whether node_text() would be this. */
bool node_is(struct node node, const char *text);
