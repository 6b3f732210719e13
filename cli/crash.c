#include "cli/crash.h"

#include "cli/command.h"

#include <errno.h>
#include <jansson.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static int crash_stream;
static const char *crash_report;
static enum status crash_status;

G_NORETURN static void exit_with(int stream, const char *report, enum status status)
{
    const bool written = write(stream, report, strlen(report)) > 0;
    _exit(written ? (int)status : STATUS_FAILED);
}

G_NORETURN static void exit_out_of_memory(void)
{
    exit_with(STDERR_FILENO, "aalog: could not run: out of memory\n", STATUS_FAILED);
}

/* GLib traps when it cannot allocate. Other libraries go on with the NULL that malloc gave them. */
static void report_crash(int number)
{
    if (number == SIGTRAP || errno == ENOMEM)
        exit_out_of_memory();
    exit_with(crash_stream, crash_report, crash_status);
}

static void catch_crashes(int stream, const char *report, enum status status)
{
    static const int crashes[] = { SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGTRAP };
    crash_stream = stream;
    crash_report = report;
    crash_status = status;
    const struct sigaction action = { .sa_handler = report_crash, .sa_flags = SA_ONSTACK };
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        sigaction(crashes[i], &action, NULL);
}

/* GLib's fatal errors are a failed allocation, or a thread that it could not start. */
static void report_glib_error(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                              const char *message G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    exit_out_of_memory();
}

static void *crypto_allocate(size_t size, const char *file G_GNUC_UNUSED, int line G_GNUC_UNUSED)
{
    return g_malloc(MAX(size, 1));
}

static void *crypto_resize(void *memory, size_t size, const char *file G_GNUC_UNUSED,
                           int line G_GNUC_UNUSED)
{
    return g_realloc(memory, size);
}

static void crypto_release(void *memory, const char *file G_GNUC_UNUSED, int line G_GNUC_UNUSED)
{
    g_free(memory);
}

void crash_is_failure(void)
{
    /* The stack itself may be what cannot grow. */
    static char signal_stack[64 << 10];
    sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof signal_stack }, NULL);
    catch_crashes(STDERR_FILENO,
                  "aalog: crashed. The log's file may be damaged; if \"aalog verify\" passes, "
                  "this is a bug in aalog\n",
                  STATUS_FAILED);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, report_glib_error, NULL);

    /* These two would report a failed allocation as bad input, or as a bad signature. */
    json_set_alloc_funcs(g_malloc, g_free);
    CRYPTO_set_mem_functions(crypto_allocate, crypto_resize, crypto_release);
}

void crash_is_finding(int stream, const char *report)
{
    catch_crashes(stream, report, STATUS_FINDING);
}
