#include "cli/remote.h"

#include "cli/flags/page_file.h"
#include "cli/flags/tls_flags.h"
#include "collector/remote_query.h"
#include "event/timestamp.h"
#include "net/client/collector_client.h"
#include "net/client/token_file.h"
#include "query/filter/when.h"
#include "query/filter/where.h"
#include "report/output.h"

static const struct flag remote_flags[] = {
    { "server", "URL", "Ask this aalog serve, instead of reading a folder", false },
    { "token-file", "FILE", "Holds a token for reading (default: $AALOG_TOKEN)", false },
    TLS_FLAG_ROWS,
    { 0 },
};

const struct flag *remote_flags_of(const struct command *command)
{
    return remote_query_allows_command(command->name) ? remote_flags : NULL;
}

static bool is_listed(const struct flag *flags, const char *name)
{
    for (; flags->name; flags++)
        if (g_str_equal(flags->name, name))
            return true;
    return false;
}

static bool is_client_flag(const char *name)
{
    return is_listed(remote_flags, name) ||
           g_strv_contains((const char *const[]){ "color", "html", "no-pager", NULL }, name);
}

/* A time is read here, since the server's local zone may be another. */
static char *value_for_server(const char *flag, const char *value, GError **error)
{
    const bool is_bound = g_str_equal(flag, "since") || g_str_equal(flag, "until");
    const char *typed = is_bound ? value : g_str_equal(flag, "where") ? where_time(value) : NULL;
    int64_t time = 0;
    if (!typed)
        return g_strdup(value);
    if (!when_parse(typed, g_get_real_time(), &time, error)) {
        g_prefix_error(error, "--%s ", flag);
        return NULL;
    }
    char exact[TIMESTAMP_SIZE];
    return g_strdup_printf("%.*s%s", (int)(typed - value), value, timestamp_format(time, exact));
}

static bool add_word(json_t *words, json_t *word, GError **error)
{
    return json_array_append_new(words, word) == 0 ||
           fail(error, ERROR_USAGE, "with --server, every word must be UTF-8");
}

static bool add_flag(json_t *words, const struct flag *flag, const struct args *args,
                     GError **error)
{
    if (!flag->value)
        return add_word(words, json_sprintf("--%s", flag->name), error);
    for (const char *const *typed = args_texts(args, flag->name); *typed; typed++) {
        g_autofree char *value = value_for_server(flag->name, *typed, error);
        if (!value || !add_word(words, json_sprintf("--%s=%s", flag->name, value), error))
            return false;
    }
    return true;
}

static char *encode_query(const struct output *out, const struct command *command,
                          const struct args *args, GError **error)
{
    g_autoptr(json_t) words =
        json_pack("[ss]", command->name, out->colour ? "--color=always" : "--color=never");
    g_autoptr(GPtrArray) flags = command_flags(command);
    for (guint i = 0; i < flags->len; i++) {
        const struct flag *flag = flags->pdata[i];
        if (args_has(args, flag->name) && !is_client_flag(flag->name) &&
            !add_flag(words, flag, args, error))
            return NULL;
    }
    if (args_has(args, "html"))
        json_array_append_new(words, json_string("--html=-"));
    json_array_append_new(words, json_string("--"));
    for (const char *const *operand = args_operands(args); *operand; operand++)
        if (!add_word(words, json_string(*operand), error))
            return NULL;
    return json_dumps(words, JSON_COMPACT);
}

struct answer {
    struct output *out;
    GString *unread; /* the start of a frame */
    GString *page;   /* collects the output, unless it is NULL */
    bool ended;
    enum status status;
};

static void print_diagnostics(struct output *out, struct bytes content)
{
    g_autofree char *text = g_strndup((const char *)content.at, content.size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line)
            print_diagnostic(out, "%s", *line + (g_str_has_prefix(*line, "aalog: ") ? 7 : 0));
}

static void take_frame(struct answer *answer, uint8_t type, struct bytes content)
{
    if (type == FRAME_OUTPUT && answer->page) {
        put_bytes(answer->page, content.at, content.size);
    } else if (type == FRAME_OUTPUT) {
        print_bytes(answer->out, content.at, content.size);
    } else if (type == FRAME_DIAGNOSTICS) {
        print_diagnostics(answer->out, content);
    } else if (type == FRAME_STATUS && content.size == 1) {
        answer->ended = true;
        answer->status = (enum status)MIN(content.at[0], STATUS_FAILED);
    }
}

static bool take_piece(struct bytes piece, void *context)
{
    struct answer *answer = context;
    put_bytes(answer->unread, piece.at, piece.size);
    size_t left = answer->unread->len;
    for (struct cursor in = cursor_over(bytes_of(answer->unread));; left = in.left) {
        const uint8_t type = cursor_u8(&in);
        const uint32_t size = cursor_le32(&in);
        const struct bytes content = cursor_bytes(&in, size);
        if (size > FRAME_MAX_BYTES)
            return false;
        if (in.failed)
            break;
        take_frame(answer, type, content);
    }
    g_string_erase(answer->unread, 0, (gssize)(answer->unread->len - left));
    return output_flush(answer->out, NULL) && !output_failed(answer->out);
}

static bool send_query(const struct args *args, const char *query, struct answer *answer,
                       GError **error)
{
    const char *server = args_text(args, "server");
    g_autofree char *token = NULL;
    if (!client_check_url(server, error))
        return fail_within(error, "--server: ");
    if (!token_file_read(args_text(args, "token-file"), &token, error))
        return false;
    if (!token)
        return fail(error, ERROR_USAGE, "--server needs a token, in --token-file or $AALOG_TOKEN");
    const struct client_options options = tls_options(args);
    g_autoptr(CollectorClient) client = collector_client_new(server, token, &options, error);
    if (!client)
        return false;
    const struct client_request request = {
        .url = REMOTE_QUERY_PATH,
        .body = { (const uint8_t *)query, strlen(query) },
        .stream = take_piece,
        .stream_context = answer,
    };
    struct client_reply reply = { 0 };
    g_autoptr(GError) cause = NULL;
    const bool replied = collector_request(client, request, "application/json", &reply, &cause);
    if (answer->ended || output_failed(answer->out))
        return true;
    if (!replied)
        return fail(error, ERROR_FAILED, "no whole answer from the server: %s", cause->message);
    if (reply.status == 200)
        return fail(error, ERROR_FAILED, "the server's answer was cut short");
    collector_fail_with(client, &reply, error);
    return fail_within(error, "the server answered ");
}

static enum status run_remotely(struct output *out, const struct command *command,
                                const struct args *args, GError **error)
{
    g_autofree char *query = encode_query(out, command, args, error);
    if (!query)
        return failure();
    const char *path = args_text(args, "html");
    g_autoptr(GString) unread = g_string_new(NULL);
    g_autoptr(GString) page = path && !page_is_stdout(path) ? g_string_new(NULL) : NULL;
    struct answer answer = { .out = out, .unread = unread, .page = page };
    if (!send_query(args, query, &answer, error) ||
        (page && answer.status == STATUS_OK && !page_write(out, page, path, error)))
        return failure();
    return answer.status;
}

static bool check_local(const struct command *command, const struct args *args, GError **error)
{
    for (const struct flag *flag = remote_flags_of(command); flag && flag->name; flag++)
        if (args_has(args, flag->name) &&
            !(args_has(args, "cluster") && is_listed(tls_flags, flag->name)))
            return fail(error, ERROR_USAGE, "--%s goes with --server", flag->name);
    return true;
}

/* On the server, which cannot trust a client to have left out the flags that name files. */
static bool check_remote_flags(const struct command *command, const struct args *args,
                               GError **error)
{
    g_autoptr(GPtrArray) flags = command_flags(command);
    for (guint i = 0; i < flags->len; i++) {
        const struct flag *flag = flags->pdata[i];
        if (args_has(args, flag->name) && !remote_query_allows_flag(flag->name))
            return fail(error, ERROR_USAGE, "--%s cannot be used with --server", flag->name);
    }
    return !args_has(args, "html") || page_is_stdout(args_text(args, "html")) ||
           fail(error, ERROR_USAGE, "a server writes a page only to its output: --html=-");
}

enum status run_here_or_remotely(struct output *out, const struct command *command,
                                 const struct args *args, GError **error)
{
    if (args_remote(args) && !check_remote_flags(command, args, error))
        return failure();
    if (remote_flags_of(command) && args_has(args, "server"))
        return run_remotely(out, command, args, error);
    return check_local(command, args, error) ? command->run(out, args, error) : failure();
}
