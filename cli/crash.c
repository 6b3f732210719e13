#include "cli/crash.h"

#include "cli/command.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static int crash_stream;
static const char *crash_report;

static void report_crash(int number G_GNUC_UNUSED)
{
    const bool told = write(crash_stream, crash_report, strlen(crash_report)) > 0;
    _exit(told ? STATUS_FINDING : STATUS_FAILED);
}

void crash_is_finding(int stream, const char *report)
{
    static const int crashes[] = { SIGABRT, SIGBUS, SIGFPE, SIGSEGV };
    crash_stream = stream;
    crash_report = report;
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){ .sa_handler = report_crash }, NULL);
}
