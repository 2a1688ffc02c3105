#!/bin/sh
#PBS -l select=2:ncpus=4:mpiprocs=4
# Work for all the job's hosts. Under Torque, ask with -l nodes=2:ppn=4.
cd "$PBS_O_WORKDIR" || exit

# MPI runs: each member starts when some hosts have room for it.
for member in run*/; do
    (cd "$member" && pbspin --wait --all-hosts mpirun -n 2 ../model </dev/null) &
done
wait

# Serial tasks, in the same way.
for input in *.dat; do
    pbspin --wait --all-hosts mpirun -n 1 ./task "$input" </dev/null &
done
wait

# Or by GNU parallel, which goes by ssh and starts as many on a host as the node file has slots.
slots=$(sort "$PBS_NODEFILE" | uniq -c | awk '{ print $1 "/" $2 }' | paste -sd ,)
parallel --sshlogin "$slots" --env PBS_JOBID --workdir "$PWD" \
    "$(command -v pbspin)" --task ./task ::: *.dat
