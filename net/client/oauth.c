#include "net/client/oauth.h"

#include "base/json/json.h"
#include "base/text.h"

enum {
    UNSTATED_LIFE_SECONDS = 600,
    LIFE_MAX_SECONDS = 24 * 60 * 60,
};

struct oauth {
    struct client *client;
    char *url, *form;
    int64_t renewal; /* when, on the monotonic clock; 0 without a token */
};

struct oauth *oauth_new(const struct oauth_credentials *credentials,
                        const struct client_options *options, GError **error)
{
    struct client_options own = *options;
    own.headers = NULL;
    own.pin_file = NULL;
    if (!client_check_url(credentials->token_url, error) ||
        !client_check_encrypted(credentials->token_url, &own, error))
        return NULL;
    struct oauth oauth = { .client = client_new(&own, error) };
    if (!oauth.client)
        return NULL;
    g_autofree char *id = g_uri_escape_string(credentials->client_id, NULL, false);
    g_autofree char *secret = g_uri_escape_string(credentials->client_secret, NULL, false);
    g_autofree char *scope = g_uri_escape_string(credentials->scope, NULL, false);
    client_hide(oauth.client, credentials->client_secret);
    client_hide(oauth.client, secret);
    oauth.url = g_strdup(credentials->token_url);
    oauth.form = g_strconcat("grant_type=client_credentials&client_id=", id,
                             "&client_secret=", secret, "&scope=", scope, NULL);
    return g_memdup2(&oauth, sizeof oauth);
}

void oauth_free(struct oauth *oauth)
{
    if (!oauth)
        return;
    client_free(oauth->client);
    g_free(oauth->url);
    g_free(oauth->form);
    g_free(oauth);
}

static bool fail_refused(const struct oauth *oauth, unsigned status, const json_t *answer,
                         GError **error)
{
    g_autofree char *words = g_strjoin(": ", json_text_at(answer, "error"),
                                       json_text_at(answer, "error_description"), NULL);
    /* Microsoft goes on with ids and a time, which would make each failure look like a new one. */
    g_auto(GStrv) parts = g_regex_split_simple("\\sTrace ID:", words, 0, 0);
    g_autofree char *quoted = client_quote(oauth->client, parts[0]);
    return fail(error, ERROR_FAILED, "HTTP %u: %s", status, *quoted ? quoted : "it gave no token");
}

static bool fetch_token(struct oauth *oauth, struct client *client, GTimeSpan *retry_after,
                        GError **error)
{
    const char *const headers[] = { "Content-Type: application/x-www-form-urlencoded", NULL };
    const struct client_request request = { .url = oauth->url,
                                            .headers = headers,
                                            .body = text_of(oauth->form) };
    struct client_reply reply;
    if (!client_post(oauth->client, &request, &reply, error))
        return false;
    *retry_after = reply.retry_after;
    g_autoptr(json_t) answer = json_loadb((const char *)reply.body.at, reply.body.size, 0, NULL);
    const char *token = json_text_at(answer, "access_token");
    if (reply.status != HTTP_OK || !token || !g_regex_match_simple("^[!-~]+\\z", token, 0, 0))
        return fail_refused(oauth, reply.status, answer, error);
    client_authorize(client, "Bearer", token);
    const json_int_t stated = json_integer_value(json_object_get(answer, "expires_in"));
    const int64_t life = stated > 0 ? MIN(stated, LIFE_MAX_SECONDS) : UNSTATED_LIFE_SECONDS;
    oauth->renewal = g_get_monotonic_time() + life * G_TIME_SPAN_SECOND / 2;
    return true;
}

bool oauth_authorize(struct oauth *oauth, struct client *client, GTimeSpan *retry_after,
                     GError **error)
{
    return g_get_monotonic_time() < oauth->renewal ||
           fetch_token(oauth, client, retry_after, error) ||
           fail_within(error, "cannot get an access token: ");
}

void oauth_forget_token(struct oauth *oauth)
{
    oauth->renewal = 0;
}
