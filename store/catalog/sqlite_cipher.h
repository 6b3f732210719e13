/* Encrypts SQLite's temporary files with keys that never leave memory, as base/scratch.h does ours,
 * so that the disk keeps no copy of a record that the log later erases. */
#pragma once

/* The name of the VFS to pass to sqlite3_open_v2(). Any thread may call. */
const char *sqlite_cipher_vfs(void);
