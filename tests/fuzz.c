/* libFuzzer's entry to every parser that pbspin has of its own. The first byte picks one. */
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/json.h"
#include "base/message.h"
#include "host/cgroup.h"
#include "mpi/hosts.h"
#include "pbs/gpu.h"
#include "pin/hooks.h"
#include "pin/undo.h"
#include "report/check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
_Noreturn void __real_exit(int status);
_Noreturn void __wrap_exit(int status);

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
    hwloc_const_bitmap_t set = set_parse(input.chars, NULL);
    require(!set || hwloc_bitmap_isequal(set, set_parse(set_format(set), NULL)));
    require(equal(percent_decode(percent_encode(input.chars)), input.chars));
    require(!strchr(json_string(input.chars), '\n'));
    require(!strchr(shell_quote(input.chars, SHELL_CSH), '\n'));
    threads_parse(input.chars, "4");
}

static void fuzz_hosts(struct text input)
{
    struct hosts hosts = hosts_of_node_file(file_with(input.chars), "n1");
    hosts_add_list(&hosts, input.chars, "n1.site");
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
        (*mpi)->read_line(&(struct cmdline){0}, command);
    const struct options options = options_parse(command);
    options_for_agent(&options);
}

static void fuzz_variables(struct text input)
{
    use_environment(UNDO_VARIABLE " LD_PRELOAD ASAN_OPTIONS I_MPI_GTOOL", input.chars);
    struct changes changes = {0};
    undo_restore(&changes, NULL);
    hooks_remove(&changes);
    for (size_t i = 0; i < changes.count; i++)
        require(is_variable_name(changes.at[i].name));
}

static void fuzz_record(struct text input)
{
    struct record record = {.fd = -1};
    record_decode(&record, input);
    record_take(&record, 0, UNKNOWN_RANK, (struct process){0}, false);
    record_save(&record);
}

static void fuzz_reports(struct text input)
{
    const struct judgement judgement = judge_output(input.chars, 0);
    judgement_as_page(&judgement);
}

static void fuzz_gpus(struct text input)
{
    struct options options = {.topology = "box.xml"};
    const struct machine *machine = machine_load(options.topology, true);
    use_environment("CUDA_VISIBLE_DEVICES", input.chars);
    gpus_granted(machine, &options, NULL, false);
    use_environment("PBS_GPUFILE", file_with(input.chars));
    require(gpus_granted(machine, &options, NULL, false).count <= 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const targets[])(struct text) = {fuzz_values,    fuzz_hosts,  fuzz_groups,
                                                   fuzz_lines,     fuzz_record, fuzz_reports,
                                                   fuzz_variables, fuzz_gpus};
    char **const environment = environ;
    if (size > 0 && setjmp(refusal) == 0) {
        parsing = true;
        struct text input = {0};
        text_append(&input, data + 1, size - 1);
        targets[data[0] % COUNT_OF(targets)](input);
    }
    parsing = false;
    environ = environment;
    messages_discard();
    arena_release();
    return 0;
}
