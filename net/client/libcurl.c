#include "net/client/libcurl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

struct libcurl libcurl;

static char *problem; /* NULL if it is loaded */

static void find(void *library, const char *name, void *function_pointer)
{
    void *function = dlsym(library, name);
    if (!function && !problem)
        problem = g_strdup(dlerror());
    memcpy(function_pointer, (const void *)&function, sizeof function);
}

static void load(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library) {
        problem = g_strdup(dlerror());
        return;
    }
#define X(name) find(library, "curl_" #name, (void *)&libcurl.name);
    LIBCURL_FUNCTIONS(X)
#undef X
}

bool libcurl_load(GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !problem || fail(error, ERROR_FAILED, "cannot load libcurl: %s", problem);
}
