/* A recorded tool call becomes an event for each target that the operator's --tools finds in its
 * arguments, and one event if the tool is not declared:
 *
 *     g_auto(DeclaredCall) call = { 0 };
 *     do { begin and describe; declared_call_next(); map; } while (declared_call_emit());
 */
#pragma once

#include "collector/sources/mapping/mapping.h"
#include "event/tools/tools.h"

typedef struct declared_call {
    struct tool_call
        call; /* without targets unless the tool is declared, or a known MCP server's */
    guint emitted;
} DeclaredCall;

void declared_call_clear(struct declared_call *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DeclaredCall, declared_call_clear)

/* Sets effect, resource and recipient from the next target. The mapping's `operation` and
 * `arguments` override `tool` and `arguments`. `unnamed` is a call's only argument, from a source
 * that drops its name; it may be empty. */
void declared_call_next(struct declared_call *call, const struct mapping_input *record,
                        struct emitter *emitter, struct bytes tool, struct node arguments,
                        struct bytes unnamed);

/* Emits the event, which is already mapped. True while targets remain. */
bool declared_call_emit(struct declared_call *call, struct emitter *emitter);
