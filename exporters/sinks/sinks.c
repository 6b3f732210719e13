#include "base/order.h"
#include "exporters/sinks/sink.h"

/* The linker defines the ends of the section that SINK_TYPE() fills. */
extern const struct sink_type *const first_sink[] __asm__("__start_aalog_sinks")
    __attribute__((weak));
extern const struct sink_type *const end_of_sinks[] __asm__("__stop_aalog_sinks")
    __attribute__((weak));

const struct sink_type *sink_type_find(const char *scheme, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const struct sink_type *const *row = first_sink; row != end_of_sinks; row++) {
        for (size_t i = 0; i < SINK_SCHEMES_MAX && (*row)->schemes[i]; i++) {
            if (g_str_equal((*row)->schemes[i], scheme))
                return *row;
            g_ptr_array_add(known, (gpointer)(*row)->schemes[i]);
        }
    }
    g_ptr_array_sort(known, compare_texts);
    g_ptr_array_add(known, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)known->pdata);
    fail(error, ERROR_USAGE, "no sink has the scheme \"%s\"; there are: %s", scheme, list);
    return NULL;
}
