#include "collector/server/query_thread.h"

#include "base/priority.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

static bool open_pipe(int *reading_end, FILE **writing_end, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, "cannot make a pipe");
    *reading_end = ends[0];
    *writing_end = fdopen(ends[1], "w");
    if (*writing_end)
        return true;
    fail_errno(error, "cannot open a pipe");
    close(ends[1]);
    return false;
}

static void close_reading_ends(struct query_thread *self)
{
    if (self->results >= 0)
        close(self->results);
    if (self->diagnostics >= 0)
        close(self->diagnostics);
    self->results = self->diagnostics = -1;
}

static void close_writing_ends(struct query_thread *self)
{
    g_clear_pointer(&self->out.results, fclose);
    g_clear_pointer(&self->out.diagnostics, fclose);
    output_clear(&self->out);
}

static void *run_query(void *context)
{
    struct query_thread *self = context;
    const struct remote_query *query = self->query;
    const struct service *service = query->service;
    const struct remote_context remote = {
        .out = &self->out,
        .store = service->store,
        .tenant = query->token->tenant,
        .config_path = service->options.config_path,
        .memory_limit = query->memory_limit,
        .cancelled = &self->cancelled,
    };
    thread_lower_priority();
    self->status = service->options.run_query(query->words, &remote);
    close_writing_ends(self);
    malloc_trim(0); /* or the collector would stay as large as its largest query */
    return NULL;
}

bool query_thread_start(struct query_thread *self, const struct remote_query *query, GError **error)
{
    *self = (struct query_thread){ .results = -1, .diagnostics = -1, .query = query };
    if (open_pipe(&self->results, &self->out.results, error) &&
        open_pipe(&self->diagnostics, &self->out.diagnostics, error)) {
        /* Each diagnostic must arrive whole, and in its place among the results. */
        (void)setvbuf(self->out.diagnostics, NULL, _IONBF, 0);
        self->thread = g_thread_try_new("query", run_query, self, error);
    }
    if (self->thread)
        return true;
    close_writing_ends(self);
    close_reading_ends(self);
    return false;
}

/* The flag ends a scan that prints nothing, and closing the pipes ends a write that is blocked. */
uint8_t query_thread_finish(struct query_thread *self)
{
    self->cancelled = true;
    close_reading_ends(self);
    g_thread_join(self->thread);
    return self->status;
}
