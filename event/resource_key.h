/* Hashes of a resource's host and path, which are the parts that two components reporting one
 * request agree on. Keys come from secret_hash(), so they compare only within a process and are
 * never stored. */
#pragma once

#include "event/event.h"

struct resource_key {
    uint64_t host;          /* 0 if the resource names none */
    uint64_t host_and_path; /* host and path, without the query; 0 without a resource */
};

struct resource_key resource_key_of(const struct event *event);

/* The secret_hash() of a string or of a string field; 0 if it is absent. */
uint64_t text_key(const char *text);
uint64_t text_key_of(const struct event *event, enum field_id id);

/* One key from two, of which the order matters. Never 0. */
uint64_t key_combine(uint64_t first, uint64_t second);
