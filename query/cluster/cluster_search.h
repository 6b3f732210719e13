/* The searches that a cluster source sends. Each result is a new reference. */
#pragma once

#include "base/json/json.h"
#include "store/selection.h"

/* Finds all that the selection holds, and perhaps more: a document has its values as attributed
 * when it was sent, and its time in milliseconds. */
json_t *search_filter(const struct selection *selection);

/* Adds a condition to what search_filter() returned. */
void search_require_field(json_t *filter, enum field_id id);

/* Leaves out the records before this one, in the order of origin and index. */
void search_start_at(json_t *filter, const char *origin, uint64_t index);

/* A search for opensearch_scan(), sorted by the field `first` unless that is NULL, and then by
 * origin and index. Takes ownership of the filter. */
json_t *search_records(json_t *filter, const struct selection *selection, const char *first);

/* Aggregation "groups": a page of the records' counts by origin and by these fields, each with its
 * lowest and highest index as "first" and "last". Takes ownership of the filter. */
json_t *search_groups(json_t *filter, field_set grouped);

/* Aggregation "groups": a page of the named counters. Give each bucket to counter_is_whole(). */
json_t *search_counters(void);

/* Whether each number from the counter's lowest to its highest is there once, and none is only
 * claimed. Otherwise `*name` is the counter's, or NULL if the bucket has none. */
bool counter_is_whole(const json_t *bucket, const char **name);

/* A search for opensearch_scan(), of what counters_update() needs: the removals and the records
 * with a `seq`, but of named counters only those in the array. */
json_t *search_numbered(const struct selection *selection, const json_t *counters);
