#include "pbs/threads.h"

#include <sys/param.h>

#include "base/bounds.h"
#include "mpi/hosts.h"

struct threads threads_parse(const char *value, const char *ncpus)
{
    /* "4,2" gives the teams of nested regions, which run eight threads in all. */
    const struct numbers levels = numbers_parse(value, 1, MAX_THREADS);
    struct threads threads = {.value = value, .count = levels.count ? 1 : 0};
    for (size_t i = 0; i < levels.count; i++)
        threads.count = MIN(threads.count * levels.at[i], MAX_THREADS);

    size_t chunk = 0;
    threads.from_pbs =
        levels.count == 1 && parse_number(ncpus, MAX_THREADS, &chunk) && chunk == threads.count;
    return threads;
}

struct threads threads_here(const struct options *options)
{
    if (options->threads)
        return threads_parse(format("%zu", options->threads), NULL);
    return threads_parse(getenv(THREADS_VARIABLE), getenv("NCPUS"));
}

struct threads threads_of_rank(const struct options *options, const struct rank *rank)
{
    const struct threads own = threads_here(options);
    const struct threads first =
        threads_parse(options->origin[ORIGIN_THREADS], options->origin[ORIGIN_NCPUS]);
    if (options->threads || !first.count)
        return own;
    if (equal(own.value, first.value))
        return first;

    /* A count that the daemon has too came from this host's PBS or login files, not the user. */
    const bool ambient =
        equal(own.value, environment_get(rank->daemon_environment, THREADS_VARIABLE));
    const bool forwarded = getenv(AGENT_VARIABLE) != NULL;
    if (!own.value)
        return forwarded ? own : first;
    const bool on_first_host = equal(options->origin[ORIGIN_HOST], host_name());
    const bool overruled = ambient && !on_first_host && (own.from_pbs || !forwarded);
    return overruled && !first.from_pbs ? first : own;
}

size_t threads_in_domain(struct threads threads, size_t cores)
{
    return threads.from_pbs ? MIN(threads.count, cores) : threads.count;
}

void threads_set_binding(struct changes *changes, bool bind)
{
    /* CPU numbers would send the threads of every rank to the same place. */
    const char *places = getenv("OMP_PLACES");
    const char *intels = getenv("KMP_AFFINITY");
    changes_unset(changes, "GOMP_CPU_AFFINITY*");
    if (places && strchr(places, '{'))
        changes_set(changes, "OMP_PLACES", NULL);
    if (intels && (bind || strstr(intels, "proclist")))
        changes_set(changes, "KMP_AFFINITY", NULL);
    if (!bind)
        return;
    /* "close" keeps the threads on the first cores of a domain, which are the reserved ones. */
    changes_set(changes, "OMP_PLACES", "cores");
    changes_set(changes, "OMP_PROC_BIND", "close");
}
