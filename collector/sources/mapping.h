/* The operator's word on where a format's fields are; docs/sources.md has the syntax. Once built, a
 * mapping never changes, and threads may share it. */
#pragma once

#include "collector/sources/reading.h"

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

/* Once all is added: whether the options fit each other and the format. Fails with ERROR_USAGE. */
MUST_CHECK bool mapping_check(const struct mapping *mapping, const struct source_format *format,
                              GError **error);

/* The functions below take NULL for an empty mapping. */

const char *mapping_logformat(const struct mapping *mapping);

/* Whether it has no rule that could change or skip an event. */
bool mapping_is_empty(const struct mapping *mapping);

/* Whether it has an `only`. */
bool mapping_is_selective(const struct mapping *mapping);

/* Where paths lead: to `lookup` if there is one, else into `json`. */
struct record {
    struct node json;
    record_lookup *lookup;
    const void *context;
};

/* Sets the mapped fields of the event being read. False if the record is to be skipped. */
bool mapping_apply(const struct mapping *mapping, const struct record *record,
                   struct reading *reading);
