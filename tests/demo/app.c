/* Prints the CPUs that this rank may use. It lives for a second, so that two launches overlap. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    char line[4096];
    char cpus[4096] = "";
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        sscanf(line, "Cpus_allowed_list: %4095s", cpus);
    if (status)
        fclose(status);
    const char *threads = getenv("OMP_NUM_THREADS");
    printf("threads: %s   CPUs: %s\n", threads ? threads : "1", cpus);
    sleep(1);
    return MPI_Finalize();
}
