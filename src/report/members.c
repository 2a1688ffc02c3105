#include "report/members.h"

#include <errno.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/message.h"
#include "host/cgroup.h"

struct sighting {
    struct process process;
    uid_t user;
    struct words environment;
    bool unreadable;
    const char *cgroup;
    const char *job; /* by its own variables */
};

struct sightings {
    struct sighting *at;
    size_t count;
};

static int by_pid(const void *left, const void *right)
{
    return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

static struct sightings look_around(void)
{
    const struct words paths = file_glob("/proc/[0-9]*");
    struct sightings seen = {arena_alloc(paths.count, sizeof *seen.at), 0};
    for (size_t i = 0; i < paths.count; i++) {
        const pid_t pid = (pid_t)strtol(base_name(paths.at[i]), NULL, 10);
        errno = 0;
        struct sighting one = {.environment = process_environment(pid)};
        one.unreadable = one.environment.count == 0 && (errno == EACCES || errno == EPERM);
        const char *status = file_read(format("%s/status", paths.at[i]), 512).chars;
        const char *user = status ? strstr(status, "\nUid:") : NULL;
        /* The kernel's own threads have no memory, and so neither an environment nor a size. */
        if (pid == getpid() || !user ||
            equal(file_line(format("%s/statm", paths.at[i])), "0 0 0 0 0 0 0"))
            continue;
        one.process = process_read(pid);
        one.user = (uid_t)strtoul(user + strlen("\nUid:"), NULL, 10);
        one.cgroup = job_cgroup_of_process(pid);
        one.job = environment_get(one.environment, "PBS_JOBID");
        /* Beyond our cgroup namespace, it is on what counts as another host. */
        if (!one.cgroup || !starts_with(one.cgroup, "/.."))
            seen.at[seen.count++] = one;
    }
    qsort(seen.at, seen.count, sizeof *seen.at, by_pid);
    return seen;
}

static const char *enclosure_word(const struct sighting *one)
{
    return environment_get(one->environment, ENCLOSURE_VARIABLE);
}

static const char *only_job(struct sightings seen)
{
    const char *job = NULL;
    for (const struct sighting *one = seen.at; one < seen.at + seen.count; one++) {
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
static bool shows_job(const struct sighting *one, const struct members *members)
{
    if (one->job)
        return job_cgroup_level(one->job, members->job) != NULL;
    const char *level = job_cgroup_level(one->cgroup, members->job);
    return enclosure_decode(enclosure_word(one), members->job).cpus ||
           (level && (equal(level, members->cgroup) || job_cgroup_is_certain(level, members->job)));
}

static bool shows_no_job(const struct sighting *one)
{
    return !one->job && !job_cgroup_is_some_jobs(one->cgroup) &&
           (!enclosure_word(one) || enclosure_decode(enclosure_word(one), NULL).cpus);
}

static void add_member(struct members *members, const struct sighting *one)
{
    members->at[members->count++] = (struct member){
        .process = one->process,
        .name = process_name(one->process.pid),
        .rank = rank_read(one->environment),
        .enclosure = enclosure_decode(enclosure_word(one), members->job),
        .unreadable = one->unreadable,
    };
}

static struct member *find_parent(const struct members *members, struct process process)
{
    return bsearch(&(struct process){.pid = process.parent}, members->at, members->count,
                   sizeof *members->at, by_pid);
}

static void add_jobs_members(struct members *members, struct sightings seen)
{
    uid_t owner = getuid();
    for (const struct sighting *one = seen.at; one < seen.at + seen.count; one++) {
        if (!shows_job(one, members))
            continue;
        owner = one->user ? one->user : owner;
        if (!members->cgroup)
            members->cgroup = job_cgroup_level(one->cgroup, members->job);
    }
    bool has_other_jobs = false;
    for (const struct sighting *one = seen.at; one < seen.at + seen.count; one++)
        has_other_jobs |= one->user == owner && one->job && !shows_job(one, members);

    for (const struct sighting *one = seen.at; one < seen.at + seen.count; one++) {
        /* Ranks that came by ssh have no sign of their job, and nor has what can't be read. */
        const bool stray = one->user == owner && shows_no_job(one) && !enclosure_word(one) &&
                           rank_variables_in(one->environment);
        const bool inherits =
            one->unreadable && one->user == owner && find_parent(members, one->process);
        if (shows_job(one, members) || inherits || (stray && !has_other_jobs))
            add_member(members, one);
        else
            members->doubtful += stray;
    }
}

struct members members_find(const char *job)
{
    const struct sightings seen = look_around();
    struct members members = {.at = arena_alloc(seen.count, sizeof *members.at),
                              .job = job ? job : only_job(seen)};
    if (members.job)
        add_jobs_members(&members, seen);
    for (const struct sighting *one = seen.at; !members.job && one < seen.at + seen.count; one++)
        if (shows_no_job(one) && (getuid() == 0 || one->user == getuid()))
            add_member(&members, one);

    for (struct member *member = members.at; member < members.at + members.count; member++) {
        member->parent = find_parent(&members, member->process);
        members.doubtful +=
            member->unreadable &&
            (members.job ||
             (member->parent && is_among(member->parent->name, LAUNCHER_NAMES " " DAEMON_NAMES)));
    }
    return members;
}
