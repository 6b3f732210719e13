#include "collector/server/decisions/decider.h"

#include "collector/server/pool.h"
#include "collector/server/service_internal.h"

/* How long jobs may run before those that are decided get their commit. */
static const GTimeSpan group_time_max = 10 * G_TIME_SPAN_MILLISECOND;

struct waiting_job {
    struct decider_job job;
    uint64_t number; /* in order of submission, from 1 */
    GError *error;
};

struct decider {
    struct service *service;
    struct pool *thread;
    _Atomic uint64_t submitted;

    /* For that thread. */
    struct authority *authority;
    uint64_t taken;
    GPtrArray *group;      /* the jobs that wait for the next commit */
    uint64_t last_covered; /* the group's view of the log is recent enough for jobs up to this */
    int64_t group_deadline;
};

static void finish(struct waiting_job *waiting, const GError *error)
{
    waiting->job.done(waiting->job.context, waiting->error ? waiting->error : error);
    g_clear_error(&waiting->error);
    g_free(waiting);
}

static void commit_group(struct decider *decider)
{
    if (decider->group->len == 0)
        return;
    g_autoptr(GError) error = NULL;
    size_t stored = 0;
    if (authority_commit(decider->authority, &stored, &error) && stored > 0)
        health_note_write(decider->service->health);
    for (guint i = 0; i < decider->group->len; i++)
        finish(decider->group->pdata[i], error);
    g_ptr_array_set_size(decider->group, 0);
}

static bool begin_group(struct decider *decider, GError **error)
{
    decider->last_covered = decider->submitted;
    if (!authority_begin(decider->authority, error))
        return false;
    decider->group_deadline = g_get_monotonic_time() + group_time_max;
    return true;
}

static void run_job(void *element, void *context)
{
    struct decider *decider = context;
    struct waiting_job *waiting = element;
    decider->taken++;
    if (waiting->number > decider->last_covered)
        commit_group(decider);
    if (decider->group->len == 0 && !begin_group(decider, &waiting->error)) {
        finish(waiting, NULL);
        return;
    }
    g_ptr_array_add(decider->group, waiting);
    if (!waiting->job.decide(decider->authority, waiting->job.context, &waiting->error))
        g_assert(waiting->error);
    if (decider->taken == decider->submitted || g_get_monotonic_time() > decider->group_deadline)
        commit_group(decider);
}

struct decider *decider_new(struct service *service)
{
    struct decider *decider = g_new0(struct decider, 1);
    decider->service = service;
    decider->authority = authority_new(service->store, &service->digest_key);
    decider->group = g_ptr_array_new();
    decider->thread = pool_new("decider", 1, run_job, decider);
    return decider;
}

void decider_free(struct decider *decider)
{
    if (!decider)
        return;
    pool_free(decider->thread);
    g_ptr_array_unref(decider->group);
    authority_free(decider->authority);
    g_free(decider);
}

void decider_submit(struct decider *decider, const char *owner, struct decider_job job)
{
    struct waiting_job *waiting = g_new(struct waiting_job, 1);
    *waiting = (struct waiting_job){ .job = job, .number = ++decider->submitted };
    pool_push_for(decider->thread, owner, waiting);
}
