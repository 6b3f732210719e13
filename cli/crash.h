/* LMDB follows the pointers in its pages before any checksum of ours can be looked at, so damage
 * can crash any command, and a command that looks for damage must report a crash as damage found.
 */
#pragma once

#define CRASH_CAUSE "reading the log crashed, so the structure of its file is probably damaged"

/* From now on a crash prints a message, and exits with STATUS_FAILED. So does a lack of memory,
 * which is never a finding. */
void crash_is_failure(void);

/* From now on a crash writes the report, which is borrowed, and exits with STATUS_FINDING. */
void crash_is_finding(int stream, const char *report);
