/* Finds the resources of a CloudTrail record that lists none, in the parameters of its request. */
#pragma once

#include "collector/sources/emitter.h"

/* Appends each as struct bytes, which last as long as emitter_arena(). It stops after `limit`. */
void cloudtrail_find_resources(struct emitter *emitter, struct node record, GArray *found,
                               guint limit);
