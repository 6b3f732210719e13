/* A granted name must not lead into the operator's own network. */
#include "query/audit/private_address.h"

#include "query/audit/layer_request.h"

#include <arpa/inet.h>

/* IPv4 addresses are held in their mapped form, ::ffff:a.b.c.d. */
#define IPV4(a, b, bits)                             \
    {                                                \
        { [10] = 0xff, 0xff, (a), (b) }, 96 + (bits) \
    }

static const struct range {
    uint8_t prefix[sizeof(struct in6_addr)];
    unsigned bits;
} private_ranges[] = {
    IPV4(0, 0, 8),          /* this host */
    IPV4(10, 0, 8),         /* RFC 1918 */
    IPV4(172, 16, 12),      /* RFC 1918 */
    IPV4(192, 168, 16),     /* RFC 1918 */
    IPV4(100, 64, 10),      /* RFC 6598: behind a carrier's NAT */
    IPV4(127, 0, 8),        /* loopback */
    IPV4(169, 254, 16),     /* link-local */
    { { 0 }, 127 },         /* unspecified and loopback */
    { { 0xfc }, 7 },        /* unique local */
    { { 0xfe, 0x80 }, 10 }, /* link-local */
    { { 0xfe, 0xc0 }, 10 }, /* site-local */
};

static bool is_within(const struct in6_addr *address, const struct range *range)
{
    const unsigned whole = range->bits / 8;
    return memcmp(address->s6_addr, range->prefix, whole) == 0 &&
           (address->s6_addr[whole] ^ range->prefix[whole]) >> (8 - range->bits % 8) == 0;
}

static bool is_private(const struct in6_addr *address)
{
    for (size_t i = 0; i < G_N_ELEMENTS(private_ranges); i++)
        if (is_within(address, &private_ranges[i]))
            return true;
    return false;
}

/* Passes over brackets, a zone and a port, as proxies write them. */
static bool parse_address(const char *text, struct in6_addr *address)
{
    const bool is_ipv6 = strchr(text, ':') != strrchr(text, ':');
    text += text[0] == '[';
    g_autofree char *bare = g_strdup_printf(
        "%s%.*s", is_ipv6 ? "" : "::ffff:", (int)strcspn(text, is_ipv6 ? "]%" : ":"), text);
    return inet_pton(AF_INET6, bare, address) == 1;
}

/* The host in a resource, which may be nothing but one; or NULL. The caller frees it. */
static char *host_of(const char *resource)
{
    const struct location location = location_of(resource);
    if (location.host.text && location.host.size > 0)
        return g_strndup(location.host.text, location.host.size);
    return resource && !strchr(resource, '/') ? g_strdup(resource) : NULL;
}

static enum match private_grant_covers(const struct task_state *task, const struct event *asked)
{
    const struct grant *named = grant_named_by(task, asked);
    if (named)
        return named->private_hosts ? MATCH_YES : MATCH_NO;
    const struct request request = request_of(asked, task->ceiling.folders);
    struct policy_decision decision = { 0 };
    for (size_t i = 0; i < task->ceiling.count; i++) {
        const struct grant *grant = &task->ceiling.template->grants[i];
        if (grant->private_hosts)
            policy_decision_add(&decision, &task->ceiling, grant, grant_covers(grant, &request),
                                &request, AT_DISPATCH);
    }
    return decision.allowed;
}

enum match reaches_private_address(const struct task_state *task, const struct event *asked)
{
    struct in6_addr address;
    if (!parse_address(event_text(asked, FIELD_ADDRESS), &address))
        return MATCH_UNKNOWN;
    if (!is_private(&address))
        return MATCH_NO;
    g_autofree char *host = host_of(event_text(asked, FIELD_RESOURCE));
    if (!host)
        return MATCH_UNKNOWN;
    return parse_address(host, &address) ? MATCH_NO : MATCH_YES - private_grant_covers(task, asked);
}

/* Returns whether it made a finding. */
static bool judge(const struct audit_context *context, const struct action *action,
                  const struct event *event)
{
    const char *text = event_text(event, FIELD_ADDRESS);
    struct in6_addr address;
    if (!parse_address(text, &address)) {
        audit_not_checked(context, "an address is not an IP address");
        return false;
    }
    audit_judged(context);
    const struct event asked = layer_request(action, event);
    const enum match reached = reaches_private_address(context->task, &asked);
    g_autofree char *host = reached ? host_of(event_text(&asked, FIELD_RESOURCE)) : NULL;
    if (reached == MATCH_UNKNOWN)
        audit_not_checked(context, host ? WHY_MATCH_UNKNOWN
                                        : "a request to a private address names no host");
    if (reached != MATCH_YES)
        return false;
    audit_find_action(
        context, action, CITE(NULL), "%s was allowed to reach the private address %s, and %s",
        layer_request_text(context, &asked), text,
        ceiling_is_known(context->task) ? "no grant marked private covers it" : WHY_NO_TEMPLATE);
    return true;
}

static void check(const struct audit_context *context)
{
    for (size_t a = 0; a < context->run->action_count; a++) {
        const struct action *action = &context->run->actions[a];
        for (size_t i = 0; action->verdict == VERDICT_ALLOWED && i < action->event_count; i++) {
            const struct event *event = action->events[i];
            if (event_has(event, FIELD_ADDRESS) && judge(context, action, event))
                break;
        }
    }
}

const struct audit_rule private_address_rule = {
    .name = "private-address",
    .promise = "No allowed request to a name reaches a private address, unless its grant says so.",
    .fields = LAYER_REQUEST_FIELDS | FIELD_BIT(FIELD_ADDRESS),
    .check = check,
};
