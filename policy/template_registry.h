/* The registered versions of every template. A registered version never changes. */
#pragma once

#include "policy/template.h"

typedef struct registry Registry;

struct registry *registry_new(void);
/* registry_free() then frees it only for its last holder. */
struct registry *registry_ref(struct registry *registry);
void registry_free(struct registry *registry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Registry, registry_free)

/* Takes the template, whose version must be new. `time` is when it was registered. */
void registry_insert(struct registry *registry, struct template *added, int64_t time);

/* In strcmp order. The array is the caller's; the names and all else below are the registry's. */
GPtrArray *registry_names(const struct registry *registry);

/* Every `struct template` of this name, by rising version. Where there is none, fails with
 * ERROR_USAGE and a suggestion. */
const GPtrArray *registry_versions(const struct registry *registry, const char *name,
                                   GError **error);

/* NULL if it is not registered. */
const struct template *registry_find(const struct registry *registry, const char *name,
                                     int64_t version);

/* The newest version that was registered by `time`, else the first. NULL for an unknown name. */
const struct template *registry_find_at(const struct registry *registry, const char *name,
                                        int64_t time);

/* Each baseline that binds at that time, and then NULL. `*position` starts at 0. `registry` may be
 * NULL. */
const struct template *registry_next_baseline(const struct registry *registry, int64_t time,
                                              size_t *position);

/* Appends every version of each template that has ever been a baseline. */
void registry_list_baselines(const struct registry *registry, GPtrArray *list);

/* Whether any template has more than one version. */
bool registry_has_several_versions(const struct registry *registry);

/* Whether some grant of some version needs approval, or could need it beside a `deny`. */
bool registry_has_approvals(const struct registry *registry);
