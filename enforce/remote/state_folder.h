/* The small JSON files in which the harnesses of an outbox keep what they know of their collector.
 * Each is private, and is replaced whole, so reading needs no lock.
 *
 * Each destination has a folder. Tasks have one beside those, since harnesses with several tokens
 * may share a task, and one lock is for all. */
#pragma once

#include "base/json/json.h"
#include "store/db/folder.h"

#define TASKS_FOLDER "tasks"

/* A file that nobody has used for this long is deleted. */
#define STATE_LIFETIME (30 * G_TIME_SPAN_DAY)

/* The tasks' folder, from a destination's. The caller frees it. */
char *state_folder_of_tasks(const char *folder);

/* Hold it from reading a file until it is written, and never while waiting for the network. */
MUST_CHECK struct file_lock *state_folder_lock(const char *folder, GError **error);

/* A new reference to the file's object. NULL if it is missing, and JSON's null if it is empty,
 * damaged or unreadable. */
json_t *state_file_read(const char *folder, const char *name);

/* Unless `is_durable`, a power loss may leave the file as it was before, or empty. */
MUST_CHECK bool state_file_write(const char *folder, const char *name, const json_t *content,
                                 bool is_durable, GError **error);

void state_file_note_use(const char *folder, const char *name);

/* Deletes the files that have outlived STATE_LIFETIME. It looks once a day. */
void state_folder_sweep(const char *folder);
