/* One judge for what --check and --verify have seen. */
#include <sys/param.h>

#include "base/arena.h"
#include "report/matching.h"
#include "report/report.h"

/* Registering a large message's buffers takes as much locked memory as the buffers have. */
constexpr size_t ENOUGH_LOCKED_KIB = 1 << 20;

/* A host's threads, grouped by their masks, as CPUs and as cores. */
struct load {
    struct group *cpus, *cores;
    size_t groups;
    size_t threads, busy, ranks;
    bool starves;
    bool rebound; /* some thread has fewer CPUs than pbspin gave its rank */
};

static void add_threads(struct load *load, const struct mask *mask, size_t threads)
{
    size_t i = load->groups;
    while (i > 0 && !hwloc_bitmap_isequal(load->cpus[i - 1].set, mask->cpus))
        i--;
    if (i == 0) {
        load->cpus = arena_grow(load->cpus, load->groups, sizeof *load->cpus);
        load->cores = arena_grow(load->cores, load->groups, sizeof *load->cores);
        load->cpus[load->groups] = (struct group){mask->cpus, 0};
        load->cores[load->groups] = (struct group){mask->cores, 0};
        i = ++load->groups;
    }
    load->cpus[i - 1].threads += threads;
    load->cores[i - 1].threads += threads;
    load->threads += threads;
}

/* A rank that is waiting just now still needs a core, unless it only waits for those inside it. */
static struct load load_of(const struct observed_host *host)
{
    struct load load = {};
    for (size_t i = 0; i < host->rank_count; i++) {
        const struct observed_rank *rank = &host->ranks[i];
        for (size_t k = 0; k < rank->busy_count; k++) {
            add_threads(&load, rank->busy[k].mask, 1);
            load.rebound |= rank->planned && !equal(rank->planned->list, rank->busy[k].mask->list);
        }
        load.busy += rank->busy_count;
        load.starves |= rank->starves;
        load.rebound |= rank_has_moved(rank);
        if (rank->busy_count == 0 && !rank->encloses)
            add_threads(&load, rank->mask, MAX(rank->threads, 1));
        load.ranks += rank->busy_count > 0 || !rank->encloses;
    }
    return load;
}

/* A remedy goes by what is really set in the ranks, so it is never one that was tried already. */
static const char *remedy_for(const struct observed_host *host, const char *if_pinned)
{
    const struct observed_rank *const end = host->ranks + host->rank_count;
    const struct observed_rank *telling = host->ranks;
    for (const struct observed_rank *rank = host->ranks; rank < end; rank++)
        if (rank->starves > telling->starves ||
            (rank->starves == telling->starves && rank->setting && !telling->setting))
            telling = rank;
    if (telling->setting)
        return format("drop %.100s%s", telling->setting,
                      telling->planned ? "" : ", and let pbspin place the ranks");
    if (!telling->planned)
        return "start it through pbspin, and heed any warning of that";
    return format("%s%s", if_pinned,
                  telling->by_site ? "; the site pins by default, and PBSPIN=off stops that" : "");
}

#define OWN_PINNING                                                                                \
    "drop the program's own pinning, such as GROMACS's -pin on or taskset in a script"

/* The masks have room, so something else takes the CPUs, or the kernel doesn't use them. */
static void judge_starving(struct report *report, const struct observed_host *host)
{
    if (host->intruder)
        findings_add(&report->faults, host->name, "shared-cores",
                     format("ranks wait for CPUs that %s takes", host->intruder),
                     "stop that program, or give it cores of its own with 'pbspin --task'");
    else
        findings_add(&report->faults, host->name, "shared-cores",
                     "threads wait for a CPU, although their masks have one for each",
                     "the kernel may not move threads here, as under isolcpus: bind them with "
                     "--bind-threads; else look for a CPU quota, or for other jobs on these CPUs");
}

static void tell_shortage(struct report *report, const struct observed_host *host,
                          const struct load *load, struct shortage shortage, const char *unit)
{
    const size_t cores = host->held ? set_size(host->held->cores) : SIZE_MAX;
    const bool has_enough = load->threads <= cores;
    const bool running = report->kind == REPORT_VERIFY;
    const char *who = load->threads == load->ranks ? "ranks" : running ? "busy threads" : "threads";
    const char *job = format(has_enough ? ", though the job has %s" : ", and the job has only %s",
                             plural(cores, "core"));
    findings_add(
        &report->faults, host->name, running && has_enough ? "shared-cores" : "oversubscribed",
        format("%zu %s can use only %s between them%s", shortage.threads, who,
               plural(shortage.members, unit), host->held ? job : ""),
        !has_enough ? "run fewer ranks or threads, or ask for more cores; launches side by side "
                      "need pbspin's -c, and a farm its --task"
        : load->rebound
            ? remedy_for(host, OWN_PINNING)
            : remedy_for(host, "give each thread a core, with a larger -c, a wider --cpus or a "
                               "narrower --exclude"));
}

/* Ranks that wait are a fault whatever their masks. The masks name the cause. */
static void judge_load(struct report *report, const struct observed_host *host)
{
    const struct load load = load_of(host);
    const size_t cores = host->held ? set_size(host->held->cores) : SIZE_MAX;
    const bool has_enough = load.threads <= cores;
    /* Spare ranks do no harm while they sleep. */
    const bool others_to_blame = !load.starves || (host->intruder && load.busy <= cores);
    if (report->kind == REPORT_VERIFY && !has_enough && others_to_blame) {
        if (load.starves)
            judge_starving(report, host);
        return;
    }
    struct shortage shortage = find_shortage(load.cpus, load.groups);
    const char *unit = "CPU";
    /* Two threads on a core are no fault in a job that is meant to use hardware threads. */
    if (!shortage.threads && (has_enough || (host->slots && load.threads > host->slots))) {
        shortage = find_shortage(load.cores, load.groups);
        unit = "core";
    }
    if (shortage.threads)
        tell_shortage(report, host, &load, shortage, unit);
    if (load.starves && (!shortage.threads || host->intruder))
        judge_starving(report, host);
}

static void judge_places(struct report *report, const struct observed_host *host)
{
    size_t ranks = 0;
    bool any_bound = !host->held || set_size(host->held->cores) == 1;
    for (const struct observed_rank *rank = host->ranks; rank < host->ranks + host->rank_count;
         rank++) {
        ranks += rank->number != UNKNOWN_RANK;
        any_bound = any_bound || rank->planned ||
                    !hwloc_bitmap_isincluded(host->held->cpus, rank->mask->cpus);
        const struct observed_host alone = {.ranks = (struct observed_rank *)rank, .rank_count = 1};
        if (rank->stopped)
            findings_add(&report->faults, host->name, "stopped", "ranks are stopped",
                         "continue them with 'kill -CONT', or see whether the scheduler has "
                         "suspended the job");
        if (rank->strays)
            findings_add(&report->faults, host->name, "outside",
                         "ranks may run outside the job's CPUs", remedy_for(&alone, OWN_PINNING));
        if (rank_has_moved(rank))
            findings_add(&report->faults, host->name, "moved",
                         "ranks are not where pbspin put them", remedy_for(&alone, OWN_PINNING));
    }
    /* A host's only rank has nobody to be kept apart from, but a rehearsal is to prove pinning. */
    const size_t least = report->kind == REPORT_CHECK ? 1 : 2;
    const bool said = report->outcome && report->outcome->route == ROUTE_NONE &&
                      findings_have(&report->faults, "unpinned");
    if (!any_bound && ranks >= least && !report->binding_unseen && !said)
        findings_add(&report->faults, host->name, "unpinned", "no rank is pinned",
                     report->kind == REPORT_CHECK && !host->ranks->setting
                         ? "heed the warnings, or write 'LAUNCHER ... pbspin --rank PROGRAM'"
                         : remedy_for(host, ""));
}

static void judge_readiness(struct report *report, const struct observed_host *host, bool any_port)
{
    const struct readiness *ready = &host->readiness;
    struct findings *faults = &report->faults;
    if (ready->rdma_devices > 0 && ready->locked_kib < ENOUGH_LOCKED_KIB)
        findings_add(
            faults, host->name, "memlock",
            format("the locked-memory limit is %zu KiB, too low for RDMA", ready->locked_kib),
            "jobs inherit it from pbs_mom, the likely cause: have the administrator start "
            "that with 'ulimit -l unlimited' or LimitMEMLOCK=infinity");
    if (ready->lacks_dat_conf)
        findings_add(faults, host->name, "dapl", "DAPL is selected, but there is no dat.conf",
                     "install /etc/dat.conf, name one in DAT_OVERRIDE, or choose another fabric");
    if (ready->known && any_port && ready->active_ports == 0)
        findings_add(faults, host->name, "rdma",
                     "no RDMA port is active, while other hosts have one",
                     "have the administrator look at the link with ibstat, or avoid these hosts");
    for (size_t i = 0; i < ready->unresolved.count; i++)
        findings_add(faults, host->name, "library", ready->unresolved.at[i],
                     "check the name, install the same files there, or forward LD_LIBRARY_PATH");
}

static void judge_presence(struct report *report, const struct observed_host *host)
{
    if (host->lacks_pbspin)
        findings_add(&report->faults, host->name, "unreachable", "pbspin cannot be run there",
                     "install it, with its libraries, at the same path on every host");
    else if (host->silence)
        findings_add(&report->faults, host->name, "unreachable", host->silence,
                     "see whether the host is up, lets you in, and has pbspin at the same path");
    else if (host->rank_count == 0 && report->kind == REPORT_VERIFY)
        findings_add(&report->faults, host->name, "unseen",
                     "no rank, task or busy program is running",
                     "look while the program runs, as the job's owner or root; a host that stays "
                     "idle need not be asked for");
    if (host->unreadable)
        findings_add(&report->warnings, host->name, "unreadable",
                     "some processes could not be read, or told from another job's; root sees more",
                     nullptr);
}

void report_add_message(struct report *report, struct message message)
{
    findings_add(message.kind == MESSAGE_UNPINNED ? &report->faults : &report->warnings,
                 message.host, message_kind_name(message.kind), message.text, nullptr);
}

void report_judge(struct report *report)
{
    const struct observed_host *const end = report->hosts.at + report->hosts.count;
    bool any_port = false;
    for (const struct observed_host *host = report->hosts.at; host < end; host++)
        any_port |= host->readiness.active_ports > 0;
    for (const struct observed_host *host = report->hosts.at; host < end; host++) {
        for (size_t i = 0; i < host->messages.count; i++)
            report_add_message(report, host->messages.at[i]);
        judge_presence(report, host);
        judge_places(report, host);
        if (!report->binding_unseen)
            judge_load(report, host);
        judge_readiness(report, host, any_port);
    }
    report_compare_libraries(report);
    const struct usage usage = usage_of(report->hosts.at, report->hosts.count);
    if (report->kind == REPORT_VERIFY && usage.ran + usage.waited < WHOLE_TIME / 20 &&
        !report->faults.count)
        findings_add(
            &report->warnings, nullptr, "asleep",
            "the whole job is asleep: it may be waiting for files or the network, or be deadlocked",
            nullptr);
}
