# shellcheck shell=bash
# What every transcript can use. ROOT and BUILD are set.
export PATH=$BUILD:$ROOT/tests/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin LC_ALL=C
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export BOX='pack:2 numa:1 core:4 pu:2'
export PBSPIN_RECORD_DIR=$PWD

# Hydra dies of SIGPIPE if its input ends after its ranks have, as on a busy machine. So this input
# never ends. In the emulated cluster, remote shells need the end.
[[ -n ${SIMNODE_CGROUP-} ]] || exec <> <(:)

# Takes what differs between machines out of a case's output.
tidy() {
    sed -e "s|$BUILD|BUILD|g; s|$PWD|.|g; s/\b$(uname -n)\b/HOST/g"
}

skip() {
    echo "$*"
    exit 77
}

needs() {
    for program; do
        command -v "$program" >/dev/null || skip "needs $program"
    done
}

# Confines the case to one CPU each of two neighbouring cores, which `where` prints as A and B.
two_cores() {
    read -r A B _ < <(pbspin --dry-run --json -c 1 |
        jq -r '[.hosts[0].ranks[].cpus | scan("^[0-9]+")] | join(" ")')
    [[ $B ]] || skip "needs two cores"
    taskset -pc "$A,$B" "$BASHPID" >/dev/null
    export A B
}

# A PBS job without a cpuset, whose node file has these lines.
job_on() {
    printf '%s\n' "${@/#here/$(uname -n)}" >nodes
    export PBS_JOBID=7.server PBS_NODEFILE=$PWD/nodes
}

# The same job, which the scheduler says is alone on this host.
whole_job_on() {
    job_on "$@"
    mkdir -p scheduler
    printf '#!/bin/sh\necho "    exec_host = %s/0"; echo "    node_exclusive = True"\n' "$(uname -n)" >scheduler/qstat
    chmod +x scheduler/qstat
    PATH=$PWD/scheduler:$PATH
}

# A dry run on BOX, through a jq filter.
ask() {
    pbspin --dry-run --json --topology "$BOX" "${@:2}" | jq -rc "$1"
}

# Prints the MPI, the route and the domains.
plan() {
    ask '[.mpi // "any", .route, .hosts[0].ranks[].cpus] | join(" ")' "$@"
}

# Prints each rank's CPUs and its GPU's PCI bus.
gpus() {
    ask '[.hosts[0].ranks[] | "\(.cpus)/\(.gpus[0][5:7] // "")"] | join(" ")' --gpus "$@"
}

status_of() {
    "$@"
    echo "status $?"
}

# Files that look like an installation of each MPI. Their launchers print the environment.
fake_mpis() {
    mkdir intel intel4 ompi4 ompi5 mpich mvapich2 pals mpt
    echo 'int main(int c, char **v, char **e) { while (*e) __builtin_puts(*e++); }' | cc -xc - -o dump
    for file in intel/{mpiexec.hydra,hydra_bstrap_proxy} intel4/{mpiexec.hydra,mpdboot} ompi4/orterun \
        ompi5/{mpirun,ompi_info} mpich/mpiexec.hydra mvapich2/{mpiexec.hydra,mpirun_rsh} \
        pals/mpiexec mpt/mpiexec_mpt; do
        cp dump "$file"
    done
    printf '#!/bin/sh\nI_MPI_MPIRUN=mpirun exec env\n' | tee intel/mpirun >intel4/mpirun
    chmod +x intel*/mpirun
    ln -s orterun ompi4/mpirun
    ln -s mpiexec.hydra mpich/mpirun
    ln -s mpiexec.hydra mvapich2/mpirun
}

# ./busy [SECONDS]: an OpenMP program that runs `where`, and then keeps its threads busy.
# Cases give it more time than they could need, and kill it.
make_busy() {
    cc -O -fopenmp -include omp.h -include stdlib.h -xc - -o busy <<<'int main(int argc, char **argv) {
        if (system("where")) return 1;
        _Pragma("omp parallel")
        for (double start = omp_get_wtime(); argc > 1 && omp_get_wtime() - start < atof(argv[1]);) {} }' ||
        skip needs OpenMP
}

# Installs pbspin in ./p, for a job that has this host's two cores.
site_job() {
    two_cores
    whole_job_on here here
    make -s -C "$ROOT" -o all install BUILD="$BUILD" PREFIX="$PWD/p" >/dev/null
    mkdir -p p/etc
    export PATH=$PWD/p/bin:$PATH HYDRA_LAUNCHER=fork
}

# Installs pbspin in ./p, with MPICH's as the real mpirun.
install_for_modules() {
    make -s -C "$ROOT" -o all install BUILD="$BUILD" PREFIX="$PWD/p" >/dev/null
    ln -s /usr/bin/mpirun.mpich mpirun
    ln -s /usr/bin/hydra_pmi_proxy .
    export MODULEPATH=$PWD/p/share/pbspin/modulefiles PATH=$PWD:$PATH
}

# Waits until a command succeeds. A fixed pause would be too short on a busy machine.
eventually() {
    for _ in {1..1200}; do
        "$@" && return
        sleep 0.05
    done
    echo "timed out waiting for: $*"
}

has_lines() {
    [[ -f $2 && $(grep -c '^[0-9-]' "$2") -ge $1 ]]
}

# Waits until `where --stay` has printed so many lines to a file.
await() {
    eventually has_lines "$@"
}

# Whether this process is pbspin and sleeps, as it does while it waits for cores.
is_waiting() {
    [[ $(ps -o state=,comm= -p "$1") == S*waiting-pbspin ]]
}

# Whether so many threads of the session that this process leads are running ./busy.
are_busy() {
    # shellcheck disable=SC2009
    [[ $(ps -L -o state=,comm= -s "$2" | grep -c '^R *busy') -ge $1 ]]
}

# Whether a session has nothing left but zombies.
has_ended() {
    [[ $(ps -o state= -s "$1") != *[!Z[:space:]]* ]]
}

# pbspin --verify, through a file: a filter in a pipe would start up busy, as a process of the job.
# Its parent poses as another job, or the user's ranks outside any job would count as this one's.
verify_as_is() {
    # shellcheck disable=SC2016
    env PBS_JOBID=0.other sh -c 'PBS_JOBID=$0 pbspin --verify "$@"; exit' "$PBS_JOBID" "$@" >report
}

# The faults that other load on this machine rightly causes.
export OUTSIDE_LOAD='ranks wait for CPUs that .* takes|threads wait for a CPU, although'

# The same, but a JSON report and its status are without those faults, unless they blame the job.
verify() {
    local status=0 blamed all
    verify_as_is "$@" || status=$?
    [[ $status == 1 && $* == *--json* ]] || return "$status"
    all=$(<report)
    blamed=$(jq -r '.faults[].message | scan("process ([0-9]+). takes$")[]' report)
    ! grep -qszxF "PBS_JOBID=$PBS_JOBID" "/proc/$blamed/environ" || return 1
    jq 'del(.faults[] | select(.kind == "shared-cores" and (.message | test(env.OUTSIDE_LOAD))))' <<<"$all" >report
    jq -e --argjson all "$all" '.faults == [] and $all.faults != []' report >/dev/null
}

# start_ranks LINES THREADS COMMAND...: starts SESSION, and waits for its lines and busy threads.
start_ranks() {
    setsid "${@:3}" >ranks 2>/dev/null &
    SESSION=$!
    await "$1" ranks
    eventually are_busy "$2" "$SESSION"
}

end_ranks() {
    # shellcheck disable=SC2046
    { kill $(ps -o pid= -s "$SESSION"); wait "$SESSION"; } 2>/dev/null
    eventually has_ended "$SESSION"
    rm ranks
}

# Prints the status of --verify, the number of busy threads, and each fault with its remedy.
remedies() {
    verify --json
    jq -r --arg status $? '"status \($status), \([.hosts[].ranks[].busy_threads] | add) busy",
        (.faults[] | "\(.kind): \(.remedy)")' report
}

# The remedies for a launch, which is given as to start_ranks.
remedies_for() {
    start_ranks "$@"
    remedies
    end_ranks
}

# A job of its own on a host that is described as having only A and B, and ./busy to run in it.
two_core_job() {
    two_cores
    make_busy
    whole_job_on here here
    export PBS_JOBID=$BASHPID.server HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC="core:2 pu:1(indexes=$A,$B)"
}

# shellcheck source=tests/cluster/prelude.sh
[[ -z $SIMNODE_CGROUP ]] || . "$ROOT/tests/cluster/prelude.sh"
