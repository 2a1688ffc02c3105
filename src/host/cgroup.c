#include "host/cgroup.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "host/process.h"

#ifdef HAVE_LIBCGROUP
#include <libcgroup.h>
#include <unistd.h>
#else
#include "host/no_libcgroup.h"
#endif

static const char digits[] = "0123456789";

const char *job_cgroup_in_listing(const char *listing)
{
    const char *unified = nullptr;
    const struct words lines = words_split(listing, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *controllers = strchr(lines.at[i], ':');
        const char *path = controllers ? strchr(++controllers, ':') : nullptr;
        if (!path)
            continue;
        if (path == controllers)
            unified = path + 1;
        else if (strstr(format(",%.*s,", (int)(path - controllers), controllers), ",cpuset,"))
            return path + 1;
    }
    return unified;
}

const char *job_cgroup_of_process(pid_t pid)
{
    return job_cgroup_in_listing(file_read(format("/proc/%d/cgroup", pid), 1 << 16).chars);
}

/* The array index in what follows a job's number: "[3]", systemd's "\x5b3\x5d", or "-3". */
static long array_index(const char *rest)
{
    const size_t opener = starts_with(rest, "\\x5b") ? 4 : strspn(rest, "[-");
    return opener && isdigit((unsigned char)rest[opener]) ? strtol(rest + opener, nullptr, 10) : -1;
}

/* "12.srv" or "pbspro-12.srv.slice" for job 12, but neither "user-12.slice" nor "node12". */
static bool names_job(const char *name, const char *job)
{
    const size_t length = strspn(job, digits);
    if (length == 0 || equal(name, job))
        return equal(name, job);
    const char *number = name + strcspn(name, digits);
    if ((number > name && number[-1] != '-') || is_among(name, "user-* session-*") ||
        strncmp(number, job, length) != 0 || isalnum((unsigned char)number[length]))
        return false;
    const long wanted = job[length] == '[' ? array_index(job + length) : -1;
    const long found = array_index(number + length);
    return wanted < 0 || found < 0 || wanted == found;
}

const char *job_cgroup_level(const char *path, const char *job)
{
    for (const char *name = path; name && job && *name; name += strspn(name, "/")) {
        const size_t length = strcspn(name, "/");
        if (names_job(copy_of(name, length), job))
            return copy_of(path, (size_t)(name - path) + length);
        name += length;
    }
    return nullptr;
}

#ifdef HAVE_LIBCGROUP
/* libcgroup's own logger writes to standard output, where --env's shell code goes. */
static void log_nothing(void *, int, const char *, va_list)
{
}
#endif

static const char *mount_point(void)
{
    static bool looked;
    static char *mount;
    if (!looked) {
#ifdef HAVE_LIBCGROUP
        cgroup_set_logger(log_nothing, CGROUP_LOG_ERROR, nullptr);
#endif
        if (cgroup_init() == 0 && cgroup_get_subsys_mount_point("cpuset", &mount) == 0)
            arena_adopt(mount, free);
        looked = true;
    }
    return mount;
}

bool job_cgroup_is_mounted(void)
{
    return mount_point() != nullptr;
}

/* By the file's name, as cgroup_get_cgroup() finds no values on a `noprefix` mount. */
static hwloc_bitmap_t read_list(const char *path, const char *file)
{
    char list[32768] = "";
    void *handle = nullptr;
    const int status =
        cgroup_read_value_begin("cpuset", path, (char *)file, &handle, list, sizeof list - 1);
    if (handle)
        cgroup_read_value_end(&handle);
    hwloc_bitmap_t set = status == 0 ? set_parse(list, nullptr) : nullptr;
    return set && !hwloc_bitmap_iszero(set) ? set : nullptr;
}

static hwloc_bitmap_t read_setting(const char *path, const char *name)
{
    hwloc_bitmap_t set = read_list(path, format("cpuset.%s", name));
    return set ? set : read_list(path, name);
}

/* What cgroup v2 grants can be less than was set. */
static hwloc_bitmap_t read_effective(const char *path, const char *name)
{
    hwloc_bitmap_t set = read_list(path, format("cpuset.%s.effective", name));
    return set ? set : read_setting(path, name);
}

struct cpuset job_cgroup_read(const char *path, const char *job)
{
    const char *job_level = job_cgroup_level(path, job);
    while (job_level && strlen(path) >= strlen(job_level) && job_cgroup_is_mounted()) {
        if (read_setting(path, "cpus"))
            return (struct cpuset){read_effective(path, "cpus"), read_effective(path, "mems")};
        const char *slash = strrchr(path, '/');
        path = slash ? copy_of(path, (size_t)(slash - path)) : "";
    }
    return (struct cpuset){};
}

static bool has_process_of(const char *directory, const char *job)
{
    const struct words lists = file_glob(format("%s{,/*}/cgroup.procs", directory));
    for (size_t i = 0; i < lists.count; i++) {
        const struct words pids = words_split(file_read(lists.at[i], 1 << 16).chars, "\n");
        for (size_t k = 0; k < pids.count; k++) {
            const struct words environment =
                process_environment((pid_t)strtol(pids.at[k], nullptr, 10));
            if (job_cgroup_level(environment_get(environment, "PBS_JOBID"), job))
                return true;
        }
    }
    return false;
}

bool job_cgroup_is_certain(const char *level, const char *job)
{
    const char *number = base_name(level) + strcspn(base_name(level), digits);
    return !strchr(job, '[') || array_index(number + strspn(number, digits)) >= 0;
}

const char *job_cgroup_search(const char *job)
{
    const struct words found = job_cgroup_is_mounted()
                                   ? file_glob(format("%s/{*,*/*}/*[0-9]*", mount_point()))
                                   : (struct words){};
    for (size_t i = 0; i < found.count; i++) {
        const char *path = found.at[i] + strlen(mount_point());
        if (equal(job_cgroup_level(path, job), path) &&
            (job_cgroup_is_certain(path, job) || has_process_of(found.at[i], job)))
            return path;
    }
    return nullptr;
}

/* By the usual mount points, as every launch outside a job asks, and libcgroup is slow to start. */
bool job_cgroup_any(void)
{
    const struct words trees =
        file_glob("{/sys/fs/cgroup{,/cpuset},/dev/cpuset}/{torque,[Pp][Bb][Ss]*}");
    for (size_t i = 0; i < trees.count; i++)
        if (file_glob(format("%s/{[0-9]*,pbs*-[0-9]*,*/[0-9]*}", trees.at[i])).count > 0)
            return true;
    return false;
}

bool job_cgroup_is_some_jobs(const char *path)
{
    return path && is_among(path, "/torque/* /pbs_jobs* /pbspro/* /pbspro.* /PBSPro/*") &&
           strpbrk(path, digits);
}

bool job_cgroup_is_hidden(void)
{
    /* The kernel's constant for the first cgroup namespace. */
    constexpr ino_t initial = 0xEFFFFFFB;
    struct stat status;
    return stat("/proc/self/ns/cgroup", &status) == 0 && status.st_ino != initial &&
           equal(job_cgroup_of_process(getpid()), "/");
}
