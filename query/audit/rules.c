#include "query/audit/audit.h"

/* The linker defines the ends of the section that AUDIT_RULE() fills. */
extern const struct audit_rule *const first_rule[] __asm__("__start_aalog_rules")
    __attribute__((weak));
extern const struct audit_rule *const end_of_rules[] __asm__("__stop_aalog_rules")
    __attribute__((weak));

static int compare_names(const void *left, const void *right)
{
    const struct audit_rule *const *a = left;
    const struct audit_rule *const *b = right;
    return strcmp((*a)->name, (*b)->name);
}

GPtrArray *audit_rules_list(void)
{
    GPtrArray *rules = g_ptr_array_new();
    for (const struct audit_rule *const *row = first_rule; row != end_of_rules; row++)
        g_ptr_array_add(rules, (void *)*row);
    g_ptr_array_sort(rules, compare_names);
    return rules;
}
