#pragma once

#include <sys/stat.h>

/* From now on, files are created for their owner alone. */
void process_make_private(void);

/* The umask from before that. */
mode_t process_original_umask(void);
