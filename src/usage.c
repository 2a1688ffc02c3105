#include "usage.h"

#include <stdlib.h>

#include "base/message.h"

static const char usage[] =
    "Usage: pbspin [OPTIONS] [--] LAUNCHER [ARGS...]\n"
    "       pbspin --env[=sh|csh] [--unset] [OPTIONS] [LAUNCHER ...]\n"
    "       pbspin --dry-run [--json] [OPTIONS] [LAUNCHER ...]\n"
    "       pbspin --rank [OPTIONS] [--] PROGRAM [ARGS...]\n"
    "       pbspin --task [OPTIONS] [--] PROGRAM [ARGS...]\n"
    "       pbspin --check [--json] [OPTIONS] LAUNCHER ...\n"
    "       pbspin --verify [--all-hosts] [--json] [JOBID]\n"
    "\n"
    "Pin each MPI rank to its own cores inside a Torque or PBS job's cpuset.\n"
    "\n"
    "      --env              print the variables for eval; --unset undoes them\n"
    "      --dry-run          print this host's plan and run nothing\n"
    "      --rank             bind this one rank, then run PROGRAM\n"
    "      --task             wait for free cores, then run PROGRAM on them\n"
    "      --check            rehearse on every host; the program is not run\n"
    "      --verify           judge the ranks that run on this host now\n"
    "      --all-hosts        the same for all the job's hosts, in one report\n"
    "      --timeout SECONDS  how long --check and --all-hosts wait\n"
    "      --json             print the report as JSON\n"
    "\n"
    "  -n, --ranks N          ranks on this host, where the launcher doesn't say\n"
    "  -t, --threads N|auto   threads per rank; sets OMP_NUM_THREADS\n"
    "  -c, --cores-per-rank N[,N...]  cores for every rank, or for each local rank\n"
    "      --cpus LIST|all    use only these of the job's CPUs (OS numbers)\n"
    "      --exclude LIST     keep off these CPUs\n"
    "      --topology FILE|SYNTHETIC  plan for another machine, with --dry-run\n"
    "      --mpi NAME         intel, intel4, openmpi, mpich, mvapich, pals, mpt\n"
    "      --bind-threads     also set OMP_PLACES and OMP_PROC_BIND\n"
    "      --mem bind|interleave  memory policy within each rank's NUMA nodes\n"
    "      --gpus             give each rank its nearest GPUs\n"
    "      --nics             give each rank its nearest network adapter\n"
    "      --wait             start the launch only when its cores are free\n"
    "      --no-agent         give the MPI fixed CPU sets and nothing else\n"
    "      --site             act as a site's default: every binding of the user's wins\n"
    "      --strict           stop on what would be a warning\n"
    "  -v, --verbose          each host confirms what it bound\n"
    "  -q, --quiet            print no warnings\n"
    "  -h, --help             print this help\n"
    "  -V, --version          print the version\n"
    "\n"
    "Examples:\n"
    "  pbspin mpirun -n 8 ./app\n"
    "  pbspin -t 4 mpirun -n 2 ./hybrid-app\n"
    "  eval \"$(pbspin --env)\"; ./vendor-script\n"
    "  for input in *.dat; do pbspin --task -t 4 ./solve $input & done; wait\n"
    "  pbspin --check mpirun -n 64 ./app\n"
    "  pbspin --dry-run --topology 'pack:2 numa:1 core:8 pu:2' --cpus 4-19 -n 4\n"
    "\n"
    "See pbspin(1) and pbspin(7).\n";

static _Noreturn void print_and_exit(const char *lines)
{
    struct text text = {0};
    text_add(&text, "%s", lines);
    print_output(text);
    exit(EXIT_SUCCESS);
}

void print_usage(void)
{
    print_and_exit(usage);
}

void print_version(void)
{
    print_and_exit("pbspin " VERSION "\n");
}
