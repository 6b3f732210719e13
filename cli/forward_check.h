/* `forward --check`: compares an OpenSearch index with the log, and prints what differs. */
#pragma once

#include "cli/args.h"
#include "net/client/destination.h"

/* Opens the log itself, so the caller must not have it open. */
enum status forward_check(struct output *out, const struct destination *destination,
                          const struct args *args, GError **error);
