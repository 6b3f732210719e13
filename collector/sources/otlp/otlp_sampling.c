/* The share of spans that a sampler kept, where a span states it. */
#include "base/text.h"
#include "collector/sources/otlp/otlp_record.h"

enum {
    THRESHOLD_DIGITS = 14,
    POWER_MAX = 62, /* 63 stands for a span that was not sampled by chance */
    SHARE_DIGITS = 4,
};

/* The value of a key in a list of pairs. */
static struct bytes pair_value(struct bytes list, const char *separator, const char *key)
{
    while (list.size > 0) {
        struct bytes pair = text_take_until(&list, separator);
        while (text_starts(pair, " "))
            text_take_until(&pair, " ");
        if (text_starts(pair, key)) {
            text_take_until(&pair, key);
            return pair;
        }
    }
    return text_of(NULL);
}

static bool parse_unsigned(struct bytes text, unsigned base, guint64 max, guint64 *number)
{
    if (text.size == 0 || text.size > THRESHOLD_DIGITS)
        return false;
    g_autofree char *digits = g_strndup((const char *)text.at, text.size);
    return g_ascii_string_to_unsigned(g_strchomp(digits), base, 0, max, number, NULL);
}

/* OpenTelemetry's `th` is the share dropped, as the hex digits after the point. The older `p` keeps
 * one in two to that power. */
static double share_in_trace_state(const char *state)
{
    const struct bytes entry = pair_value(text_of(state), ",", "ot=");
    const struct bytes threshold = pair_value(entry, ";", "th:");
    guint64 number = 0;
    if (parse_unsigned(threshold, 16, G_MAXUINT64, &number)) {
        const guint64 whole = (guint64)1 << (4 * threshold.size);
        return (double)(whole - number) / (double)whole;
    }
    if (parse_unsigned(pair_value(entry, ";", "p:"), 10, POWER_MAX, &number))
        return 1 / (double)((guint64)1 << number);
    return 1;
}

/* 0 if it is not a number. */
static double number_in(struct bytes text)
{
    g_autofree char *copy = text.size > 0 ? g_strndup((const char *)text.at, text.size) : NULL;
    return copy ? g_ascii_strtod(copy, NULL) : 0;
}

static double stated_share(const struct otlp_record *record)
{
    /* Jaeger's other samplers use `param` for a switch or for traces a second. */
    const struct bytes type = otlp_text(record, "sampler.type");
    const bool by_chance =
        type.size == 0 || text_is(type, "probabilistic") || text_is(type, "lowerbound");
    const double one_in = number_in(OTLP_FIRST(record, "SampleRate", "sampleRate")); /* Honeycomb */
    const double shares[] = {
        share_in_trace_state(record->span->trace_state),
        by_chance ? number_in(otlp_text(record, "sampler.param")) : 1,
        one_in > 1 ? 1 / one_in : 1,
        number_in(OTLP_FIRST(record, "microsoft.sample_rate", "_MS.sampleRate")) / 100,
    };
    double least = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
        if (shares[i] > 0x1p-63 && shares[i] < least)
            least = shares[i];
    return least;
}

bool otlp_sampled_share(const struct otlp_record *record, char text[static SHARE_TEXT_SIZE])
{
    const double share = stated_share(record);
    if (share >= 1)
        return false;
    int decimals = SHARE_DIGITS;
    for (uint64_t one_in = (uint64_t)(1 / share); one_in >= 10; one_in /= 10)
        decimals++;
    /* Rounding must not make it 1. */
    size_t size = (size_t)g_snprintf(text, SHARE_TEXT_SIZE, "%.*f", decimals, MIN(share, 0.9999));
    while (text[size - 1] == '0')
        text[--size] = '\0';
    return true;
}
