#include "report/running.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "host/affinity.h"
#include "host/cgroup.h"
#include "host/program.h"
#include "launch/launch.h"
#include "report/members.h"

struct thread {
    pid_t id;
    struct member *member;
    size_t runs;
};

struct threads_seen {
    struct thread *at;
    size_t count;
};

enum { SAMPLES = 6, BUSY_SAMPLES = 5, PAUSE_MICROSECONDS = 20000 };

static bool starts_ranks(const struct member *member)
{
    return is_among(member->name, LAUNCHER_NAMES " " DAEMON_NAMES);
}

/* Whether it is the first process of a rank or a task. */
static bool is_head(const struct member *member)
{
    if (member->enclosure.cpus && member->enclosure.holder == member->process.pid)
        return true;
    const struct member *parent = member->parent;
    const bool launched = parent && starts_ranks(parent);
    if (member->unreadable)
        return launched && !starts_ranks(member) && !equal(member->name, "ssh");
    if (member->rank.variables && (launched || !member->rank.variables->by_hand_only) &&
        !(parent && rank_same(&member->rank, &parent->rank)))
        return true;
    /* Its task has ended, or is known by another number in a PID namespace. */
    return member->enclosure.cpus &&
           !(parent && parent->enclosure.holder == member->enclosure.holder);
}

static struct member *head_of(struct member *member)
{
    while (member && !is_head(member))
        member = member->parent;
    return member;
}

/*
 * What carries a report to other hosts is busy for just that moment. Outside a job, the user's
 * other busy processes are none of pbspin's business.
 */
static bool may_be_work(const struct member *member, const char *job)
{
    return !starts_ranks(member) &&
           !is_among(member->name, "pbspin pbsdsh pbs_* ssh sshd* " WAITER_NAME) &&
           (job || program_uses_openmp(format("/proc/%d/exe", member->process.pid)));
}

/* By state, not by CPU time: threads piled on one core get little time, but all want to run. */
static struct threads_seen watch_threads(struct members members, const char *job)
{
    struct threads_seen threads = {0};
    for (struct member *member = members.at; member < members.at + members.count; member++) {
        member->head = head_of(member);
        const struct words tasks = member->head || may_be_work(member, job)
                                       ? file_glob(format("/proc/%d/task/*", member->process.pid))
                                       : (struct words){0};
        for (size_t i = 0; i < tasks.count; i++) {
            threads.at = arena_grow(threads.at, threads.count, sizeof *threads.at);
            threads.at[threads.count++] =
                (struct thread){(pid_t)strtol(base_name(tasks.at[i]), NULL, 10), member, 0};
        }
    }
    for (size_t sample = 0; sample < SAMPLES && threads.count > 0; sample++) {
        usleep(sample ? PAUSE_MICROSECONDS : 0);
        for (struct thread *thread = threads.at; thread < threads.at + threads.count; thread++)
            if (sample - thread->runs <= SAMPLES - BUSY_SAMPLES)
                thread->runs += process_read(thread->id).state == 'R';
    }
    return threads;
}

/* A rank's work, while its threads are being gathered. */
struct work {
    struct observed_rank rank;
    const struct member *head, *program;
    hwloc_bitmap_t busy_cpus;
    hwloc_const_bitmap_t program_cpus;
};

static void add_thread(struct work *work, const struct thread *thread,
                       const struct observed_host *host, const struct machine *machine)
{
    const struct member *member = thread->member;
    hwloc_const_bitmap_t cpus = affinity_of(thread->id);
    const bool busy = thread->runs >= BUSY_SAMPLES;
    if (hwloc_bitmap_iszero(cpus))
        return;
    struct observed_rank *rank = &work->rank;
    rank->strays |= !hwloc_bitmap_isincluded(cpus, host->held->cpus) && !starts_ranks(member);
    if (member->enclosure.cpus && !rank->planned &&
        (member->enclosure.holder == work->head->process.pid ||
         member->enclosure.holder == work->head->process.parent || !work->head->rank.variables))
        rank->planned = mask_on(machine, member->enclosure.cpus);

    /* The program is the first busy process, or else the youngest: a script only waits for it. */
    if (rank->busy_count == 0 && !(work->program && equal(member->name, "pbspin")) &&
        (busy || !work->program || member->process.start > work->program->process.start)) {
        work->program = member;
        work->program_cpus = cpus;
    }
    if (busy) {
        rank->busy = arena_grow(rank->busy, rank->busy_count, sizeof *rank->busy);
        rank->busy[rank->busy_count++] = (struct busy_thread){thread->id, mask_on(machine, cpus)};
        hwloc_bitmap_or(work->busy_cpus, work->busy_cpus, cpus);
    }
}

static int by_launch_and_number(const void *left, const void *right)
{
    const struct member *a = ((const struct work *)left)->head;
    const struct member *b = ((const struct work *)right)->head;
    if (!a || !b)
        return !a - !b;
    const pid_t a_launch = a->rank.local_count ? a->process.parent : 0;
    const pid_t b_launch = b->rank.local_count ? b->process.parent : 0;
    if (a_launch != b_launch)
        return a_launch > b_launch ? 1 : -1;
    if (a->rank.global != b->rank.global)
        return a->rank.global > b->rank.global ? 1 : -1;
    return a->process.pid - b->process.pid;
}

static size_t number_of(const struct member *head)
{
    const struct rank *rank = &head->rank;
    if (!rank->variables || (head->parent && rank_same(rank, &head->parent->rank)))
        return UNKNOWN_RANK;
    return rank_number(rank);
}

static void add_ranks(struct observed_host *host, struct members members, const char *job,
                      const struct machine *machine)
{
    const struct threads_seen threads = watch_threads(members, job);
    struct work *works = arena_alloc(members.count, sizeof *works);
    for (const struct thread *thread = threads.at; thread < threads.at + threads.count; thread++) {
        const struct member *head = thread->member->head ? thread->member->head : thread->member;
        struct work *work = &works[head - members.at];
        if (!work->head) {
            work->head = head;
            work->busy_cpus = set_new();
        }
        add_thread(work, thread, host, machine);
        const struct member *outer = head->head ? head_of(head->parent) : NULL;
        if (outer)
            works[outer - members.at].rank.encloses = true;
    }
    qsort(works, members.count, sizeof *works, by_launch_and_number);

    host->ranks = arena_alloc(members.count, sizeof *host->ranks);
    for (const struct work *work = works; work < works + members.count && work->head; work++) {
        struct observed_rank rank = work->rank;
        if (!work->program || (!work->head->head && rank.busy_count == 0))
            continue;
        rank.number = number_of(work->head);
        rank.pid = work->program->process.pid;
        rank.program = work->program->name;
        rank.mask = mask_on(machine, rank.busy_count ? work->busy_cpus : work->program_cpus);
        host->ranks[host->rank_count++] = rank;
    }
}

static const char *describe_waiter(const struct member *waiter)
{
    const struct text line = file_read(format("/proc/%d/cmdline", waiter->process.pid), 100);
    for (size_t i = 0; i + 1 < line.length; i++)
        line.chars[i] = line.chars[i] ? line.chars[i] : ' ';
    return format("process %d (%s)", waiter->process.pid, line.chars ? line.chars : "gone");
}

/* All who wait stand behind the one that came first, or behind one that is stopped. */
static void add_waiters(struct observed_host *host, struct members members)
{
    const struct member *first = NULL;
    const struct member *stopped = NULL;
    for (const struct member *member = members.at; member < members.at + members.count; member++) {
        if (!equal(member->name, WAITER_NAME))
            continue;
        host->waiting++;
        first = first && first->process.start <= member->process.start ? first : member;
        stopped = !stopped && member->process.state == 'T' ? member : stopped;
    }
    if (first)
        tell_here(&host->messages, MESSAGE_WAITING,
                  "%zu tasks or launches wait for the cores of those that run, led by %s; a "
                  "pipeline has to be one task",
                  host->waiting, describe_waiter(first));
    if (stopped)
        tell_here(&host->messages, MESSAGE_WAITING,
                  "%s is stopped, and holds up all who came after it; continue it or kill it",
                  describe_waiter(stopped));
}

struct observed_host running_observe(const char **job, const struct machine *machine)
{
    const struct members members = members_find(*job);
    *job = members.job;
    const char *cgroup = members.cgroup || !*job ? members.cgroup : job_cgroup_search(*job);
    struct observed_host host = {.name = host_name(), .unreadable = members.doubtful};
    if (*job && !cgroup && members.count == 0)
        return host;

    hwloc_const_bitmap_t held = job_cgroup_read(cgroup, *job).cpus;
    host.source = held ? format("the cpuset %s", cgroup) : "the host";
    if (!held)
        held = *job || getuid() == 0 ? machine->cpus : affinity_reach();
    host.held = mask_on(machine, held);
    add_waiters(&host, members);
    add_ranks(&host, members, *job, machine);
    return host;
}
