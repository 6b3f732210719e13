/* Envelopes that are a line prefix: those of container runtimes, kubectl and syslog. */
#include "base/hash_table.h"
#include "base/text.h"
#include "collector/envelopes/envelope.h"
#include "collector/sources/prefix.h"

#define DATE_AND_SECOND "\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d"
#define ZONE "(?:Z|[-+]\\d\\d:?\\d\\d)"
#define ISO_TIME DATE_AND_SECOND "(?:\\.\\d+)?" ZONE
#define BSD_TIME "[A-Z][a-z]{2} [ \\d]?\\d \\d\\d:\\d\\d:\\d\\d(?:\\.\\d+)?"
#define PRIORITY "<\\d{1,3}>"
#define HOST "[-\\w.:]++ "
#define TAG "[-\\w./()@]++(?:\\[\\w++])?:"
#define STRUCTURED_DATA "(?:-|(?:\\[(?:[^]\"]++|\"(?:[^\"\\\\]++|\\\\.)*+\")*+])++)"
#define END "(?: |\\z)"

enum group {
    GROUP_TIME,
    GROUP_STREAM,
    GROUP_TAG,
    GROUP_COUNT,
};

/* The first that matches counts. Each captures as many of the groups as it has. */
static struct {
    struct prefix prefix;
    enum certainty certainty;
} prefixes[] = {
    /* CRI */
    { { "(" ISO_TIME ") (stdout|stderr) ([PF])(?::\\S*+)?" END, NULL }, CERTAIN },
    /* kubectl logs --prefix */
    { { "()\\[(pod/[^] ]++)]" END, NULL }, CERTAIN },
    /* RFC 5424 */
    { { PRIORITY "1 (?:-|(\\S++)) (\\S++ \\S++ \\S++) \\S++ " STRUCTURED_DATA END, NULL },
      CERTAIN },
    /* RFC 3164, whose time has no year. A local socket leaves out the host. */
    { { "(?:" PRIORITY ")?()" BSD_TIME " ((?:" TAG END ")|" HOST TAG END ")", NULL }, CERTAIN },
    { { PRIORITY "(" ISO_TIME ") (" HOST TAG ")" END, NULL }, CERTAIN },
    /* rsyslog's files, and journalctl -o short-iso */
    { { "(" ISO_TIME ") (" HOST TAG ")" END, NULL }, LIKELY },
    /* kubectl logs --timestamps, and docker logs -t */
    { { "(" DATE_AND_SECOND "\\.\\d{9}" ZONE ")" END, NULL }, LIKELY },
    /* CloudWatch Logs, exported to S3 */
    { { "(" ISO_TIME ") (?=\\{)", NULL }, LIKELY },
    { { "(" ISO_TIME ") ", NULL }, UNLIKELY },
};

uint64_t envelope_stream(uint64_t stream, struct bytes name)
{
    const uint64_t both[] = { stream, name.size > 0 ? secret_hash(name.at, name.size) : 0 };
    return secret_hash(both, sizeof both);
}

/* A cheap test, so that the lines of a plain log skip all the patterns. */
static bool may_have_prefix(struct bytes line)
{
    if (line.size < sizeof "2026-03-01")
        return false;
    return line.at[0] == '<' || text_starts(line, "[pod/") ||
           (g_ascii_isupper(line.at[0]) && line.at[3] == ' ') ||
           (line.at[4] == '-' && line.at[10] == 'T');
}

struct envelope envelope_of_line(struct bytes line)
{
    const size_t count = may_have_prefix(line) ? G_N_ELEMENTS(prefixes) : 0;
    struct bytes groups[GROUP_COUNT];
    for (size_t i = 0; i < count; i++) {
        if (prefix_take(&prefixes[i].prefix, &line, groups, GROUP_COUNT))
            return (struct envelope){
                .type = ENVELOPE_TEXT,
                .certainty = prefixes[i].certainty,
                .piece = text_is(groups[GROUP_TAG], "P") ? PIECE_PARTIAL : PIECE_LAST,
                .content = line,
                .stream = envelope_stream(0, groups[GROUP_STREAM]),
                .time = groups[GROUP_TIME],
            };
    }
    return (struct envelope){ .type = ENVELOPE_NONE };
}
