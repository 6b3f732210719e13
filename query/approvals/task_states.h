/* The states of some tasks, read without their other actions, so that a long task costs no more
 * than a short one. */
#pragma once

#include "policy/task_state.h"
#include "query/history.h"

/* Two tenants may use one id, and then have a task each. */
struct known_task {
    const char *id, *tenant; /* the tenant may be NULL */
    struct task_state state;
    GPtrArray *records;       /* that the state borrows from */
    uint64_t untrusted_reads; /* pieces of evidence that it fetched */
    GString *rows;            /* the records, packed, until it is known that the task is kept */
};

/* Zeroed to start. */
typedef struct task_states {
    GPtrArray *list; /* of struct known_task, in the order of their first records */
    GHashTable *by_key;
    struct registry *registry;
    struct arena memory;
} TaskStates;

enum task_choice {
    TASKS_ALL,
    TASKS_UNENDED, /* those that have a start and no end */
};

/* Reads the tasks whose ids are the keys of `ids`. A task with no start, end, transition, answer or
 * evidence is left out. */
MUST_CHECK bool task_states_read(struct task_states *states, struct history *history,
                                 GHashTable *ids, enum task_choice choice, GError **error);
void task_states_clear(struct task_states *states);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TaskStates, task_states_clear)

/* The task of an attributed record, or NULL. */
struct known_task *task_states_find(const struct task_states *states, const struct event *record);

/* A filter on the ids of the tasks, of which there must be some. The caller frees it. */
struct filter *task_states_filter(const struct task_states *states);

/* Tells the task of an attributed record from any other. The caller frees it. */
char *task_key_of(const struct event *record);
