/* The word is NAME=VALUE@NAME=VALUE..., with percent-encoded values and no field that is zero. */
#include "pin/handoff.h"

#include <limits.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "host/record.h"
#include "pbs/job.h"

enum type { TEXT, COUNT, FLAG, CHOICE, SET, NUMBERS };

#define AT(member) offsetof(struct handoff, member)

static const struct field {
    const char *name;
    enum type type;
    size_t offset;
} fields[] = {
    {"host", TEXT, AT(host)},
    {"record", TEXT, AT(record)},
    {"n", COUNT, AT(settings.ranks)},
    {"c", NUMBERS, AT(settings.widths)},
    {"cpus", SET, AT(settings.cpus)},
    {"exclude", SET, AT(settings.exclude)},
    {"mem", CHOICE, AT(settings.memory)},
    {"voice", CHOICE, AT(settings.voice)},
    {"bind-threads", FLAG, AT(settings.bind_threads)},
    {"gpus", FLAG, AT(settings.gpus)},
    {"nics", FLAG, AT(settings.nics)},
    {"strict", FLAG, AT(settings.strict)},
    {"no-agent", FLAG, AT(settings.no_agent)},
    {"wait", FLAG, AT(settings.wait)},
    {"auto", FLAG, AT(settings.auto_threads)},
    {"job", TEXT, AT(job.id)},
    {"cgroup", TEXT, AT(job.cgroup)},
    {"mask", SET, AT(job.mask)},
    {"place", TEXT, AT(job.place)},
    {"holdings", TEXT, AT(job.holdings)},
    {"told", FLAG, AT(job.threads_told)},
    {"omp", TEXT, AT(job.threads.value)},
    {"threads", COUNT, AT(job.threads.count)},
    {"from-pbs", FLAG, AT(job.threads.from_pbs)},
    {"gpu-files", TEXT, AT(job.gpus.files)},
    {"gpu-lists", TEXT, AT(job.gpus.lists)},
    {"launch", COUNT, AT(launch.id)},
    {"stance", CHOICE, AT(launch.stance)},
    {"ranks", COUNT, AT(launch.ranks)},
    {"map-by", CHOICE, AT(launch.mapping.unit)},
    {"map-ranks", COUNT, AT(launch.mapping.ranks)},
    {"spreading", TEXT, AT(launch.spreading)},
    {"rank-threads", NUMBERS, AT(launch.rank_threads)},
    {"host-ranks", TEXT, AT(launch.host_ranks)},
    {"beside", SET, AT(launch.planned_beside.cpus)},
    {"beside-gpus", SET, AT(launch.planned_beside.gpus)},
};

static const char *number_or_nothing(size_t number)
{
    return number ? format("%zu", number) : NULL;
}

static const char *write_value(enum type type, const void *member)
{
    switch (type) {
    case TEXT:
        return *(const char *const *)member;
    case COUNT:
        return number_or_nothing(*(const size_t *)member);
    case FLAG:
        return number_or_nothing(*(const bool *)member);
    case CHOICE:
        return number_or_nothing(*(const unsigned *)member);
    case SET: {
        hwloc_const_bitmap_t set = *(const hwloc_const_bitmap_t *)member;
        return !set ? NULL : hwloc_bitmap_isfull(set) ? "all" : set_format(set);
    }
    default: {
        const struct numbers *numbers = member;
        return numbers->count ? numbers_format(*numbers) : NULL;
    }
    }
}

static bool read_value(enum type type, void *member, const char *value)
{
    size_t number = 0;
    const bool is_number = parse_number(value, INT_MAX, &number);
    switch (type) {
    case TEXT:
        *(const char **)member = value;
        return true;
    case COUNT:
        *(size_t *)member = number;
        return is_number;
    case FLAG:
        *(bool *)member = number;
        return is_number;
    case CHOICE:
        *(unsigned *)member = (unsigned)number;
        return is_number;
    case SET:
        return (*(hwloc_const_bitmap_t *)member =
                    equal(value, "all") ? set_full() : set_parse(value, NULL)) != NULL;
    default:
        return (*(struct numbers *)member = numbers_parse(value, 0, MAX_THREADS)).count > 0;
    }
}

const char *handoff_encode(const struct handoff *handoff)
{
    struct words pairs = {0};
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const char *value = write_value(field->type, (const char *)handoff + field->offset);
        if (value)
            words_add(&pairs, format("%s=%s", field->name, percent_encode(value)));
    }
    return words_join(pairs, "@");
}

bool handoff_decode(struct handoff *handoff, const char *word)
{
    const struct words pairs = words_split(word, "@");
    for (size_t i = 0; i < pairs.count; i++) {
        char *value = format("%s", pairs.at[i]);
        const char *name = strsep(&value, "=");
        /* A name that isn't known may be from another release, on another host. */
        for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
            if (equal(name, field->name) &&
                !(value &&
                  read_value(field->type, (char *)handoff + field->offset, percent_decode(value))))
                return false;
    }
    return true;
}

void handoff_enter_job(struct handoff *handoff)
{
    /* Open MPI does not forward PBS_JOBID over ssh, so without one the first host's holds. */
    if (getenv("PBS_JOBID") && !equal(job_id(), handoff->job.id)) {
        if (handoff->job.id)
            handoff->settings.cpus = NULL;
        handoff->host = NULL;
        handoff->job = (struct job_facts){.id = job_id()};
        handoff->launch = (struct launch_facts){0};
    }
    if (getenv("PBSPIN_RECORD_DIR"))
        handoff->record = getenv("PBSPIN_RECORD_DIR");
    record_use(handoff->record, handoff->job.id);
}

bool handoff_is_from_here(const struct handoff *handoff)
{
    return equal(handoff->host, host_name());
}
