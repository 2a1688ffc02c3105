#include "report/members.h"

#include <errno.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/message.h"
#include "host/cgroup.h"
#include "host/parent.h"

static int by_pid(const void *left, const void *right)
{
    return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

static void look_around(struct members *members)
{
    const struct words paths = file_glob("/proc/[0-9]*");
    members->at = members->end = arena_alloc(paths.count, sizeof *members->at);
    for (size_t i = 0; i < paths.count; i++) {
        const pid_t pid = (pid_t)strtol(base_name(paths.at[i]), nullptr, 10);
        struct member one = {.process = process_read(pid)};
        const char *status = one.process.is_kernels
                                 ? nullptr
                                 : file_read(format("%s/status", paths.at[i]), 512).chars;
        const char *user = status ? strstr(status, "\nUid:") : nullptr;
        if (pid == getpid() || !user || one.process.state == 'Z' ||
            equal(one.process.name, WITNESS_NAME))
            continue;
        one.user = (uid_t)strtoul(user + strlen("\nUid:"), nullptr, 10);
        errno = 0;
        one.environment = process_environment(pid);
        one.unreadable = one.environment.count == 0 && (errno == EACCES || errno == EPERM);
        one.cgroup = job_cgroup_of_process(pid);
        one.job = environment_get(one.environment, "PBS_JOBID");
        /* Beyond our cgroup namespace, it is on what counts as another host. */
        if (!one.cgroup || !starts_with(one.cgroup, "/.."))
            *members->end++ = one;
    }
    qsort(members->at, (size_t)(members->end - members->at), sizeof *members->at, by_pid);
}

static const char *enclosure_word(const struct member *one)
{
    return environment_get(one->environment, ENCLOSURE_VARIABLE);
}

static const char *only_job(const struct members *members)
{
    const char *job = nullptr;
    for (const struct member *one = members->at; one < members->end; one++) {
        if (!one->job || !(rank_variables_in(one->environment) || enclosure_word(one)))
            continue;
        if (job && !equal(job, one->job))
            die("jobs %s and %s both have ranks here; name one: pbspin --verify JOBID", job,
                one->job);
        job = one->job;
    }
    return job;
}

/* A process's own word counts before its group's name, which may be a sibling subjob's. */
static bool shows_job(const struct member *one, const struct members *members)
{
    if (one->job)
        return job_cgroup_level(one->job, members->job) != nullptr;
    const char *level = job_cgroup_level(one->cgroup, members->job);
    return enclosure_decode(enclosure_word(one), members->job).cpus ||
           (level && (equal(level, members->cgroup) || job_cgroup_is_certain(level, members->job)));
}

static bool shows_no_job(const struct member *one)
{
    return !one->job && !job_cgroup_is_some_jobs(one->cgroup) &&
           (!enclosure_word(one) || enclosure_decode(enclosure_word(one), nullptr).cpus);
}

static struct member *find_parent(const struct members *members, const struct member *child)
{
    struct member *parent = bsearch(&(struct process){.pid = child->process.parent}, members->at,
                                    (size_t)(members->end - members->at), sizeof *parent, by_pid);
    return parent && parent->belongs ? parent : nullptr;
}

static void mark_jobs_members(struct members *members)
{
    uid_t owner = getuid();
    for (const struct member *one = members->at; one < members->end; one++) {
        if (!shows_job(one, members))
            continue;
        owner = one->user ? one->user : owner;
        if (!members->cgroup)
            members->cgroup = job_cgroup_level(one->cgroup, members->job);
    }
    bool has_other_jobs = false;
    for (const struct member *one = members->at; one < members->end; one++)
        has_other_jobs |= one->user == owner && one->job && !shows_job(one, members);

    for (struct member *one = members->at; one < members->end; one++) {
        /* Ranks that came by ssh have no sign of their job, and nor has what can't be read. */
        const bool stray = one->user == owner && shows_no_job(one) && !enclosure_word(one) &&
                           rank_variables_in(one->environment);
        const bool inherits = one->unreadable && one->user == owner && find_parent(members, one);
        one->belongs = shows_job(one, members) || inherits || (stray && !has_other_jobs);
        members->doubtful += stray && !one->belongs;
    }
}

bool member_starts_ranks(const struct member *member)
{
    return member && is_among(member->process.name, LAUNCHER_NAMES " " DAEMON_NAMES);
}

/* Whether it is the first process of a rank or a task. */
static bool is_head(const struct member *member)
{
    const struct member *parent = member->parent;
    const bool launched = member_starts_ranks(parent);
    if (member->unreadable)
        return launched && !member_starts_ranks(member) && !equal(member->process.name, "ssh");
    if (member->rank.variables && (launched || !member->rank.variables->by_hand_only) &&
        !(parent && rank_same(&member->rank, &parent->rank)))
        return true;
    return member->enclosure.cpus &&
           !(parent && parent->enclosure.holder == member->enclosure.holder);
}

struct members members_find(const char *job)
{
    struct members members = {};
    look_around(&members);
    members.job = job ? job : only_job(&members);
    if (members.job)
        mark_jobs_members(&members);
    for (struct member *one = members.at; one < members.end; one++) {
        one->belongs |=
            !members.job && shows_no_job(one) && (getuid() == 0 || one->user == getuid());
        members.belonging += one->belongs;
        one->rank = rank_read(one->environment);
        one->enclosure = enclosure_decode(enclosure_word(one), members.job);
    }
    for (struct member *one = members.at; one < members.end; one++)
        one->parent = find_parent(&members, one);
    for (struct member *one = members.at; one < members.end; one++) {
        for (one->head = one->belongs ? one : nullptr; one->head && !is_head(one->head);)
            one->head = one->head->parent;
        members.doubtful +=
            one->belongs && one->unreadable && (members.job || member_starts_ranks(one->parent));
    }
    return members;
}
