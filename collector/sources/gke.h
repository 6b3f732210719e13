/* GKE delivers Kubernetes audit events as Cloud Audit Logs entries. */
#pragma once

#include "collector/sources/emitter.h"

/* The audit event that the entry stands for, so that one mapping fits both. It lasts as long as
 * emitter_arena(). Absent if this is no such entry. */
struct node gke_audit_event(struct emitter *emitter, struct node entry);
