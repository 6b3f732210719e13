#include "cli/process.h"

static mode_t original_umask;

void process_make_private(void)
{
    original_umask = umask(S_IRWXG | S_IRWXO);
}

mode_t process_original_umask(void)
{
    return original_umask;
}
