#include "cli/crash.h"

#include "cli/command.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static int crash_stream;
static const char *crash_report;
static enum status crash_status;

static void report_crash(int number G_GNUC_UNUSED)
{
    const bool written = write(crash_stream, crash_report, strlen(crash_report)) > 0;
    _exit(written ? (int)crash_status : STATUS_FAILED);
}

static void catch_crashes(int stream, const char *report, enum status status)
{
    static const int crashes[] = { SIGABRT, SIGBUS, SIGFPE, SIGSEGV };
    crash_stream = stream;
    crash_report = report;
    crash_status = status;
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){ .sa_handler = report_crash }, NULL);
}

void crash_is_failure(void)
{
    catch_crashes(STDERR_FILENO,
                  "aalog: crashed. The log's file may be damaged; if \"aalog verify\" passes, "
                  "this is a bug in aalog\n",
                  STATUS_FAILED);
}

void crash_is_finding(int stream, const char *report)
{
    catch_crashes(stream, report, STATUS_FINDING);
}
