#!/bin/sh
#PBS -l select=2:ncpus=8:mpiprocs=2:ompthreads=4
# MPI with OpenMP: two ranks on each host, with four cores each.
cd "$PBS_O_WORKDIR" || exit
pbspin mpirun -n "$(wc -l <"$PBS_NODEFILE")" ./app
