/* Measures the ranks, tasks and busy programs that run on this host now, whoever started them. */
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "host/cgroup.h"
#include "host/child.h"
#include "host/program.h"
#include "report/members.h"
#include "report/report.h"

constexpr unsigned WINDOW_MICROSECONDS = 250000;
/* A thread that runs or waits for BUSY is at work. One that waits for STARVED lacks a CPU. */
constexpr unsigned BUSY = WHOLE_TIME * 3 / 10;
constexpr unsigned STARVED = WHOLE_TIME / 5;

/* What the kernel has counted for a thread, in nanoseconds. */
struct clocks {
    uint64_t now, ran, waited;
};

struct thread {
    pid_t id;
    const struct member *member;
    struct clocks before;
    unsigned ran, waited;
};

struct watch {
    struct thread *at;
    size_t count;
};

/*
 * What carries a report to other hosts is busy for just that moment. Outside a job, the user's
 * other busy processes are none of pbspin's business.
 */
static bool may_be_work(const struct member *member, const char *job)
{
    if (is_among(member->process.name, "pbspin " WAITER_NAME) || !member->belongs)
        return false;
    return member->head ||
           (!member_starts_ranks(member) &&
            !is_among(member->process.name, "pbsdsh pbs_* ssh sshd*") &&
            (job || program_uses_openmp(format("/proc/%d/exe", member->process.pid))));
}

static struct watch find_threads(const struct members *members)
{
    struct watch watch = {};
    for (const struct member *member = members->at; member < members->end; member++) {
        const struct words tasks = may_be_work(member, members->job)
                                       ? file_glob(format("/proc/%d/task/*", member->process.pid))
                                       : (struct words){};
        for (size_t i = 0; i < tasks.count; i++) {
            watch.at = arena_grow(watch.at, watch.count, sizeof *watch.at);
            watch.at[watch.count++] = (struct thread){
                .id = (pid_t)strtol(base_name(tasks.at[i]), nullptr, 10), .member = member};
        }
    }
    return watch;
}

/* All are 0 for a thread that has ended. */
static struct clocks read_clocks(const struct thread *thread)
{
    char *line =
        file_read(format("/proc/%d/task/%d/schedstat", thread->member->process.pid, thread->id),
                  100)
            .chars;
    if (!line)
        return (struct clocks){};
    const uint64_t ran = strtoull(line, &line, 10);
    return (struct clocks){clock_nanoseconds(), ran, strtoull(line, nullptr, 10)};
}

/* Returns whether any thread starves. */
static bool measure(struct watch watch)
{
    const clock_t own_before = clock();
    for (struct thread *thread = watch.at; thread < watch.at + watch.count; thread++)
        thread->before = read_clocks(thread);
    usleep(watch.count ? WINDOW_MICROSECONDS : 0);
    bool starves = false;
    for (struct thread *thread = watch.at; thread < watch.at + watch.count; thread++) {
        const struct clocks before = thread->before;
        const struct clocks after = read_clocks(thread);
        thread->ran = thread->waited = 0;
        if (!before.now || !after.now)
            continue;
        const uint64_t time = after.now - before.now;
        /* The kernel counts a wait only when it ends, which on a swamped CPU may be much later. */
        const bool still_waits = after.ran == before.ran && process_read(thread->id).state == 'R';
        const uint64_t waited = still_waits ? time : MIN(after.waited - before.waited, time);
        /* On a full host, what pbspin itself runs is taken from some thread. */
        const uint64_t own = (uint64_t)(clock() - own_before) * (1000000000 / CLOCKS_PER_SEC);
        thread->ran = (unsigned)((after.ran - before.ran) * WHOLE_TIME / time);
        thread->waited = (unsigned)((waited - MIN(own, waited)) * WHOLE_TIME / time);
        starves |= thread->waited >= STARVED;
    }
    return starves;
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
    const bool busy = thread->ran + thread->waited >= BUSY || thread->waited >= STARVED;
    if (hwloc_bitmap_iszero(cpus))
        return;
    struct observed_rank *rank = &work->rank;
    rank->ran += thread->ran;
    rank->waited += thread->waited;
    rank->starves |= thread->waited >= STARVED;
    rank->stopped |= member->process.state == 'T';
    rank->strays |=
        !hwloc_bitmap_isincluded(cpus, host->held->cpus) && !member_starts_ranks(member);
    const struct enclosure *own = &member->enclosure;
    const struct process *first = &work->head->process;
    if (own->cpus && !rank->planned &&
        (own->holder == first->pid || own->holder == first->parent ||
         !work->head->rank.variables)) {
        rank->planned = mask_on(machine, own->cpus);
        rank->by_site = own->by_site;
    }

    /* The program is the first busy process, or else the youngest: a script only waits for it. */
    if (rank->busy_count == 0 &&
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

/* What the user has set to bind a rank: on its launcher's line, or else in its variables. */
static const char *binding_setting(const struct work *work)
{
    const struct member *launcher = work->rank.planned ? nullptr : work->head->parent;
    while (launcher && !is_among(launcher->process.name, LAUNCHER_NAMES))
        launcher = launcher->parent;
    char **command = launcher ? (char **)process_arguments(launcher->process.pid).at : nullptr;
    const struct cmdline line =
        command ? launcher_identify(command, format("/proc/%d/exe", launcher->process.pid), nullptr)
                      .line
                : (struct cmdline){};
    const char *setting = line.binds ? line.binds : line.unbinds;
    const struct words variables = work->program->environment;
    for (size_t i = 0; !setting && i < variables.count; i++) {
        const char *variable = variables.at[i];
        const enum effect effect =
            effect_of_setting(variable, work->rank.planned ? READ_BY_RANK : ~0U);
        if (effect == EFFECT_BINDS || (effect != EFFECT_NONE && starts_with(variable, "PBSPIN=")) ||
            (starts_with(variable, "OMP_PROC_BIND=") && !strcasestr(variable, "false")))
            setting = variable;
    }
    return setting;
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

static void add_rank(struct observed_host *host, const struct work *work,
                     const struct machine *machine)
{
    const struct member *head = work->head;
    struct observed_rank rank = work->rank;
    if (!work->program || (!head->head && rank.busy_count == 0))
        return;
    const bool is_rank =
        head->rank.variables && !(head->parent && rank_same(&head->rank, &head->parent->rank));
    rank.number = is_rank ? rank_number(&head->rank) : UNKNOWN_RANK;
    rank.pid = work->program->process.pid;
    rank.program = work->program->process.name;
    rank.mask = mask_on(machine, rank.busy_count ? work->busy_cpus : work->program_cpus);
    rank.setting = binding_setting(work);
    host->ranks[host->rank_count++] = rank;
}

static void add_ranks(struct observed_host *host, const struct members *members, struct watch watch,
                      const struct machine *machine)
{
    const size_t count = (size_t)(members->end - members->at);
    struct work *works = arena_alloc(count, sizeof *works);
    for (const struct thread *thread = watch.at; thread < watch.at + watch.count; thread++) {
        const struct member *head = thread->member->head ? thread->member->head : thread->member;
        struct work *work = &works[head - members->at];
        if (!work->head) {
            work->head = head;
            work->busy_cpus = set_new();
        }
        add_thread(work, thread, host, machine);
        if (head->parent && head->parent->head)
            works[head->parent->head - members->at].rank.encloses = true;
    }
    qsort(works, count, sizeof *works, by_launch_and_number);
    host->ranks = arena_alloc(count, sizeof *host->ranks);
    for (const struct work *work = works; work < works + count && work->head; work++)
        add_rank(host, work, machine);
}

/* The program, of those that are no rank or task, that has run most on starving ranks' CPUs. */
static const char *find_intruder(const struct observed_host *host, const struct members *members)
{
    hwloc_bitmap_t contested = set_new();
    for (size_t i = 0; i < host->rank_count; i++)
        if (host->ranks[i].starves)
            hwloc_bitmap_or(contested, contested, host->ranks[i].mask->cpus);
    const char *intruder = nullptr;
    const uint64_t least = (uint64_t)sysconf(_SC_CLK_TCK) / 20;
    double most = 0;
    for (const struct member *one = members->at; one < members->end; one++) {
        const struct process now = one->head || hwloc_bitmap_iszero(contested)
                                       ? one->process
                                       : process_read(one->process.pid);
        const bool is_the_work = host->rank_count == 1 && host->ranks->pid == now.pid;
        if (now.ticks <= one->process.ticks + least || is_the_work)
            continue;
        /* A process that runs elsewhere is innocent. One that sleeps may have other threads. */
        hwloc_const_bitmap_t mask = affinity_of(now.pid);
        const double here = now.state == 'R' ? hwloc_bitmap_isset(contested, now.cpu)
                                             : (double)set_size(set_common(mask, contested)) /
                                                   (double)MAX(set_size(mask), 1) / 2;
        const double taken = here * (double)(now.ticks - one->process.ticks);
        if (taken > most)
            intruder = format("%s (process %d)", now.name, now.pid);
        most = MAX(most, taken);
    }
    return intruder;
}

struct observed_host running_observe(const char **job, const struct machine *machine)
{
    const struct members members = members_find(*job);
    *job = members.job;
    const char *cgroup = members.cgroup || !*job ? members.cgroup : job_cgroup_search(*job);
    struct observed_host host = {.name = host_name(), .unreadable = members.doubtful};
    if (*job && !cgroup && members.belonging == 0)
        return host;
    if (!file_exists("/proc/self/schedstat"))
        die("this kernel has no /proc/PID/schedstat, by which --verify measures");

    hwloc_const_bitmap_t held = job_cgroup_read(cgroup, *job).cpus;
    host.source = held ? format("the cpuset %s", cgroup) : "the host";
    if (!held)
        held = *job || getuid() == 0 ? machine->cpus : affinity_reach();
    host.held = mask_on(machine, held);
    const struct watch watch = find_threads(&members);
    /* A wait counts only if it lasts, as any command that starts just now takes some time. */
    if (measure(watch))
        measure(watch);
    add_ranks(&host, &members, watch, machine);
    host.intruder = find_intruder(&host, &members);
    tell_of_waste(&host, &members, machine);
    return host;
}
