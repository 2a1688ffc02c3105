/*
 * Prints a rank's number, host and CPUs once MPI_Init has had its say. With -DSPAWN it also spawns
 * two ranks, which print "child" for their number.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_place(const char *who)
{
    char line[4096];
    char cpus[4096] = "";
    char host[256] = "";
    FILE *status = fopen("/proc/thread-self/status", "r");
    while (status && fgets(line, sizeof line, status))
        sscanf(line, "Cpus_allowed_list: %4095s", cpus);
    if (status)
        fclose(status);
    gethostname(host, sizeof host - 1);
    const char *threads = getenv("OMP_NUM_THREADS");
    printf("%s %s %s%s%s\n", who, host, cpus, threads ? " threads=" : "", threads ? threads : "");
    fflush(stdout);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char who[16];
    snprintf(who, sizeof who, "%d", rank);
#ifdef SPAWN
    MPI_Comm kin;
    MPI_Comm_get_parent(&kin);
    if (kin == MPI_COMM_NULL)
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &kin,
                       MPI_ERRCODES_IGNORE);
    else
        snprintf(who, sizeof who, "child");
    MPI_Barrier(kin);
#endif
    MPI_Barrier(MPI_COMM_WORLD);
    print_place(who);
    return MPI_Finalize();
}
