#include "pin/handoff.h"

#include "base/fields.h"
#include "host/record.h"
#include "pbs/job.h"

#define HANDED(name, member) NAMED_FIELD(name, struct handoff, member)

static const struct field fields[] = {
    HANDED("host", host),
    HANDED("record", record),
    HANDED("asked", options.asked),
    HANDED("spared", options.spared),
    HANDED("job", job.id),
    HANDED("cgroup", job.cgroup),
    HANDED("mask", job.mask),
    HANDED("inside", job.enclosure),
    HANDED("holds", job.holdings),
    HANDED("unanswered", job.unanswered),
    HANDED("omp", job.threads.value),
    HANDED("threads", job.threads.count),
    HANDED("origin", job.threads.origin),
    HANDED("gpu-files", job.gpus.files),
    HANDED("gpu-lists", job.gpus.lists),
    HANDED("gpu-users", job.gpus.users),
    HANDED("launch", launch.id),
    HANDED("action", launch.action),
    HANDED("one-host", launch.on_one_host),
    HANDED("unbound", launch.binds_nothing),
    HANDED("most", launch.most_ranks),
    HANDED("map-by", launch.mapping.unit),
    HANDED("map-ranks", launch.mapping.ranks),
    HANDED("spreading", launch.spreading),
    HANDED("host-ranks", launch.host_ranks),
    HANDED("parts", launch.parts),
    HANDED("beside", launch.planned_beside.cpus),
    HANDED("beside-gpus", launch.planned_beside.gpus),
    {},
};

const char *handoff_encode(const struct handoff *handoff)
{
    const char *options = options_encode(&handoff->options);
    return format("--from=%s%s%s", options, *options ? "@" : "", fields_encode(fields, handoff));
}

struct handoff handoff_receive(struct options options)
{
    struct handoff handoff = {.options = options};
    if (options.handoff && !fields_decode(fields, &handoff, duplicate(options.handoff)))
        die("--from '%.200s': it is damaged", options.handoff);

    /*
     * qsub -V hands one job's hooks to the next, so what they say of another job is dropped. Open
     * MPI does not forward PBS_JOBID over ssh, so without one the first host's holds.
     */
    if (getenv("PBS_JOBID") && !equal(job_id(), handoff.job.id)) {
        if (handoff.job.id && !option_is_typed(&options, "cpus"))
            options.cpus = nullptr;
        handoff =
            (struct handoff){.options = options, .record = handoff.record, .job.id = job_id()};
    }
    if (getenv("PBSPIN_RECORD_DIR"))
        handoff.record = getenv("PBSPIN_RECORD_DIR");
    record_use(handoff.record, handoff.job.id);
    return handoff;
}

bool handoff_is_from_here(const struct handoff *handoff)
{
    return equal(handoff->host, host_name());
}

/* Ranks with the same trouble name different numbers. Only --verbose wants to hear of each. */
static const char *topic_of(struct message message)
{
    return message.kind == MESSAGE_BOUND
               ? message.text
               : words_join(words_split(message.text, "0123456789,-"), "");
}

void say_once(const struct options *options, struct messages messages, const char *group,
              bool leader)
{
    const bool stops = options->strict && messages_hold_warning(messages);
    /* A site's default prints into a job only if the user's own options ask for that. */
    const bool speaks = !options->site || options->dry_run || stops ||
                        options->voice == VOICE_VERBOSE || options->voice == VOICE_TAGGED;
    for (size_t i = 0; speaks && i < messages.count; i++)
        if (!group || record_is_first(format("%s %s", group, topic_of(messages.at[i])), leader))
            message_print(messages.at[i], options->voice, stops);
    if (stops)
        exit(EXIT_PBSPIN);
}
