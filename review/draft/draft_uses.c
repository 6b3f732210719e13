/* The runs are read twice: first to find their work folders, and then for all that those leave. */
#include "review/draft/draft_uses.h"

#include "base/hash_table.h"
#include "policy/policy_decision.h"
#include "review/draft/guessed_home.h"
#include "review/draft/work_folders.h"
#include "review/patterns/task_paths.h"

struct gathering {
    struct draft_uses *uses;
    struct template_draft *draft;
    struct ceiling baselines;
    const struct suspects *suspects;
    struct work_folders *work_folders;
    struct task_folders folders; /* of the current run */
    uint32_t run;
    struct arena memory;
};

/* Returns the run's home if it had to be guessed. */
static const char *find_folders(struct gathering *gathering, const struct run *run, bool may_guess)
{
    arena_reset(&gathering->memory);
    const struct task_folders *named = task_folders_of(run->start, &gathering->memory);
    gathering->folders = named ? *named : (struct task_folders){ 0 };
    struct location *home = &gathering->folders.of[VARIABLE_HOME];
    if (home->path.text || !may_guess || !run->id)
        return NULL;
    const char *guessed = run_guess_home(run, &gathering->memory);
    *home = location_of(guessed);
    return guessed;
}

static enum visit survey_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct gathering *gathering = context;
    if (suspects_has(gathering->suspects, run))
        return VISIT_NEXT;
    const char *guessed = find_folders(gathering, run, true);
    if (guessed)
        g_hash_table_add(gathering->uses->guessed_homes, g_strdup(guessed));
    for (size_t i = 0; i < run->action_count; i++) {
        const struct request request = request_of(&run->actions[i].joined, &gathering->folders);
        if (run->actions[i].verdict == VERDICT_ALLOWED &&
            !policy_forbids(&gathering->baselines, &request))
            work_folders_add(gathering->work_folders, &request);
    }
    return VISIT_NEXT;
}

static bool observe_in_folders(struct gathering *gathering, const struct request *request)
{
    const struct template *template = gathering->uses->of_folders;
    for (size_t i = 0; i < template->grant_count; i++) {
        if (!request->recipient.path.text &&
            grant_covers(&template->grants[i], request) == MATCH_YES) {
            run_set_add(&gathering->uses->folder_runs[i][request->effect], gathering->run);
            return true;
        }
    }
    return false;
}

/* The pattern for a glob is all that lies below its folder, which must not be a whole home. */
static bool takes_whole_home(const char *name)
{
    static const char *const above[] = { "file:///**", "file:///home/**", "file:///Users/**",
                                         NULL };
    if (!name || !g_str_has_prefix(name, "file:") || name_is_literal(SIDE_RESOURCE, name))
        return false;
    g_autofree char *pattern = literal_pattern(SIDE_RESOURCE, name);
    return pattern && (g_strv_contains(above, pattern) ||
                       g_str_equal(pattern + home_prefix_size(pattern), "/**"));
}

static char sort_of(const struct request *request)
{
    if (request->part == PART_TARGET)
        return (char)(SORT_TARGET + request->effect);
    if (request->part == PART_UNREADABLE)
        return SORT_UNREADABLE;
    return request->part == PART_PROGRAM && request->command ? SORT_SCRIPT : SORT_TOOL;
}

/* False if no grant can safely name the request. */
static bool observe(struct gathering *gathering, const struct event *event)
{
    struct draft_uses *uses = gathering->uses;
    const struct request request = request_of(event, &gathering->folders);
    if (request.part == PART_BUILTINS || observe_in_folders(gathering, &request))
        return true;
    if (request.part == PART_PROGRAM && request_has_plain_command(&request))
        return command_uses_add(
            &uses->programs[request.has_unknown_targets ? PROGRAMS_OPAQUE : PROGRAMS_READ],
            request.command, gathering->run);
    const char sort = sort_of(&request);
    const char *operation = sort == SORT_SCRIPT ? "*" : operation_of(event);
    g_autofree char *resource =
        portable_name(location_text(&request.resource), request.folders, ANY_VARIABLE);
    if (!operation || takes_whole_home(resource) || (request.part == PART_TARGET && !resource))
        return false;
    g_autofree char *key = g_strdup_printf("%c%s", sort, operation);
    return operation_use_add(operation_uses_find(uses->operations, key), event, resource,
                             (struct target_use){ .run = gathering->run });
}

/* A layer that names another operation needs a grant of its own. */
static bool observe_layers(struct gathering *gathering, const struct action *action)
{
    bool is_named = observe(gathering, &action->joined);
    for (size_t i = 0; i < action->event_count; i++) {
        const char *own = event_text(action->events[i], FIELD_OPERATION);
        if (own && action_relies_on(action, action->events[i]) &&
            g_strcmp0(own, event_text(&action->joined, FIELD_OPERATION)) != 0)
            is_named &= observe(gathering, action->events[i]);
    }
    return is_named;
}

static void tally_add(struct action_tally *tally, const struct event *action)
{
    if (tally->count++ == 0)
        tally->first = event_index(action);
}

static void observe_action(struct gathering *gathering, const struct action *action)
{
    struct template_draft *draft = gathering->draft;
    const struct event *joined = &action->joined;
    const struct request request = request_of(joined, &gathering->folders);
    draft->actions++;
    draft->first = MIN(draft->first, event_time(joined));
    draft->last = MAX(draft->last, event_time(joined));
    gathering->uses->has_shell |= request.command != NULL;
    const bool is_denied = policy_forbids(&gathering->baselines, &request);
    if (is_denied || !observe_layers(gathering, action)) {
        tally_add(is_denied ? &draft->forbidden : &draft->left_out, joined);
        run_set_add(&gathering->uses->with_left_out, gathering->run);
    } else if (request.part == PART_UNREADABLE) {
        tally_add(&draft->unreadable, joined);
    } else if (request.part != PART_TARGET && event_attr(joined, ASKED_ATTR)) {
        tally_add(&draft->asked, joined);
    }
}

static enum visit observe_run(const struct run *run, void *context, GError **error)
{
    struct gathering *gathering = context;
    struct draft_uses *uses = gathering->uses;
    const struct run_row row = run_row_without_template(run);
    if (suspects_has(gathering->suspects, run)) {
        json_array_append_new(gathering->draft->suspect_runs,
                              suspects_describe(gathering->suspects, run));
        uses->suspect_successes += row.is_success;
        return VISIT_NEXT;
    }
    gathering->draft->runs_without_home +=
        find_folders(gathering, run, g_hash_table_size(uses->guessed_homes) > 0) != NULL;
    gathering->run = run->id ? run_table_add(&uses->operations->runs, row) : NO_RUN;
    gathering->draft->runs += run->id != NULL;
    gathering->draft->successful_runs += run_ending(run) == ENDING_SUCCESS;
    for (size_t i = 0; i < run->action_count; i++) {
        if (run->actions[i].verdict == VERDICT_ALLOWED)
            observe_action(gathering, &run->actions[i]);
        if (g_hash_table_size(uses->operations->by_operation) > TEMPLATE_LIST_MAX) {
            fail(error, ERROR_FAILED, TOO_VARIED);
            return VISIT_FAIL;
        }
    }
    return VISIT_NEXT;
}

static bool finish_survey(struct gathering *gathering, GError **error)
{
    struct draft_uses *uses = gathering->uses;
    /* One /home/NAME may as well be a service's folder, which is the same for everybody. */
    if (g_hash_table_size(uses->guessed_homes) == 1)
        g_hash_table_remove_all(uses->guessed_homes);
    g_autoptr(json_t) document =
        json_pack("{ss si s[] s[]}", "name", "folders", "version", 1, "grants", "eligible");
    work_folders_draft(gathering->work_folders, json_object_get(document, "grants"),
                       json_object_get(document, "eligible"));
    uses->of_folders = template_from_json(document, error);
    if (uses->of_folders)
        uses->folder_runs = g_malloc0_n(uses->of_folders->grant_count, sizeof *uses->folder_runs);
    return uses->of_folders != NULL;
}

bool draft_uses_gather(struct draft_uses *uses, struct template_draft *draft,
                       struct history *history, const struct filter *filter, GError **error)
{
    uses->operations = operation_uses_new();
    uses->guessed_homes = string_map_new(g_free, NULL);
    g_autoptr(Registry) registry = registry_load(history_source(history), error);
    g_autoptr(FamilyExposure) exposure = registry ? family_exposure_load(history, error) : NULL;
    g_autoptr(Suspects) suspects =
        exposure
            ? suspects_find(history, (struct change_query){ registry, exposure, INT64_MIN, filter },
                            error)
            : NULL;
    g_autoptr(WorkFolders) work_folders = work_folders_new();
    struct gathering gathering = {
        uses, draft, { .registry = registry }, suspects, .work_folders = work_folders
    };
    const bool is_read =
        suspects &&
        history_runs_threaded(history, filter, CHANGE_FIELDS, survey_run, &gathering, error) &&
        finish_survey(&gathering, error) &&
        history_runs(history, filter, CHANGE_FIELDS, observe_run, &gathering, error);
    arena_clear(&gathering.memory);
    run_table_finish(&uses->operations->runs);
    return is_read;
}

void draft_uses_clear(struct draft_uses *uses)
{
    operation_uses_free(uses->operations);
    for (enum program_sort sort = 0; sort < PROGRAM_SORT_COUNT; sort++)
        command_uses_clear(&uses->programs[sort]);
    for (size_t i = 0; uses->of_folders && i < uses->of_folders->grant_count; i++)
        for (enum effect effect = 0; effect < EFFECT_COUNT; effect++)
            run_set_clear(&uses->folder_runs[i][effect]);
    g_free(uses->folder_runs);
    template_free(uses->of_folders);
    g_clear_pointer(&uses->guessed_homes, g_hash_table_unref);
    run_set_clear(&uses->with_left_out);
}
