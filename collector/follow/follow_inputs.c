#include "collector/follow/follow_inputs.h"

#include "collector/record_dates.h"

/* Each file has a state of its own, so that several processes can follow into one log. */
struct input {
    struct state_db *state;
    struct follower *follower;
};

static void input_clear(void *element)
{
    struct input *input = element;
    follower_free(input->follower);
    state_close(input->state);
}

static bool input_open(struct input *input, const char *log_folder, const char *path,
                       const struct follow_options *options, GError **error)
{
    g_autofree char *folder = g_build_filename(log_folder, "follow", NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
    input->state = strcmp(path, "-") == 0 ? state_open_unused(folder, "stdin", error)
                                          : state_open(folder, name, error);
    if (!input->state)
        return fail_within(error, "cannot follow %s: ", path);
    input->follower = follower_new(input->state, path, options, error);
    return input->follower != NULL;
}

static bool commit_all(GArray *inputs, _Atomic(GError *) *store_error, GError **error)
{
    for (guint i = 0; i < inputs->len && !*store_error; i++) {
        if (!state_commit(g_array_index(inputs, struct input, i).state, error))
            return false;
    }
    return true;
}

static bool step_all(GArray *inputs, struct record_dates *dates, _Atomic(GError *) *store_error,
                     enum follow_step *busiest, GError **error)
{
    *busiest = FOLLOW_FINISHED;
    for (guint i = 0; i < inputs->len; i++) {
        const struct input *input = &g_array_index(inputs, struct input, i);
        enum follow_step step = FOLLOW_FINISHED;
        if (!follower_step(input->follower, &step, error))
            return false;
        if (*store_error)
            break;
        if (!record_dates_commit(dates, error) || !state_commit(input->state, error))
            return false;
        *busiest = MAX(*busiest, step);
    }
    return true;
}

bool follow_inputs(const char *log_folder, const char *const *operands,
                   const struct follow_options *options, struct follow_control control,
                   _Atomic(GError *) *store_error, GError **error)
{
    g_auto(GStrv) paths = follow_paths(operands);
    g_autoptr(GArray) inputs = g_array_new(FALSE, TRUE, sizeof(struct input));
    g_array_set_clear_func(inputs, input_clear);
    g_array_set_size(inputs, g_strv_length(paths));

    for (guint i = 0; i < inputs->len; i++) {
        if (!input_open(&g_array_index(inputs, struct input, i), log_folder, paths[i], options,
                        error))
            return false;
    }
    if (!commit_all(inputs, store_error, error))
        return false;

    enum follow_step step = FOLLOW_BUSY;
    for (bool stopping = false; !stopping && step != FOLLOW_FINISHED && !*store_error;) {
        stopping = control.stopping(); /* one more step takes what was written before the signal */
        if (!step_all(inputs, options->dates, store_error, &step, error))
            return false;
        if (step == FOLLOW_IDLE)
            control.wait(control.context);
    }
    for (guint i = 0; i < inputs->len; i++)
        follower_stop(g_array_index(inputs, struct input, i).follower);
    return commit_all(inputs, store_error, error);
}
