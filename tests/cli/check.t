# A healthy job passes by either route, and its program is never run
$ needs mpirun.mpich mpirun.openmpi; two_cores
$ printf '#!/bin/sh\ntouch ran\n' >app; chmod +x app
$ status_of pbspin --check mpirun.openmpi -n 2 app | sed "s/$A | $B/A | B/; s/cpuset [0-9,-]*/cpuset AB/"
HOST
  cpuset AB; 2 ranks on A | B
2 ranks on 1 host: all is well
status 0
$ pbspin --check --json --mem bind mpirun.mpich -l -outfile-pattern log -n 1 ./app : -n 1 ls |
>     jq -c --arg A "$A" --arg B "$B" '[.route, [.hosts[0].ranks[].cpus] == [$A, $B], .faults, .warnings]'
["agent",true,[],[]]
$ pbspin --check --json mpirun.mpich -n 2 pbspin --rank -t 1 ./app | jq -c '[.hosts[0].ranks[].threads, .faults]'
[1,1,[]]
$ ls ran log 2>/dev/null

# --check refuses a line whose program it can't tell
$ fake_mpis
$ for line in './vendor-script app' 'mpich/mpirun -novel app' 'mpich/mpirun -configfile file' 'mpich/mpirun -n 2' \
>     'mpich/mpirun -n 2 env A=1 app'; do status_of pbspin --check $line; done
pbspin: --check cannot tell which word is the program, as ./vendor-script is no launcher that pbspin knows; give it the mpirun line itself
status 125
pbspin: --check cannot tell which word is the program, because of '-novel'
status 125
pbspin: --check cannot tell which word is the program, because of '-configfile file'
status 125
pbspin: --check finds no program on the launcher's line
status 125
pbspin: --check cannot tell which word is the program behind 'env'; leave that out
status 125

# Faults that one host shows
$ needs mpirun.mpich mpirun.openmpi; two_cores
$ kinds() { pbspin --check --json "$@" >report; echo "$? $(jq -c '[.faults[].kind]' report)"; }
$ kinds -t 2 mpirun.mpich -n 2 true
1 ["oversubscribed"]
$ kinds mpirun.mpich -n 1 ./missing
1 ["library"]
$ kinds mpirun.openmpi -H localhost:1 --map-by node -n 2 true
1 ["launch"]
$ kinds --mem bind mpirun.mpich -genvnone -n 1 true
1 ["unpinned"]
$ I_MPI_FABRICS=shm:dapl DAT_OVERRIDE=none kinds mpirun.mpich -n 1 true
1 ["dapl"]
$ I_MPI_FABRICS=shm:dapl DAT_OVERRIDE=report kinds mpirun.mpich -n 1 true
0 []

# Every launch raises the soft locked-memory limit (field case 17)
$ needs tcsh; [ "$(ulimit -H -l)" != 0 ] || skip needs some locked memory
$ ulimit -S -l 0; same='[ "$(ulimit -S -l)" = "$(ulimit -H -l)" ] && echo raised'
$ pbspin sh -c "$same"; launch hydra 1 pbspin --rank sh -c "$same"; sh -c "eval \"\$(pbspin --env)\"; $same"
raised
raised
raised
$ echo "$same" >same; tcsh -fc 'eval "`pbspin --env=csh`"; sh same'
raised

# --verify judges ranks, whoever started them
$ two_cores; export PBS_JOBID=$BASHPID.server
$ verdict() {
>     "$@" >ranks & await 2 ranks
>     pbspin --verify --json >report; echo "$? $(jq -c '[(.hosts[0].ranks | length), .faults[].kind]' report)"
>     touch done; wait; rm done ranks
> }
$ verdict pbspin --cpus all launch hydra 2 where --stay
0 [2]
$ verdict launch mpd 2 where --stay
0 [2]
$ verdict launch hydra 2 taskset -c "$A" where --stay
1 [2,"shared-cores"]

# --verify sees busy threads on one core
$ two_cores; export PBS_JOBID=$BASHPID.server
$ cc -O -fopenmp -xc - -o spin <<<'int puts(const char *), fflush(void *);
>     int main(void) { _Pragma("omp parallel") { puts("0"); fflush(0); for (;;); } }' || skip needs OpenMP
$ verdict() {
>     PMI_RANK=0 OMP_NUM_THREADS=2 GOMP_CPU_AFFINITY=$1 ./spin >threads & await 2 threads
>     pbspin --verify --json | jq -c '[.hosts[0].ranks[0].busy_threads, .faults[].kind]'
>     kill $!; wait; rm threads
> }
$ verdict "$A $B"; verdict "$A $A"
[2]
[2,"shared-cores"]

# --verify of a job that is not here
$ status_of pbspin --verify 987654321.server --json
pbspin: job 987654321.server has neither a cpuset nor a process of yours on HOST
status 125
