/* The file has the rank count, then a line of tab-separated fields for each rank. */
#include "pin/shared_plan.h"

#include <unistd.h>

#include "base/bounds.h"
#include "host/record.h"

enum { CPUS, MEMS, RESERVED_CPUS, RESERVED_GPUS, THREADS, SETTINGS, FIELDS };

/* The first byte is locked while a rank looks, and one of the following for as long as it lives. */
static const struct span door = {0, 1};

static const char *encode(const struct placement *placement, size_t ranks)
{
    struct text text = {0};
    text_add(&text, "%zu\n", ranks);
    for (size_t rank = 0; rank < placement->plan.ranks; rank++) {
        const struct assignment *own = &placement->ranks[rank];
        text_add(&text, "%s\t%s\t%s\t%s\t%zu\t%s\n", set_format(own->cpus), set_format(own->mems),
                 set_format(own->reserved.cpus), set_format(own->reserved.gpus), own->threads,
                 own->settings);
    }
    return text.chars;
}

static struct assignment decode(const char *plan, size_t number)
{
    for (size_t line = 0; line <= number && plan; line++)
        if ((plan = strchr(plan, '\n')))
            plan++;
    char *rest = plan ? copy_of(plan, strcspn(plan, "\n")) : NULL;
    const char *field[FIELDS];
    for (size_t i = 0; i < FIELDS; i++)
        if (!(field[i] = strsep(&rest, "\t")))
            return (struct assignment){0};
    struct assignment own = {
        .cpus = set_parse(field[CPUS], NULL),
        .mems = set_parse(field[MEMS], NULL),
        .reserved = {set_parse(field[RESERVED_CPUS], NULL), set_parse(field[RESERVED_GPUS], NULL)},
        .settings = field[SETTINGS],
    };
    parse_number(field[THREADS], MAX_THREADS, &own.threads);
    return own;
}

/* Locks the line of rank `*number`. If that is only a guess, any later free one will do. */
static bool claim(int fd, size_t *number, size_t ranks, bool guessed)
{
    const size_t first = *number == UNKNOWN_RANK ? 0 : *number;
    for (size_t i = 0; i < (guessed ? ranks : 1); i++) {
        *number = (first + i) % ranks;
        if (fd < 0 || lock_try(fd, F_WRLCK, (struct span){(off_t)*number + 1, (off_t)*number + 2}))
            return true;
    }
    return false;
}

static const char *make_plan(int fd, const char *earlier, size_t number,
                             const struct handoff *handoff, const struct rank *rank,
                             const struct demand *demand)
{
    struct host host = host_find(handoff, rank);
    struct placement placement = host_plan(&host, handoff, rank, demand, CLAIM_NOW);
    const struct reserved reserved = placement.reserved;
    const bool stops = handoff->settings.strict && messages_hold_warning();
    if (stops)
        placement.plan.ranks = 0;
    const char *plan = encode(&placement, demand->ranks);

    const bool shared = fd >= 0 && record_write(fd, plan);
    if (!shared && reserved.cpus) {
        /* Each rank will work out the same plan, provided that none sees this one's cores taken. */
        const struct reservations reservations = reservations_open(host_outer_place(handoff));
        reservations_release(&reservations, reserved);
        if (fd >= 0)
            tell_here(MESSAGE_RECORD,
                      "launches side by side may collide, as the record can't be written; free "
                      "some space there, or raise the file-size limit");
    }
    const bool said =
        shared ? equal(plan, earlier) && (handoff->launch.id || rank->local_count) : number > 0;
    if (said || (handoff->launch.planned_beside.cpus && handoff_is_from_here(handoff)))
        messages_keep(0);
    return plan;
}

struct assignment shared_plan_take(const char *launch, size_t number, const struct handoff *handoff,
                                   const struct rank *rank, const struct demand *demand)
{
    struct handoff current = *handoff;
    /* Spawned ranks can have the numbers of ranks that still run. They get a plan of their own. */
    for (size_t generation = 0;; generation++) {
        const int fd = record_open("plan", format("%zu %s", generation, launch));
        lock_wait(fd, F_WRLCK, door);
        const char *plan = fd >= 0 ? record_read(fd) : NULL;
        const bool in_force = plan && lock_find(fd, &(struct span){1, MAX_LOCAL_RANKS + 1});
        size_t line = number;
        if ((in_force && strtoul(plan, NULL, 10) != demand->ranks) ||
            !claim(fd, &line, demand->ranks, !rank->local_count)) {
            close(fd);
            current.launch.planned_beside = (struct reserved){0};
            continue;
        }
        const struct assignment own =
            decode(in_force ? plan : make_plan(fd, plan, line, &current, rank, demand), line);
        if (in_force && own.cpus) {
            const struct reservations reservations = reservations_open(host_outer_place(handoff));
            reservations_join(&reservations, own.reserved);
        }
        lock_try(fd, F_UNLCK, door);
        return own;
    }
}
