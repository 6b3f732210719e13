/* One call that several processes see: the hooks before and after it, a second hook of the same
 * client, and the MCP proxy of its server. Its note gives them all one request and one name, so
 * that the log has one action, even where the client gives the call no id. */
#pragma once

#include "enforce/conversation/notes.h"

/* How one process sees the call. */
struct sighting {
    enum note_flag seen_by;   /* a CALL_SEEN_BY, or CALL_SETTLED for an event after the call */
    const char *operation;    /* its name here */
    const char *id, *process; /* the client's, or NULL */
    const char *cwd;          /* or NULL */
    struct node arguments;    /* from shared_call_arguments() */
    bool is_refusal;          /* the event after the call says that it did not run */
    bool may_be_repeated;     /* the client may send this very event to a second hook */
};

/* A name or an id in a client's message, or NULL if it is empty. A NUL does not cut it short. */
const char *shared_call_text(struct node value, struct arena *arena);

/* The arguments in a spelling that does not depend on who wrote them, where JSON allows that. */
struct node shared_call_arguments(struct node arguments, struct arena *arena);

/* For a proxy: the task of the only conversation that has such a call waiting, or NULL. */
const char *shared_call_task(const struct notes *notes, const struct gate *gate,
                             const struct sighting *sighting);

/* Marks the waiting call of the gate's task as seen here too, and returns its note as it was
 * before, in the arena. NULL if there is none. */
const struct note *shared_call_claim(struct gate *gate, const struct sighting *sighting,
                                     struct arena *arena);

/* As gate_admit(), for a call that is described under its name here. If `earlier` is a note, the
 * call takes its name and request, and is decided again only if that could make a difference. A
 * hook leaves a note. */
struct admitted_call shared_call_admit(struct gate *gate, struct tool_call *call,
                                       const struct sighting *sighting, const struct note *earlier,
                                       const char *ruled_out);
