/* libFuzzer's entry to every parser that pbspin has of its own. The first byte picks one. */
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/json.h"
#include "hook/hooks.h"
#include "host/cgroup.h"
#include "host/wrapper.h"
#include "mpi/hosts.h"
#include "pbs/holding.h"
#include "pbs/scheduler.h"
#include "report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
[[noreturn]] void __real_exit(int status);
[[noreturn]] void __wrap_exit(int status);

static jmp_buf refusal;
static bool parsing;

/* Refusing input is no failure. */
void __wrap_exit(int status)
{
    if (parsing)
        longjmp(refusal, 1);
    __real_exit(status);
}

static void require(bool condition)
{
    if (!condition)
        abort();
}

static const char *file_with(const char *text)
{
    static int fd = -1;
    fd = fd < 0 ? memfd_create("input", 0) : fd;
    require(ftruncate(fd, 0) == 0 && pwrite(fd, text, strlen(text), 0) >= 0);
    return format("/proc/self/fd/%d", fd);
}

static void use_environment(const char *names, const char *value)
{
    const struct words variables = words_split(names, " ");
    for (size_t i = 0; i < variables.count; i++)
        variables.at[i] = format("%s=%s", variables.at[i], value);
    environ = (char **)variables.at;
}

static void fuzz_values(struct text input)
{
    hwloc_const_bitmap_t set = set_parse(input.chars, nullptr);
    require(!set || hwloc_bitmap_isequal(set, set_parse(set_format(set), nullptr)));
    require(equal(percent_decode(percent_encode(input.chars)), input.chars));
    struct text json = {};
    json_string(&json, nullptr, input.chars);
    require(!strchr(json.chars, '\n'));
    require(!strchr(shell_quote(input.chars, SHELL_CSH), '\n'));
    threads_parse(input.chars, "4");
}

static void fuzz_hosts(struct text input)
{
    struct hosts hosts = hosts_of_node_file(file_with(input.chars), "n1");
    hosts_add_list(&hosts, input.chars, "n1.site");
    site_read(file_with(input.chars));
}

static void fuzz_groups(struct text input)
{
    const char *path = job_cgroup_in_listing(input.chars);
    const char *level = job_cgroup_level(path, "12[3].srv");
    require(!level || starts_with(path, level));
    job_cgroup_level("/torque/12[3].srv", input.chars);
}

static void fuzz_lines(struct text input)
{
    char **command = (char **)words_split(format("pbspin %s", input.chars), " ").at;
    for (const struct mpi *const *mpi = mpis; *mpi; mpi++)
        mpi_read_line(*mpi, &(struct cmdline){}, command);
    const struct handoff handoff = invocation_read(command).handoff;
    char **again = (char *[]){"pbspin", duplicate(handoff_encode(&handoff)), nullptr};
    require(!options_read_typed(&(struct options){}, &again));
    command_binder((char *[]){"sh", "-c", input.chars, nullptr}, nullptr);
}

static void fuzz_variables(struct text input)
{
    use_environment(UNDO_VARIABLE " LD_PRELOAD ASAN_OPTIONS I_MPI_GTOOL", input.chars);
    const struct changes changes = undo_exports(nullptr);
    for (size_t i = 0; i < changes.count; i++)
        require(is_variable_name(changes.at[i].name));
}

static void fuzz_notes(struct text input)
{
    enclosure_decode(input.chars, nullptr);
    holding_here(input.chars);
    rank_runs_expand(rank_runs_find(input.chars, 3));
    chunks_parse(input.chars, input.chars);
    handoff_receive((struct options){.handoff = input.chars});
}

static void fuzz_reports(struct text input)
{
    struct report report = {.kind = REPORT_VERIFY,
                            .hosts = observed_read(input, &(struct words){})};
    report_judge(&report);
    report_as_page(&report, true);
    report_as_json(&report);
}

static void fuzz_gpus(struct text input)
{
    const struct machine *machine = machine_load("box.xml", true);
    use_environment("CUDA_VISIBLE_DEVICES", input.chars);
    gpus_granted(machine, (struct gpu_hints){}, nullptr, false);
    use_environment("PBS_GPUFILE", file_with(input.chars));
    require(gpus_granted(machine, (struct gpu_hints){}, nullptr, false).gpus.count <= 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const targets[])(struct text) = {fuzz_values,    fuzz_hosts, fuzz_groups,
                                                   fuzz_lines,     fuzz_notes, fuzz_reports,
                                                   fuzz_variables, fuzz_gpus};
    char **const environment = environ;
    if (size > 0 && setjmp(refusal) == 0) {
        parsing = true;
        struct text input = {};
        text_append(&input, data + 1, size - 1);
        targets[data[0] % COUNT_OF(targets)](input);
    }
    parsing = false;
    environ = environment;
    arena_release();
    return 0;
}
