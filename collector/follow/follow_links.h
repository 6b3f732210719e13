/* The names that a followed path stands for, when it leads through symbolic links. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Appends the path and each name that its links lead to, with their folders resolved. The last is
 * the file itself, which need not exist. `names` frees its elements with g_free(). */
void links_add_names(GPtrArray *names, const char *path);

/* Cuts the path to its folder. False at the top. */
bool path_cut_to_folder(char *path);

/* Whether the path or one of its folders is a link that was made since then, in nanoseconds. */
bool links_made_since(const char *path, int64_t since);

/* For a link that has moved from one file to another, lists the files that it may have led to
 * meanwhile. If the two are of one series, such as dated names, those between them go to
 * `between`. Otherwise any file that is named like both goes to `possible`. */
void links_find_passed(const char *from, const char *to, GPtrArray *between, GPtrArray *possible);
