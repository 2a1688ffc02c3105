#include "report/running.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/message.h"
#include "host/affinity.h"
#include "host/cgroup.h"

struct sighting {
    pid_t pid;
    uid_t user;
    struct words environment;
    const char *group;
    const char *job; /* by its own variables */
};

struct sightings {
    struct sighting *at;
    size_t count;
};

static pid_t number_of(const char *path)
{
    return (pid_t)strtol(base_name(path), NULL, 10);
}

static struct sightings look_around(void)
{
    const struct words paths = file_glob("/proc/[0-9]*");
    struct sightings seen = {arena_alloc(paths.count, sizeof *seen.at), 0};
    for (size_t i = 0; i < paths.count; i++) {
        struct sighting one = {.pid = number_of(paths.at[i])};
        struct stat status;
        one.environment = process_environment(one.pid);
        if (one.pid == getpid() || one.environment.count == 0 || stat(paths.at[i], &status) != 0)
            continue;
        one.user = status.st_uid;
        one.group = job_cgroup_of_process(one.pid);
        one.job = environment_get(one.environment, "PBS_JOBID");
        /* Beyond our cgroup namespace, it is on what counts as another host. */
        if (!one.group || !starts_with(one.group, "/.."))
            seen.at[seen.count++] = one;
    }
    return seen;
}

static bool is_in_job(const struct sighting *one, const char *job)
{
    return job_cgroup_level(one->group, job) || job_cgroup_level(one->job, job);
}

static const char *only_job(struct sightings seen)
{
    const char *job = NULL;
    for (const struct sighting *one = seen.at; one < seen.at + seen.count; one++) {
        if (!one->job || !rank_variables_in(one->environment))
            continue;
        if (job && !equal(job, one->job))
            die("jobs %s and %s both have ranks here; name one: pbspin --verify JOBID", job,
                one->job);
        job = one->job;
    }
    return job;
}

/* Open MPI's ranks come by ssh with no sign of their job, but for the hook in their daemon's line.
 */
static bool may_have_strayed_from(const struct rank *rank, const char *job)
{
    static const char option[] = "@job=";
    const struct text line = file_read(format("/proc/%d/cmdline", rank->daemon.pid), 1 << 20);
    const char *id = line.chars ? memmem(line.chars, line.length, option, strlen(option)) : NULL;
    id = id ? id + strlen(option) : NULL;
    return !id || job_cgroup_level(percent_decode(copy_of(id, strcspn(id, "@ "))), job);
}

static void add_process(struct running_ranks *ranks_here, const struct rank *rank, pid_t pid)
{
    size_t i = 0;
    while (i < ranks_here->count && !process_same(ranks_here->ranks[i].rank.top, rank->top))
        i++;
    if (i == ranks_here->count) {
        ranks_here->ranks =
            arena_grow(ranks_here->ranks, ranks_here->count, sizeof *ranks_here->ranks);
        ranks_here->ranks[ranks_here->count++] =
            (struct running_rank){.rank = *rank, .program = rank->top};
    }
    struct running_rank *running = &ranks_here->ranks[i];
    const struct process process = process_read(pid);
    if (process.start > running->program.start ||
        (process.start == running->program.start && pid > running->program.pid))
        running->program = process;

    const struct words tasks = file_glob(format("/proc/%d/task/*", pid));
    for (size_t k = 0; k < tasks.count; k++) {
        const struct running_thread thread = {number_of(tasks.at[k]),
                                              affinity_of(number_of(tasks.at[k])), false};
        if (hwloc_bitmap_iszero(thread.cpus))
            continue;
        running->threads = arena_grow(running->threads, running->thread_count, sizeof thread);
        running->threads[running->thread_count++] = thread;
    }
}

/* By state, not by CPU time: threads piled on one core get little time, but all want to run. */
static void find_busy_threads(const struct running_ranks *ranks_here)
{
    enum { SAMPLES = 6, BUSY_SAMPLES = 5, PAUSE_US = 20000 };
    size_t total = 0;
    for (size_t i = 0; i < ranks_here->count; i++)
        total += ranks_here->ranks[i].thread_count;
    size_t *runs = arena_alloc(total, sizeof *runs);
    for (size_t sample = 0; sample < SAMPLES && total > 0; sample++) {
        usleep(sample ? PAUSE_US : 0);
        size_t *count = runs;
        for (size_t i = 0; i < ranks_here->count; i++) {
            for (size_t k = 0; k < ranks_here->ranks[i].thread_count; k++, count++) {
                struct running_thread *thread = &ranks_here->ranks[i].threads[k];
                if (sample - *count <= SAMPLES - BUSY_SAMPLES)
                    *count += process_read(thread->id).state == 'R';
                thread->busy = *count >= BUSY_SAMPLES;
            }
        }
    }
}

static int by_launch_and_number(const void *left, const void *right)
{
    const struct rank *a = &((const struct running_rank *)left)->rank;
    const struct rank *b = &((const struct running_rank *)right)->rank;
    const pid_t a_launch = a->local_count ? a->daemon.pid : 0;
    const pid_t b_launch = b->local_count ? b->daemon.pid : 0;
    if (a_launch != b_launch)
        return a_launch > b_launch ? 1 : -1;
    return (a->global > b->global) - (a->global < b->global);
}

struct running_ranks running_ranks_find(const char *job)
{
    const struct sightings seen = look_around();
    struct running_ranks ranks_here = {.job = job ? job : only_job(seen)};
    uid_t owner = getuid();
    for (const struct sighting *one = seen.at; one < seen.at + seen.count; one++) {
        if (!is_in_job(one, ranks_here.job))
            continue;
        ranks_here.job_seen = true;
        owner = one->user ? one->user : owner;
        ranks_here.group =
            ranks_here.group ? ranks_here.group : job_cgroup_level(one->group, ranks_here.job);
    }
    for (const struct sighting *one = seen.at; one < seen.at + seen.count; one++) {
        if (!rank_variables_in(one->environment))
            continue;
        const struct rank rank = rank_identify(one->pid, one->environment);
        const bool stray = !one->job && (owner == 0 || one->user == owner) &&
                           may_have_strayed_from(&rank, ranks_here.job);
        /* One that has ended since has no parent to tell which rank it was part of. */
        if (rank.top.state && (stray || is_in_job(one, ranks_here.job)))
            add_process(&ranks_here, &rank, one->pid);
    }
    if (ranks_here.count > 0)
        qsort(ranks_here.ranks, ranks_here.count, sizeof *ranks_here.ranks, by_launch_and_number);
    find_busy_threads(&ranks_here);
    return ranks_here;
}
