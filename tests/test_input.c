/* What pbspin reads: CPU lists, node files, cgroup paths, thread counts and launchers' lines. */
#include "base/json.h"
#include "host/cgroup.h"
#include "host/wrapper.h"
#include "launch/site.h"
#include "mpi/hosts.h"
#include "mpi/launcher.h"
#include "pbs/scheduler.h"
#include "pbs/threads.h"
#include "suites.h"

static const char *const lists[][2] = {
    {"0-3,8", "0-3,8"}, {"8,0-3", "0-3,8"}, {" 8 , 0 - 3 ,\r\n", "0-3,8"},
    {"3 1 2", "1-3"},   {"08,010", "8,10"}, {"1,1,0-1", "0-1"},
    {"65535", "65535"}, {"", ""},           {"7-4", nullptr},
    {"4-", nullptr},    {"-4", nullptr},    {"0x10", nullptr},
    {"1-2-3", nullptr}, {"65536", nullptr}, {"0-99999999999999999999", nullptr},
};

START_TEST(cpu_lists)
{
    const char *problem = nullptr;
    hwloc_const_bitmap_t set = set_parse(lists[_i][0], &problem);
    ck_assert_pstr_eq(set ? set_format(set) : nullptr, lists[_i][1]);
    ck_assert(!set != !problem);
}
END_TEST

static const struct {
    const char *host, *content;
    size_t slots;
    bool others;
} node_files[] = {
    {"n1", "n1\nn1\nn1\nn1\n", 4, false},
    {"n1", "n1\r\nn1\r\nn1\r\nn1\r\n", 4, false},
    {"n1", "\xef\xbb\xbfn1\rn1\rn1\rn1", 4, false},
    {"n1", "# hosts\n\n  n1  \n\tn1 # n2\nn1:2", 4, false},
    {"n1", "n1:4\n", 4, false},
    {"n1", "n1 : 4\n", 4, false},
    {"n1", "n1:4:ifhn=n1-ib\n", 4, false},
    {"n1", "n1 max_slots=8 slots=4\n", 4, false},
    {"n1", "me@n1 slots = 4\n", 4, false},
    {"n1", "N1\nn1.site.org\nlocalhost\nn1\n", 4, false},
    {"n1.site.org", "n1\nn1\n", 2, false},
    {"n1", "n1\nn2\nn1\n", 2, true},
    {"n1", "n1-ib\nn1-ib\n", 2, false},
    {"n1-mgmt", "n1\nn1\n", 2, false},
    {"n1", "n1\nn1-ib\n", 1, true},
    {"n1", "n10\nn1-2\n", 0, true},
    {"10.0.0.1", "10.0.0.2\n", 0, true},
};

START_TEST(node_files_as_people_have_them)
{
    const char *path = write_file(scratch_directory(), "nodes", node_files[_i].content);
    const struct hosts hosts = hosts_of_node_file(path, node_files[_i].host);
    ck_assert_uint_eq(hosts.slots_here, node_files[_i].slots);
    ck_assert(hosts.others == node_files[_i].others);
}
END_TEST

/* A job, its process's /proc/PID/cgroup, and the job's level of the path. */
static const char *const groups[][3] = {
    {"12.srv", "3:cpuset:/torque/12.srv\n", "/torque/12.srv"},
    {"2[0].node1", "5:cpu,cpuset,io:/torque/2[0].node1/R0.t0\n", "/torque/2[0].node1"},
    {"12.srv", "4:memory:/x\n3:cpuset:/PBSPro/12.srv\n0::/system.slice\n", "/PBSPro/12.srv"},
    {"12.srv.site.org", "0::/a\n3:cpuset:/pbspro/12.srv\n", "/pbspro/12.srv"},
    {"12[3].srv", "3:cpuset:/pbspro.slice/pbspro-12\\x5b3\\x5d.srv.slice\n",
     "/pbspro.slice/pbspro-12\\x5b3\\x5d.srv.slice"},
    {"12.srv", "0::/site2.service/jobid/12.srv\n", "/site2.service/jobid/12.srv"},
    {"9025.srv", "0::/pbs_jobs.service/jobs/9025.1/1\n", "/pbs_jobs.service/jobs/9025.1"},
    {"9025[1].srv", "0::/pbs_jobs.service/jobs/9025.1/1\n", "/pbs_jobs.service/jobs/9025.1"},
    {"9025[1].srv", "0::/pbs_jobs.service/jobs/9025.2/1\n", "/pbs_jobs.service/jobs/9025.2"},
    {"2[0].node1", "3:cpuset:/torque/2[1].node1\n", nullptr},
    {"1.node1", "3:cpuset:/torque/12.node1\n", nullptr},
    {"1000.srv", "0::/user.slice/user-1000.slice/user@1000.service/session-1000.scope\n", nullptr},
    {"12.srv", "0::/docker/12abc\n", nullptr},
    {"12.srv", "4:memory:/torque/12.srv\n3:cpuset:/\n0::/torque/12.srv\n", nullptr},
    {"12.srv", "", nullptr},
};

START_TEST(group_names)
{
    ck_assert_pstr_eq(job_cgroup_level(job_cgroup_in_listing(groups[_i][1]), groups[_i][0]),
                      groups[_i][2]);
}
END_TEST

static const struct {
    const char *value, *ncpus;
    size_t count;
    bool from_pbs;
} thread_counts[] = {
    {"4", nullptr, 4, false},    {"4", "4", 4, true},         {"4", "8", 4, false},
    {" 4\r", nullptr, 4, false}, {"4, 2", "8", 8, false},     {nullptr, "4", 0, false},
    {"0", nullptr, 0, false},    {"four", nullptr, 0, false}, {"4,", nullptr, 0, false},
};

START_TEST(thread_count)
{
    const struct threads threads = threads_parse(thread_counts[_i].value, thread_counts[_i].ncpus);
    ck_assert_uint_eq(threads.count, thread_counts[_i].count);
    ck_assert((threads.origin == ORIGIN_PBS) == thread_counts[_i].from_pbs);
}
END_TEST

/* A count and its origin, whether all ranks' threads fit, and the count on 2 cores of 4 CPUs. */
static const struct {
    size_t count;
    enum origin origin;
    bool all_fit;
    size_t granted;
} rank_threads[] = {
    {0, ORIGIN_USER, true, 0}, {8, ORIGIN_USER, false, 8}, {8, ORIGIN_TYPED, false, 8},
    {4, ORIGIN_PBS, true, 4},  {4, ORIGIN_PBS, false, 2},  {8, ORIGIN_PBS, true, 2},
    {1, ORIGIN_PBS, false, 1}, {0, ORIGIN_AUTO, false, 2},
};

START_TEST(threads_of_a_rank)
{
    const struct threads threads = {nullptr, rank_threads[_i].count, rank_threads[_i].origin};
    ck_assert_uint_eq(threads_for_rank(threads, rank_threads[_i].all_fit, 2, 4),
                      rank_threads[_i].granted);
}
END_TEST

static const struct {
    const struct mpi *mpi;
    const char *line, *reading;
} lines[] = {
    {&mpi_mpich, "-n 4 app -n 9", "4 app"},
    {&mpi_mpich, "--np=4 -l app", "4 app"},
    {&mpi_mpich, "-n 1 a -x : -np 3 b", "4 a b"},
    {&mpi_mpich, "-n 1 a : b", "0 a b"},
    {&mpi_mpich, "-genv A 1 -env B=2 -n 2 app", "2 app"},
    {&mpi_mpich, "-genv A -n -n 2 app", "2 app"},
    {&mpi_mpich, "-n 2 -bind-to core app", "2 app binds"},
    {&mpi_mpich, "-n 2 -bind-to none app", "2 app none"},
    {&mpi_mpich, "-n 2 app -bind-to core", "2 app"},
    {&mpi_mpich, "-genvnone -n 2 app", "2 app blocks"},
    {&mpi_mpich, "-genv LD_PRELOAD x.so -n 2 app", "2 app"},
    {&mpi_mpich, "-n 2 -novel app", "0 ?"},
    {&mpi_mpich, "-novel 3 -bind-to core app", "0 ? binds"},
    {&mpi_mpich, "-configfile file", "0 ?"},
    {&mpi_mpich, "-n", "0 ?"},
    {&mpi_mpich, "-n x app", "0 ?"},
    {&mpi_intel, "-genv I_MPI_PIN_DOMAIN=socket -n 2 app", "2 app binds"},
    {&mpi_intel, "-genv I_MPI_PIN 0 -n 2 app", "2 app none"},
    {&mpi_intel, "-genv I_MPI_PIN_PROCESSOR_LIST 0 -n 1 app", "1 app binds"},
    {&mpi_openmpi4, "--cpu-set 0 -n 1 app", "1 app binds"},
    {&mpi_intel, "-genv I_MPI_PIN off -n 2 app", "2 app none"},
    {&mpi_openmpi4, "-mca btl self -x A -x B=1 -c 2 --oversubscribe app", "2 app"},
    {&mpi_openmpi4, "-n 2 --map-by socket app", "2 app maps"},
    {&mpi_openmpi4, "-n 2 --map-by slot:PE=2 app", "2 app binds"},
    {&mpi_openmpi4, "-n 2 --map-by=ppr:1:node:pe=2 app", "2 app binds"},
    {&mpi_openmpi4, "-n 2 -rf file app", "2 app binds"},
    {&mpi_openmpi4, "-n 2 --mca hwloc_base_binding_policy core app", "2 app binds"},
    {&mpi_openmpi4, "-n 2 -npernode 1 -- app", "2 app maps"},
    {&mpi_intel, "-genv I_MPI_PIN=1 -genv I_MPI_PIN_RESPECT_CPUSET 1 -PSM2 -n 2 app", "2 app"},
    {&mpi_intel, "-binding pin=on -n 2 app", "2 app"},
    {&mpi_intel, "-genv KMP_AFFINITY compact -nolocal -n 2 app", "2 app moves"},
    {&mpi_intel, "-genv KMP_AFFINITY proclist=[0,1],explicit -n 2 app", "2 app binds"},
    {&mpi_openmpi4, "-n 2 --map-by ppr:1:core app", "2 app binds"},
    {&mpi_openmpi4, "-n 2 --map-by NUMA:OVERSUBSCRIBE --display-topo app", "2 app maps"},
    {&mpi_openmpi4, "-n 2 --rank-by socket app", "2 app binds"},
    {&mpi_openmpi4, "-n 2 --bind-to-none app", "2 app none"},
    {&mpi_openmpi5, "-n 2 --display-topo n1 --bindto hwthread app", "2 app binds"},
    {&mpi_openmpi5, "-n 2 --mapby :hwtcpus:pe=4 app", "2 app binds"},
    {&mpi_pals, "--pmi=pmix -n 8 -ppn 4 -l --line-buffer --env A=1 app", "8 app"},
    {&mpi_pals, "-n 8 --cpu-bind verbose,none app", "8 app none"},
    {&mpi_pals, "-n 8 --cpu-bind=list:1:2 app", "8 app binds"},
    {&mpi_mpt, "-ppn 2 -n 4 -p %g ./app", "4 ./app"},
    {&mpi_mpt, "n1,n2 -np 4 ./app", "8 ./app"},
    {&mpi_mvapich_rsh, "-np 2 ./app a b", "2 ./app blocks"},
    {&mpi_mvapich_rsh, "-np 1 A=1 true b", "1 true blocks"},
    {&mpi_mvapich_rsh, "-np 2 n1 n2 A=1 app", "2 app blocks"},
    {&mpi_mvapich_rsh, "-export -np 2 -hostfile file MV2_CPU_MAPPING=0:1 app", "2 app binds"},
};

START_TEST(launchers_lines)
{
    struct cmdline line = {};
    mpi_read_line(lines[_i].mpi, &line,
                  (char **)words_split(format("run %s", lines[_i].line), " ").at);
    struct text reading = {};
    text_add(&reading, "%zu", cmdline_ranks(&line));
    for (size_t i = 0; i < line.segment_count; i++)
        text_add(&reading, " %s", line.segments[i].program ? *line.segments[i].program : "?");
    text_add(&reading, "%s%s%s%s",
             line.binds  ? " binds"
             : line.maps ? " maps"
                         : "",
             line.unbinds ? " none" : "", line.moves ? " moves" : "",
             line.blocks_preload ? " blocks" : "");
    ck_assert_str_eq(reading.chars, lines[_i].reading);
}
END_TEST

/* A rank's script, and the tool with which it binds itself. */
static const char *const scripts[][2] = {
    {"exec numactl --physcpubind=$((1 - PMI_RANK)) ./app", "numactl"},
    {"run=\"/usr/bin/numactl -l -N $node\"\n$run ./app", "/usr/bin/numactl"},
    {"case $R in 0) taskset -c 0-3 \"$@\" ;; esac", "taskset"},
    {"taskset -pc $cpus $$", "taskset"},
    {"env A=1 omplace ./app", "omplace"},
    {"numactl -m 1 ./app -C 3", nullptr},
    {"numactl --show; taskset -cp $$ | cut -d: -f2", nullptr},
    {"# taskset -c 0 ./app\n./app # not dplace -s 1", nullptr},
    {"command -v taskset >/dev/null || echo install taskset first", nullptr},
};

START_TEST(ranks_that_bind_themselves)
{
    const char *command[] = {"time", "-p", "bash", "-ec", scripts[_i][0], nullptr};
    ck_assert_pstr_eq(command_binder((char **)command, nullptr), scripts[_i][1]);
    command[3] = write_file(scratch_directory(), "script", scripts[_i][0]);
    ck_assert_pstr_eq(command_binder((char **)command, nullptr), scripts[_i][1]);
}
END_TEST

/* The same in Python. */
static const char *const programs[][2] = {
    {"os.execvp('numactl', ['numactl', f'--physcpubind={cpu}', './app'])", "numactl"},
    {"words = [\"numactl\"]\nwords += [\"-C\", str(cpu)]\nsubprocess.run(words)", "numactl"},
    {"os.system('taskset -c %d ./app' % cpu)", "taskset"},
    {"\"\"\"Needs no taskset -c 0 any more.\"\"\"", nullptr},
    {"taskset = load()\n# run with 'taskset -c 0 ./app'\nprint('done', taskset)", nullptr},
};

START_TEST(programs_that_bind_themselves)
{
    const char *command[] = {"python3", "-u",
                             write_file(scratch_directory(), "a.py", programs[_i][0]), nullptr};
    ck_assert_pstr_eq(command_binder((char **)command, nullptr), programs[_i][1]);
}
END_TEST

#define TWO_CHUNKS                                                                                 \
    "Job Id: 7.s\n    exec_vnode = (n1:ncpus=8)+(n2[0]:ncp\n\tus=2+n2[1]:mem=1kb:ncpus=2)\n"       \
    "    Resource_List.select = 1:ncpus=8:mpiprocs=2:ompthreads=4+ncpus=4\n"

/* What qstat and pbsnodes print, and each chunk's host, CPUs, ranks, threads and wholeness. */
static const char *const answers[][3] = {
    {TWO_CHUNKS, nullptr, "n1/8/2/4/0 n2/4/1/0/0"},
    {TWO_CHUNKS "    Resource_List.place = scatter:excl\n", nullptr, "n1/8/2/4/1 n2/4/1/0/0"},
    {TWO_CHUNKS "    Resource_List.place = exclhost\r\n", nullptr, "n1/8/2/4/1 n2/4/1/0/1"},
    {TWO_CHUNKS,
     "n1\n     resources_available.ncpus = 16\n\nn2\n     resources_available.ncpus = 4\n",
     "n1/8/2/4/0 n2/4/1/0/1"},
    {TWO_CHUNKS "    Resource_List.place = excl\n", "n1\n     sharing = ignore_excl\n",
     "n1/8/2/4/0 n2/4/1/0/0"},
    {TWO_CHUNKS, "n1\n     sharing = force_excl\nn2\n     sharing = force_excl\n",
     "n1/8/2/4/1 n2/4/1/0/0"},
    {TWO_CHUNKS, "n2\n     sharing = default_exclhost\n", "n1/8/2/4/0 n2/4/1/0/1"},
    {TWO_CHUNKS "    Resource_List.place = shared\n", "n1\n     sharing = default_excl\n",
     "n1/8/2/4/0 n2/4/1/0/0"},
    {"    exec_host = n1/0*2\n    exec_vnode = (n1-s0:ncpus=2)\n    Resource_List.select = "
     "ncpus=2\n"
     "    Resource_List.place = excl\n",
     nullptr, "n1/2/1/0/0"},
    {"    exec_host = n1/0-3,6+n2/0+n2/1\n", "n1\n     np = 8\nn2\n     np = 2\n",
     "n1/5/5/0/0 n2/1/1/0/1 n2/1/1/0/1"},
    {"    exec_vnode = (n1:ncpus=1)\n    Resource_List.select = 999999999999:ncpus=1\n", nullptr,
     ""},
    {"qstat: Unknown Job Id 7.s\n", "pbsnodes: error", ""},
};

START_TEST(schedulers_answers)
{
    const struct chunks chunks = chunks_parse(answers[_i][0], answers[_i][1]);
    struct words got = {};
    for (const struct chunk *chunk = chunks.at; got.count < chunks.count; chunk++)
        words_add(&got, format("%s/%zu/%zu/%zu/%d", chunk->host, chunk->cpus, chunk->ranks,
                               chunk->threads, chunk->whole_host));
    ck_assert_str_eq(words_join(got, " "), answers[_i][2]);
}
END_TEST

/* A site's file, and its mode, queues and options; or a part of its mistake. */
static const char *const settings[][2] = {
    {"", "0//"},
    {"mode = report\nqueues = batch long\noptions = --exclude 0,8\n",
     "1/batch long/--exclude 0,8 "},
    {"\xef\xbb\xbf# ours\r\n\r\n\tMODE=Report  # for now\r\nQueues = batch,long\r\n"
     "options = \"--exclude 0, 8\"",
     "1/batch long/--exclude 0,8 "},
    {"mode = pin\rqueues =\rmode = OFF\roptions = --gpus, --nics\r", "2//--gpus --nics "},
    {"\nmode = of\n", "line 2: mode 'of'"},
    {"queue = batch\n", "line 1: 'queue'"},
    {"mode report\n", "line 1: 'mode report'"},
    {"options = --dry-run\n", "line 1: --dry-run"},
    {"options = --strict\n", "line 1: --strict"},
    {"options = -v\n", "line 1: --strict, --wait and --verbose"},
    {"queues = batch mode = off\n", "line 1: queues 'batch mode = off'"},
    {"queues = a; b\nqueues = *\n", "0//"},
    {"queues = none\n", "0/none/"},
    {"options = --exclude\n", "line 1: option '--exclude'"},
};

START_TEST(settings_as_people_type_them)
{
    const struct site site = site_read(write_file(scratch_directory(), "conf", settings[_i][0]));
    if (site.mistake)
        ck_assert_msg(strstr(site.mistake, settings[_i][1]) && *settings[_i][1] == 'l', "%s",
                      site.mistake);
    else
        ck_assert_str_eq(format("%d/%s/%s", site.mode, words_join(site.queues, " "),
                                site.options ? site.options : ""),
                         settings[_i][1]);
}
END_TEST

static const char *const texts[][2] = {
    {"a\"b\\c\n", "\"a\\\"b\\\\c\\u000a\""},
    {"\xc3\xa9\xf0\x9f\x98\x80", "\"\xc3\xa9\xf0\x9f\x98\x80\""},
    {"\xff\xc3", "\"\\ufffd\\ufffd\""},
    {"\xc0\x80", "\"\\ufffd\\ufffd\""},
    {"\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\""},
    {"100% :;$", "\"100% :;$\""},
};

START_TEST(text_stays_text)
{
    struct text json = {};
    json_string(&json, nullptr, texts[_i][0]);
    ck_assert_str_eq(json.chars, texts[_i][1]);
    const char *word = percent_encode(texts[_i][0]);
    ck_assert_ptr_null(strpbrk(word, " :;$\"\\\n"));
    ck_assert_str_eq(percent_decode(word), texts[_i][0]);
}
END_TEST

void add_input_tests(TCase *tests)
{
    ADD_TABLE(tests, cpu_lists, lists);
    ADD_TABLE(tests, node_files_as_people_have_them, node_files);
    ADD_TABLE(tests, group_names, groups);
    ADD_TABLE(tests, thread_count, thread_counts);
    ADD_TABLE(tests, threads_of_a_rank, rank_threads);
    ADD_TABLE(tests, launchers_lines, lines);
    ADD_TABLE(tests, ranks_that_bind_themselves, scripts);
    ADD_TABLE(tests, programs_that_bind_themselves, programs);
    ADD_TABLE(tests, schedulers_answers, answers);
    ADD_TABLE(tests, settings_as_people_type_them, settings);
    ADD_TABLE(tests, text_stays_text, texts);
}
