/* Jacobi sweeps over a ring of MPI ranks, with OpenMP inside each. Prints the seconds they took. */
#include <mpi.h>
#include <stdio.h>

enum { ROWS = 128, COLUMNS = 256, SWEEPS = 40000 };

static double grids[2][ROWS + 2][COLUMNS];

static void sweep(double (*restrict from)[COLUMNS], double (*restrict to)[COLUMNS])
{
#pragma omp parallel for
    for (int row = 1; row <= ROWS; row++)
        for (int column = 1; column < COLUMNS - 1; column++)
            to[row][column] = 1 + 0.2 * (from[row - 1][column] + from[row + 1][column] +
                                         from[row][column - 1] + from[row][column + 1]);
}

int main(int argc, char **argv)
{
    int provided = 0;
    int rank = 0;
    int size = 1;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int up = (rank + size - 1) % size;
    const int down = (rank + 1) % size;

    /* A bad placement can take a thousand times as long, so the rest is reckoned after a while. */
    const double start = MPI_Wtime();
    int sweeps = 0;
    for (int go_on = 1; go_on && sweeps < SWEEPS; sweeps++) {
        double(*from)[COLUMNS] = grids[sweeps % 2];
        MPI_Sendrecv(from[1], COLUMNS, MPI_DOUBLE, up, 0, from[ROWS + 1], COLUMNS, MPI_DOUBLE, down,
                     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(from[ROWS], COLUMNS, MPI_DOUBLE, down, 0, from[0], COLUMNS, MPI_DOUBLE, up, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        sweep(from, grids[1 - sweeps % 2]);
        if (sweeps % 50 == 0) {
            go_on = MPI_Wtime() - start < 3;
            MPI_Bcast(&go_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
        }
    }
    if (rank == 0)
        printf("%f\n", (MPI_Wtime() - start) * SWEEPS / sweeps);
    return MPI_Finalize();
}
