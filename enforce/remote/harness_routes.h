/* What a harness with --to asks of its collector. Both routes need a token for the component
 * `harness`. They answer 403 where the token may not act on the task, or use the template.
 *
 *     GET  STATE_PATH?task=ID[&template=NAME]
 *     POST DECISIONS_PATH?task=ID&version=VERSION[&template=NAME]      the task's events, as lines
 *
 * Both answer with the task's state:
 *
 *     {"version": "...", "task": live_task_to_json(), "templates": registry_to_json(),
 *      "sender": "what outbox_note_sender() takes", "params_key": "..."}
 *
 * `params_key` is given once the task has started. By it, all of the task's machines give one call
 * the same `params`.
 *
 * `templates` has the task's version, the newest version of the template that was asked for, if it
 * is registered, and the baselines.
 *
 * The events are stored, all in one commit, only if the state still has that version and they fit
 * the budgets. The answer is then 200, with the state after them. Otherwise it is 409, with the
 * state by which to decide again, and nothing is stored. Nor is anything after another 4xx. */
#pragma once

#define STATE_PATH "/v1/harness/state"
#define DECISIONS_PATH "/v1/harness/decisions"
