/* A mapping holds the operator's options (--map, --set, --only and so on) that say where an event's
 * fields are in a source's records. The manual has the syntax. Once built, threads may share a
 * mapping: it changes only to note, atomically, what has matched. */
#pragma once

#include "collector/sources/emitter.h"

struct tool_map;

typedef struct mapping Mapping;

struct mapping *mapping_new(void);
void mapping_free(struct mapping *mapping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mapping, mapping_free)

/* The names of the options, as flags or as keys of a configuration. Ends in NULL.
 *
 *     map        FIELD=PATH          set      FIELD=VALUE      only       PATH=VALUE
 *     translate  FIELD:FROM=TO       extract  FIELD=REGEX      logformat  FORMAT            */
extern const char *const mapping_options[];

/* Fails with ERROR_USAGE. */
MUST_CHECK bool mapping_add(struct mapping *mapping, const char *option, const char *argument,
                            GError **error);

/* Borrows the operator's tool map, for the formats that record a call's arguments. */
void mapping_set_tools(struct mapping *mapping, const struct tool_map *tools);

/* Once all is added: whether the options fit each other and the format. Fails with ERROR_USAGE. */
MUST_CHECK bool mapping_check(const struct mapping *mapping, const struct source_format *format,
                              GError **error);

/* The functions below take NULL for an empty mapping. */

const char *mapping_logformat(const struct mapping *mapping);

/* Whether it has no rule that could change or skip an event. */
bool mapping_is_empty(const struct mapping *mapping);

/* Whether it has an `only`. */
bool mapping_is_selective(const struct mapping *mapping);

/* NULL if there is none. */
const struct tool_map *mapping_tools(const struct mapping *mapping);
void mapping_note_tools_used(const struct mapping *mapping);

/* The options that have matched nothing, such as "--map task=id". The caller frees the list. */
char **mapping_unmatched(const struct mapping *mapping);

/* One record of a source. Paths are resolved by `lookup` if it is set, and otherwise in `json`. */
struct mapping_input {
    struct node json;
    record_lookup *lookup;
    /* Optional, for a path that `lookup` does not know: returns the JSON value that a prefix of the
     * path names, and advances `path` past that prefix. */
    struct node (*enter)(const void *context, const char **path);
    const void *context;
};

/* Sets the mapped fields of the event being read. False if the record is to be skipped. */
bool mapping_apply(const struct mapping *mapping, const struct mapping_input *record,
                   struct emitter *emitter);

/* mapping_apply() in steps, for a format whose own decisions depend on the mapping. */

bool mapping_selects(const struct mapping *mapping, const struct mapping_input *record,
                     struct emitter *emitter);
void mapping_set_fields(const struct mapping *mapping, field_set allowed,
                        const struct mapping_input *record, struct emitter *emitter);

/* What --map finds for the field of this name, and what --set gives it. Either may be empty. */
struct bytes mapping_find(const struct mapping *mapping, const char *name,
                          const struct mapping_input *record, struct emitter *emitter);
struct bytes mapping_constant(const struct mapping *mapping, const char *name);

/* Emits an event to which the format has already applied those steps. */
static inline void mapping_emit_mapped(struct emitter *emitter)
{
    emitter_emit(emitter, NULL, NULL);
}
