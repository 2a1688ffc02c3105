/* The file has a line with the rank count, and then one for each rank. */
#include "pin/roster.h"

#include "base/bounds.h"
#include "base/fields.h"
#include "host/record.h"

static const struct field fields[] = {
    FIELD(struct assignment, cpus),          FIELD(struct assignment, share),
    FIELD(struct assignment, mems),          FIELD(struct assignment, reserved.cpus),
    FIELD(struct assignment, reserved.gpus), FIELD(struct assignment, threads),
    FIELD(struct assignment, settings),      {}};

/* The first byte is locked while a rank looks, and one of the following for as long as it lives. */
static const struct span door = {0, 1};

static struct assignment read_line(char *roster, size_t number)
{
    for (size_t line = 0; line <= number; line++)
        strsep(&roster, "\n");
    struct assignment own = {};
    return fields_decode(fields, &own, strsep(&roster, "\n")) ? own : (struct assignment){};
}

/* Locks the line of rank `*number`. If that is only a guess, any later free one will do. */
static bool lock_line(int fd, size_t *number, size_t ranks, bool guessed)
{
    const size_t first = *number == UNKNOWN_RANK ? 0 : *number;
    for (size_t i = 0; i < (guessed ? ranks : 1); i++) {
        *number = (first + i) % ranks;
        if (fd < 0 || lock_try(fd, F_WRLCK, (struct span){(off_t)*number + 1, (off_t)*number + 2}))
            return true;
    }
    return false;
}

static char *write_roster(int fd, const struct handoff *handoff, const struct rank *rank,
                          const struct workload *workload, struct messages *messages)
{
    const struct resources resources = resources_find(handoff, rank);
    const struct placement placement = claim_cores(&resources, handoff, workload);
    messages_add_all(messages, placement.messages);
    /* Under --strict, the other ranks stop because they find no line. */
    const bool stops = handoff->options.strict && messages_hold_warning(placement.messages);
    char *roster = format("%zu\n%s", workload->ranks,
                          fields_encode_list(fields, placement.ranks, sizeof *placement.ranks,
                                             stops ? 0 : placement.plan.ranks));
    if (fd >= 0 && !record_write(fd, roster) && placement.ranks) {
        /* Each rank will work out the same plan, provided that none sees this one's cores taken. */
        const struct reservations reservations = claim_reservations(handoff);
        reservations_release(&reservations, placement.reserved);
        if (!handoff->launch.planned_beside.cpus)
            tell_here(messages, MESSAGE_RECORD,
                      "launches side by side may collide, as the record can't be written; free "
                      "some space there, or raise the file-size limit");
    }
    return roster;
}

struct assignment roster_take(const char *launch, size_t number, struct handoff handoff,
                              const struct rank *rank, const struct workload *workload,
                              struct messages *messages)
{
    /*
     * An ending process closes its files in order. The cores must go before the roster, or a late
     * rank would plan anew and find them taken.
     */
    const struct reservations reservations = claim_reservations(&handoff);
    /* Spawned ranks can have the numbers of ranks that still run, so they get a new roster. */
    for (size_t generation = 0;; generation++) {
        const int fd = record_hold("roster", format("%zu %s", generation, launch));
        lock_wait(fd, F_WRLCK, door);
        char *roster = record_read(fd);
        const bool in_force = roster && lock_find(fd, &(struct span){1, MAX_LOCAL_RANKS + 1});
        size_t line = number;
        if ((in_force && strtoul(roster, nullptr, 10) != workload->ranks) ||
            !lock_line(fd, &line, workload->ranks, !rank->local_count)) {
            lock_try(fd, F_UNLCK, door);
            /* The ranks that have spawned them will not make way. */
            handoff.options.wait = false;
            handoff.launch.planned_beside = (struct reserved){};
            continue;
        }
        if (!in_force)
            roster = write_roster(fd, &handoff, rank, workload, messages);
        const struct assignment own = read_line(roster, line);
        if (own.cpus && (in_force || handoff.launch.planned_beside.cpus))
            reservations_join(&reservations, own.reserved);
        lock_try(fd, F_UNLCK, door);
        return own;
    }
}
