#include "collector/intake.h"

#include "collector/framer.h"
#include "collector/occurrences.h"
#include "collector/refusals.h"
#include "net/compression.h"

/* Large enough to share the cost of a commit, small enough that a queue of them stays modest. */
enum {
    BATCH_EVENTS = 4096,
    BATCH_BYTES = 4 << 20,
};

struct intake {
    struct intake_options options;
    struct inflater *inflater;
    struct framer *framer;
    struct decoder *decoder;
    struct occurrences *occurrences; /* NULL unless ids are derived */
    struct refusals *refusals;
    struct batch *batch;
    GError *unreadable; /* why the input was given up */
};

static void hand_over(struct intake *intake)
{
    struct batch *batch = intake->batch;
    intake->batch = batch_new();
    intake->options.listener->batch_ready(batch, intake->options.context);
}

static void refuse(struct intake *intake, const struct item *item, const char *cause)
{
    refusals_add(intake->refusals, item->text, cause);
    intake->options.listener->refused(item->line, cause, intake->options.context);
}

static void admit(struct intake *intake, struct event *event)
{
    char id[OCCURRENCE_ID_SIZE];
    if (intake->occurrences && !event_is_identified(event))
        event_set_text(event, FIELD_ID,
                       occurrence_id(occurrences_count(intake->occurrences, event), id));
    event_set_text(event, FIELD_SENDER, intake->options.sender);
    batch_add(intake->batch, event);
    if (batch_count(intake->batch) >= BATCH_EVENTS || batch_bytes(intake->batch) >= BATCH_BYTES)
        hand_over(intake);
}

static void take_item(const struct item *item, void *context)
{
    struct intake *intake = context;
    if (item->problem) {
        refuse(intake, item, item->problem);
        return;
    }
    g_autoptr(GError) error = NULL;
    struct event event;
    event_init(&event);
    if (!decoder_decode(intake->decoder, (const char *)item->text.at, item->text.size, &event,
                        &error)) {
        refuse(intake, item, error->message);
        return;
    }
    for (const char *const *name = decoder_unknown_keys(intake->decoder); *name; name++)
        intake->options.listener->unknown_key(item->line, *name, intake->options.context);
    admit(intake, &event);
}

static bool take_text(struct bytes text, void *context, GError **error)
{
    struct intake *intake = context;
    return framer_push(intake->framer, text, error);
}

struct intake *intake_new(const struct intake_options *options)
{
    struct intake *intake = g_new(struct intake, 1);
    *intake = (struct intake){
        .options = *options,
        .inflater = inflater_new(take_text, intake),
        .framer = framer_new(EVENT_WITH_PAYLOAD_MAX_BYTES, take_item, intake),
        .decoder = decoder_new(options->redactor),
        .occurrences = options->derive_ids ? occurrences_new(OCCURRENCES_EPOCH_SIZE) : NULL,
        .refusals = refusals_new(options->redactor, options->sender),
        .batch = batch_new(),
    };
    return intake;
}

void intake_free(struct intake *intake)
{
    if (!intake)
        return;
    g_clear_error(&intake->unreadable);
    batch_free(intake->batch);
    refusals_free(intake->refusals);
    occurrences_free(intake->occurrences);
    decoder_free(intake->decoder);
    framer_free(intake->framer);
    inflater_free(intake->inflater);
    g_free(intake);
}

bool intake_push(struct intake *intake, struct bytes input)
{
    return !intake->unreadable && inflater_push(intake->inflater, input, &intake->unreadable);
}

void intake_flush(struct intake *intake)
{
    if (batch_count(intake->batch) > 0)
        hand_over(intake);
    refusals_note(intake->refusals, intake->batch);
    if (batch_count(intake->batch) > 0)
        hand_over(intake);
}

void intake_finish(struct intake *intake)
{
    const bool whole =
        !intake->unreadable && inflater_finish(intake->inflater, &intake->unreadable);
    framer_finish(intake->framer);
    if (!whole)
        refuse(intake, &(struct item){ .line = framer_line(intake->framer) },
               intake->unreadable->message);
    intake_flush(intake);
}

bool intake_batch_is_notes(const struct batch *batch)
{
    struct event first;
    event_init(&first);
    batch_get(batch, 0, &first);
    return kind_is_log(event_kind(&first));
}

void intake_count_batch(struct intake_counts *counts, const struct batch *batch)
{
    if (intake_batch_is_notes(batch))
        return;
    counts->duplicates += batch_duplicates(batch);
    counts->accepted += batch_count(batch) - batch_duplicates(batch);
}
