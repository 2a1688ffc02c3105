# shellcheck shell=bash
# For transcripts that run in the emulated node. Its CPUs 0-7 are socket 0 and 8-15 socket 1;
# 2k and 2k+1 share a core.
unset PBSPIN_RECORD_DIR
export WHERE=$ROOT/tests/bin/where REMOTE_SHELL=pbs_tmrsh

tidy() {
    sed -E -e "s|$BUILD|BUILD|g; s|$PWD|.|g; s/[0-9]+\.node1/JOB/g"
}

# What a site's module file would set: paths, transports and the remote shell, but no binding.
# RUN is then the launcher, and PROBE an MPI program that prints what `where` does.
load_mpi() {
    local prefix=$MPI_LAB/$1
    export PATH=$prefix/bin:$PATH FI_PROVIDER=tcp RUN=$prefix/bin/mpirun PROBE=$BUILD/probes/$1
    case $1 in
    ompi4) RUN=mpirun.openmpi ;;&
    mpich4) RUN=mpirun.mpich ;;&
    impi*)
        export I_MPI_ROOT=$prefix LD_LIBRARY_PATH=$prefix/lib FI_PROVIDER_PATH=$prefix/lib
        [[ $REMOTE_SHELL != ssh ]] || export I_MPI_HYDRA_BOOTSTRAP=ssh
        ;;
    ompi*)
        # These builds lack PBS support, and would take a host's single line for all its cores.
        uniq -c "$PBS_NODEFILE" | awk '{ print $2 " slots=" $1 }' >"/dev/shm/slots"
        RUN+=" --allow-run-as-root --hostfile /dev/shm/slots"
        export OMPI_MCA_pml=ob1 OMPI_MCA_osc=^ucx OMPI_MCA_plm_rsh_agent=$REMOTE_SHELL
        export PRTE_MCA_plm_ssh_agent=$REMOTE_SHELL
        ;;
    *) export UCX_TLS=self,sm,tcp HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=${PBS_NODEFILE%/*}/bin/$REMOTE_SHELL ;;
    esac
}
export -f load_mpi eventually has_lines await status_of

# job '[OPTIONS] CPUS:SLOTS ...' SCRIPT: runs a job script, with options and hosts as simjob takes them.
job() {
    # shellcheck disable=SC2086
    "$ROOT/tests/cluster/simjob" $1 -- timeout -k 5 "${JOB_SECONDS-200}" bash -c "$2" 2>&1
}

# Leaves in MPIS only the releases that match a regular expression.
only() {
    MPIS=$(tr ' ' '\n' <<<"$MPIS" | grep -E "$1") || skip "needs an MPI that matches $1"
}

# The same job under each of MPIS. Prints the sorted output once, and any that differs from it.
each_mpi() {
    local mpi output first
    for mpi in $MPIS; do
        output=$(job "$1" "load_mpi $mpi; $2" | tr -d "\0" | sort)
        [[ -v first && $output != "$first" ]] && echo "but under $mpi:"
        [[ -v first && $output == "$first" ]] || echo "$output"
        first=${first-$output}
    done
}

# on HOST COMMAND: runs a command in that host's mount namespace, to plant a fault there.
on() {
    pbs_tmrsh "$1" "$2"
}

# Gives a host a stand-in RDMA device whose port is in this state.
rdma() {
    local port=/sys/class/infiniband/mlx5_0/ports/1
    on "$1" "mount -t tmpfs tmpfs /sys/class; mkdir -p $port; echo '$2' >$port/state"
}

# Rehearses, and prints the status and each fault with its hosts.
faults() {
    pbspin --check --json "$@" >report
    echo "status $?"
    jq -r '.faults[] | "\(.kind) on \(.hosts | join(",")): \(.message)"' report
}

# The last line of --verify. Ranks that only poll may or may not be seen to run, and neither is a fault.
verdict() {
    sed -E '$!d; s/all is well|nothing wrong in what could be seen/no fault/'
}
export -f on rdma faults verdict

# Installs pbspin in ./p.
install_here() {
    make -s -C "$ROOT" -o all install BUILD="$BUILD" PREFIX="$PWD/p" >/dev/null
}
