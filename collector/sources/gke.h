/* GKE delivers Kubernetes audit events as Cloud Audit Logs entries. */
#pragma once

#include "collector/sources/emitter.h"

/* Converts the entry to a Kubernetes audit event, so that one mapping fits both. It lasts as long
 * as emitter_arena(). Absent if the entry is not from Kubernetes. */
struct node gke_audit_event(struct emitter *emitter, struct node entry);
