#include "pbs/threads.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/bounds.h"
#include "host/process.h"

struct threads threads_parse(const char *value, const char *ncpus)
{
    /* "4,2" gives the teams of nested regions, which run eight threads in all. */
    const struct numbers levels = numbers_parse(value, 1, MAX_THREADS);
    struct threads threads = {.value = value, .count = levels.count ? 1 : 0};
    for (size_t i = 0; i < levels.count; i++)
        threads.count = MIN(threads.count * levels.at[i], MAX_THREADS);

    size_t chunk = 0;
    if (levels.count == 1 && parse_number(ncpus, MAX_THREADS, &chunk) && chunk == threads.count)
        threads.origin = ORIGIN_PBS;
    return threads;
}

struct threads threads_of_count(size_t count, enum origin origin)
{
    return (struct threads){format("%zu", count), count, origin};
}

struct threads threads_here(void)
{
    return threads_parse(getenv(THREADS_VARIABLE), getenv("NCPUS"));
}

bool threads_are_adjustable(struct threads threads)
{
    return threads.origin == ORIGIN_PBS || threads.origin == ORIGIN_AUTO;
}

size_t threads_chosen(struct threads threads)
{
    return threads_are_adjustable(threads) ? 0 : threads.count;
}

size_t threads_for_rank(struct threads threads, bool all_fit, size_t cores, size_t cpus)
{
    if (threads.origin == ORIGIN_AUTO)
        return cores;
    const bool too_many = threads.origin == ORIGIN_PBS && !(all_fit && threads.count <= cpus);
    return too_many ? MIN(threads.count, cores) : threads.count;
}

struct threads threads_of_rank(struct threads first, const struct words *daemon, bool forwarded)
{
    const struct threads own = threads_here();
    if (!first.count || (!own.value && forwarded))
        return own;
    if (!own.value || equal(own.value, first.value))
        return first;
    /* A count that the daemon has too came from that host's PBS or login files, not the user. */
    const bool ambient = daemon && equal(own.value, environment_get(*daemon, THREADS_VARIABLE));
    const bool is_default =
        own.origin == ORIGIN_PBS ? ambient || !forwarded : ambient && !forwarded;
    return is_default && threads_chosen(first) ? first : own;
}

void threads_export(struct changes *changes, size_t count)
{
    if (count > 0)
        changes_set(changes, THREADS_VARIABLE, format("%zu", count));
}
