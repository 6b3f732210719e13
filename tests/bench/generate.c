/* Prints a made-up history as JSON Lines, and writes its templates into a directory. The same
 * arguments give the same bytes.
 *
 * A task is a start, a credential, eleven requests and an end. The engine reports each request, and
 * then the harness or the network does. Every event names its principal and template, so that a
 * database can answer without a join. */
#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    REQUESTS_PER_TASK = 11,
    EVENTS_PER_TASK = 3 + 2 * REQUESTS_PER_TASK,
    OPEN_TASKS = 200,
    PRINCIPALS = 2000,
    RESOURCES = 50000,
    TEMPLATES = 40,
    DAYS = 30,
    FIRST_SECOND = 1772323200, /* 2026-03-01 */
    TASK_SECONDS = 7 * 86400,  /* long enough for the sparsest history */
    PAYLOAD_PERCENT = 68,      /* of the second reports, which makes 30% of all events */
    DENIED_PERCENT = 3,
    FAILED_PERCENT = 4,
};

static const struct operation {
    const char *name, *effect, *scope;
    unsigned percent;
} operations[] = {
    { "GET", "read", "read", 45 },      { "search", "read", "search", 25 },
    { "POST", "create", "write", 12 },  { "PATCH", "update", "write", 14 },
    { "DELETE", "delete", "admin", 4 },
};

static const char *const services[] = {
    "crm", "billing", "wiki", "tickets", "drive", "mail", "ledger", "calendar", "git", "warehouse",
};

static const char *const words[] = {
    "invoice", "customer", "quarter", "summary", "overdue", "please", "review", "attached",
    "account", "renewal",  "meeting", "shipped", "refund",  "the",    "for",    "and",
};

struct request {
    uint64_t id, span;
    const struct operation *operation;
    uint64_t resource;
    bool denied;
};

struct task {
    unsigned events; /* printed so far */
    char id[37];
    uint64_t trace[2], credential, principal;
    unsigned template;
    int64_t expires;
    struct request request;
};

struct history {
    GRand *random;
    bool sprawling; /* no name comes twice, and no task ends */
    uint64_t names;
    int64_t now;
    double principal_ranks[PRINCIPALS], resource_ranks[RESOURCES];
    struct task tasks[OPEN_TASKS];
};

static unsigned below(struct history *history, size_t limit)
{
    return (unsigned)g_rand_int_range(history->random, 0, (gint32)limit);
}

static bool chance(struct history *history, unsigned percent)
{
    return below(history, 100) < percent;
}

static uint64_t random_bits(struct history *history)
{
    const uint64_t high = g_rand_int(history->random);
    return high << 32 | g_rand_int(history->random);
}

static void random_uuid(struct history *history, char text[37])
{
    const uint64_t high = random_bits(history);
    const uint64_t low = random_bits(history);
    g_snprintf(text, 37, "%08x-%04x-4%03x-%04x-%012" PRIx64, (unsigned)(high >> 32),
               (unsigned)(high >> 16 & 0xffff), (unsigned)(high & 0xfff),
               (unsigned)(0x8000 | low >> 50), low & 0xffffffffffff);
}

/* Zipf's law, as running totals. */
static void rank(double *totals, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        totals[i] = total += 1.0 / (double)(i + 1);
}

static uint64_t draw_name(struct history *history, const double *totals, size_t count)
{
    if (history->sprawling)
        return history->names++;
    const double wanted = g_rand_double(history->random) * totals[count - 1];
    size_t low = 0;
    for (size_t high = count - 1; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (totals[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct operation *draw_operation(struct history *history)
{
    const struct operation *operation = operations;
    for (unsigned left = below(history, 100); left >= operation->percent; operation++)
        left -= operation->percent;
    return operation;
}

static void print_time(const char *key, int64_t time)
{
    const time_t second = time / G_USEC_PER_SEC;
    struct tm utc;
    char text[sizeof "2026-03-01T00:00:00"];
    (void)strftime(text, sizeof text, "%FT%T", gmtime_r(&second, &utc));
    printf("\"%s\":\"%s.%06dZ\"", key, text, (int)(time % G_USEC_PER_SEC));
}

static void begin_event(struct history *history, const struct task *task, const char *kind,
                        const char *component)
{
    char id[37];
    random_uuid(history, id);
    putchar('{');
    print_time("time", history->now);
    printf(",\"kind\":\"%s\",\"component\":\"%s\",\"source\":\"%s-1\",\"id\":\"%s\","
           "\"task\":\"%s\",\"template\":\"workflow-%02u\",\"template_version\":1,"
           "\"principal\":\"user%" PRIu64 "@example.com\",\"actor\":\"agent-%02u\","
           "\"trace_id\":\"%016" PRIx64 "%016" PRIx64 "\"",
           kind, component, component, id, task->id, task->template, task->principal,
           task->template, task->trace[0], task->trace[1]);
}

static void print_start(struct history *history, struct task *task)
{
    random_uuid(history, task->id);
    task->trace[0] = random_bits(history);
    task->trace[1] = random_bits(history);
    task->credential = random_bits(history);
    task->principal = draw_name(history, history->principal_ranks, PRINCIPALS);
    task->template = below(history, TEMPLATES);
    task->expires = history->now + (int64_t)TASK_SECONDS * G_USEC_PER_SEC;
    begin_event(history, task, "task.start", "broker");
    putchar(',');
    print_time("expires", task->expires);
}

static void print_credential(struct history *history, const struct task *task)
{
    begin_event(history, task, "credential", "broker");
    printf(",\"credential\":\"cred-%016" PRIx64 "\",\"key\":\"sha256:%016" PRIx64 "\",",
           task->credential, random_bits(history));
    print_time("expires", task->expires);
}

static const char *service_of(const struct request *request)
{
    return services[request->resource % G_N_ELEMENTS(services)];
}

static void begin_action(struct history *history, const struct task *task, const char *component)
{
    const struct request *request = &task->request;
    begin_event(history, task, "action", component);
    printf(",\"span_id\":\"%016" PRIx64 "\",\"request\":\"%016" PRIx64 "\",\"operation\":\"%s\","
           "\"effect\":\"%s\",\"resource\":\"https://%s.example.com/records/%" PRIu64 "\",%s",
           request->span, request->id, request->operation->name, request->operation->effect,
           service_of(request), request->resource,
           request->denied ? "\"decision\":\"deny\",\"reason\":\"authority\""
                           : "\"decision\":\"allow\"");
}

static void print_decision(struct history *history, struct task *task)
{
    struct request *request = &task->request;
    request->id = random_bits(history);
    request->span = random_bits(history);
    request->operation = draw_operation(history);
    request->resource = draw_name(history, history->resource_ranks, RESOURCES);
    request->denied = chance(history, DENIED_PERCENT);
    begin_action(history, task, "engine");
    printf(",\"scope_requested\":[\"%s:%s\"]", service_of(request), request->operation->scope);
    if (!request->denied)
        printf(",\"scope_resolved\":[\"%s:%s\"]", service_of(request), request->operation->scope);
}

static void print_payload(struct history *history)
{
    printf(",\"payload\":{\"text\":\"");
    for (unsigned left = 4 + below(history, 32); left > 0; left--)
        printf("%s ", words[below(history, G_N_ELEMENTS(words))]);
    printf("%u\"}", below(history, 100000));
}

static void print_outcome(struct history *history, const struct task *task)
{
    begin_action(history, task, chance(history, 25) ? "network" : "harness");
    if (!task->request.denied) {
        printf(",\"outcome\":\"%s\"", chance(history, FAILED_PERCENT) ? "failure" : "success");
        printf(",\"records\":%u", 1 + below(history, 50));
        printf(",\"bytes_out\":%u", 200 + below(history, 2000));
        printf(",\"bytes_in\":%u", 200 + below(history, 60000));
    }
    if (chance(history, PAYLOAD_PERCENT))
        print_payload(history);
}

static void print_end(struct history *history, const struct task *task)
{
    begin_event(history, task, "task.end", "broker");
    printf(",\"outcome\":\"%s\"", chance(history, FAILED_PERCENT) ? "failure" : "success");
}

static void print_next(struct history *history, struct task *task)
{
    if (task->events == 0)
        print_start(history, task);
    else if (task->events == 1)
        print_credential(history, task);
    else if (task->events == EVENTS_PER_TASK - 1)
        print_end(history, task);
    else if (task->events % 2 == 0)
        print_decision(history, task);
    else
        print_outcome(history, task);
    puts("}");
    /* A sprawling task is abandoned after its first request. */
    task->events = (task->events + 1) % (history->sprawling ? 4 : EVENTS_PER_TASK);
}

/* The hard case for a review: one grant is never used, and all the others are wider than their use.
 */
static bool write_template(const char *folder, unsigned number)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "{\"name\":\"workflow-%02u\",\"version\":1,\"grants\":[\n", number);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        g_string_append_printf(text,
                               "{\"id\":\"%s\",\"operation\":\"%s\",\"effects\":[\"%s\"],"
                               "\"resources\":[\"https://*.example.com/%s\"]},\n",
                               operations[i].name, operations[i].name, operations[i].effect,
                               i == 0 && number % 4 == 0 ? "**" : "records/*");
    g_string_append(text, "{\"id\":\"export\",\"operation\":\"export\"}]}\n");
    g_autofree char *path = g_strdup_printf("%s/workflow-%02u.json", folder, number);
    return g_file_set_contents_full(path, text->str, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL);
}

static void print_history(uint64_t events, uint32_t seed, bool sprawling)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree struct history *history = g_new0(struct history, 1);
    history->random = random;
    history->sprawling = sprawling;
    rank(history->principal_ranks, PRINCIPALS);
    rank(history->resource_ranks, RESOURCES);
    const double step = DAYS * 86400.0 * G_USEC_PER_SEC / (double)events;
    for (uint64_t i = 0; i < events; i++) {
        history->now = (int64_t)FIRST_SECOND * G_USEC_PER_SEC +
                       (int64_t)(step * ((double)i + g_rand_double(random)));
        print_next(history, &history->tasks[below(history, OPEN_TASKS)]);
    }
}

int main(int argc, char **argv)
{
    guint64 events = 0;
    guint64 seed = 0;
    if (argc != 5 || !g_ascii_string_to_unsigned(argv[1], 10, 1, G_MAXUINT32, &events, NULL) ||
        !g_ascii_string_to_unsigned(argv[2], 10, 0, G_MAXUINT32, &seed, NULL) ||
        (!g_str_equal(argv[3], "usual") && !g_str_equal(argv[3], "sprawling"))) {
        g_printerr("usage: generate EVENTS SEED usual|sprawling TEMPLATE_FOLDER\n");
        return 2;
    }
    for (unsigned number = 0; number < TEMPLATES; number++)
        if (!write_template(argv[4], number)) {
            g_printerr("generate: cannot write the templates into %s\n", argv[4]);
            return EXIT_FAILURE;
        }
    print_history(events, (uint32_t)seed, g_str_equal(argv[3], "sprawling"));
    return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
