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
>     'mpich/mpirun -n 2 env A=1'; do status_of pbspin --check $line; done
pbspin: --check cannot tell which word is the program, as ./vendor-script is no MPI launcher that pbspin knows; give it the mpirun line itself
status 125
pbspin: --check cannot tell which word is the program, because of '-novel'
status 125
pbspin: --check cannot tell which word is the program, because of '-configfile file'
status 125
pbspin: --check finds no program on the launcher's line
status 125
pbspin: --check finds no program on the launcher's line
status 125

# Faults that one host shows
$ needs mpirun.mpich mpirun.openmpi; two_cores
$ kinds() { pbspin --check --json "$@" >report; echo "$? $(jq -c '[.faults[].kind]' report)"; }
$ kinds -t 2 mpirun.mpich -n 2 true
1 ["oversubscribed"]
$ printf '#!/bin/sh\r\n' >crlf; chmod +x crlf; kinds mpirun.mpich -n 1 ./crlf
1 ["library"]
$ PBSPIN=off kinds mpirun.mpich -n 2 true; jq -r '.faults[].remedy' report
1 ["unpinned"]
drop PBSPIN=off, and let pbspin place the ranks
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

# Every launch raises the soft locked-memory limit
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
>     verify --json; echo "$? $(jq -c '[(.hosts[0].ranks | length), .faults[].kind]' report)"
>     touch done; wait; rm done ranks
> }
$ verdict pbspin --cpus all launch hydra 2 where --stay
0 [2]
$ verdict launch mpd 2 where --stay
1 [2,"unpinned"]
$ verdict launch hydra 2 taskset -c "$A" where --stay
1 [2,"shared-cores"]

# --verify sees busy threads on one core
$ two_cores; export PBS_JOBID=$BASHPID.server
$ cc -O -fopenmp -xc - -o spin <<<'int puts(const char *), fflush(void *);
>     int main(void) { _Pragma("omp parallel") { puts("0"); fflush(0); for (;;); } }' || skip needs OpenMP
$ verdict() {
>     PMI_RANK=0 OMP_NUM_THREADS=2 GOMP_CPU_AFFINITY=$1 ./spin >threads & await 2 threads
>     verify --json; jq -c '[.hosts[0].ranks[0].busy_threads, .faults[].kind]' report
>     kill $!; wait; rm threads
> }
$ verdict "$A $B"; verdict "$A $A"
[2]
[2,"shared-cores"]

# --verify sees a rank outside the job's CPUs, on a host described as having only one
$ two_cores; export PBS_JOBID=$BASHPID.server
$ launch hydra 1 where --stay >rank & await 1 rank
$ HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC="core:1 pu:1(indexes=$A)" verify --json; echo $?; touch done; wait
1
$ jq -c '[.faults[].kind]' report
["outside"]

# --verify of a job that is not here
$ PBS_JOBID= status_of verify_as_is 987654321.server --json
pbspin: job 987654321.server has neither a cpuset nor a process of yours on HOST
status 125

# --check works behind wrappers, and says what it leaves out
$ needs mpirun.mpich numactl; two_cores
$ check() { pbspin --check --json mpirun.mpich -n 2 "$@" | jq -c '[[.hosts[0].ranks[].threads], .faults[].kind, .warnings[]]'; }
$ check time -o ran env -i OMP_NUM_THREADS=1 numactl --localalloc touch ran
[[1,1]]
$ check apptainer exec --cleanenv -B /data image.sif touch ran
[[null,null],"not checked: the program and its libraries, which are inside the container of apptainer"]
$ check taskset -c "$A" touch ran | jq -c '.[:2]'
[[null,null],"oversubscribed"]
$ pbspin --check mpirun.mpich -n 2 dplace -s 1 touch ran | tail -n 1; ls ran 2>/dev/null
2 ranks on 1 host: nothing wrong in what could be seen

# A launch that pins nothing is not well, nor one that the MPI pins elsewhere
$ needs mpirun.mpich; two_cores
$ kinds() { pbspin --check --json "$@" | jq -c '[.faults[].kind]'; }
$ kinds mpirun.mpich -bind-to none -n 2 true
["unpinned"]
$ echo "localhost:2 binding=user:$B,$A" >hosts; kinds --no-agent mpirun.mpich -f hosts -n 2 true
["moved"]

# --check has a time limit, passes signals on, and isn't held by a daemon
$ needs mpirun.mpich; two_cores
$ printf '#!/bin/sh\necho waiting for node7; echo $$ >pid; trap "" TERM; exec sleep 300\n' >mpirun; chmod +x mpirun
$ pbspin --check --json --timeout 2 --mpi mpich ./mpirun -n 2 true | jq -r '.faults[].message'; kill "$(<pid)" 2>/dev/null || echo gone
the launcher was stopped at the limit of 2 s after starting 0 ranks, and said: waiting for node7
gone
$ rm pid; pbspin --check --mpi mpich ./mpirun -n 2 true >out & await 1 pid; kill $!; wait $! 2>/dev/null; echo $?; grep -c node7 out
143
1
$ printf '#!/bin/sh\nsleep 300 & echo $! >daemon\nprintf "noise\\0 without an end"; exec mpirun.mpich "$@"\n' >mpirun
$ timeout 50 pbspin --check --mpi mpich ./mpirun -n 2 true | tail -n 1; kill "$(<daemon)" 2>/dev/null
2 ranks on 1 host: all is well

# --verify sees overload, moved ranks, tasks, forked work and nothing
$ two_cores; make_busy; whole_job_on here; export PBS_JOBID=$BASHPID.server OMP_NUM_THREADS=1
$ mkfifo never; faults() {
>     setsid "${@:3}" >ranks 2>/dev/null & await "$1" ranks; eventually are_busy "$2" $!
>     verify --json; jq -c '[.hosts[0].ranks[].program, (.faults[] | .kind, (.message | split(",")[0]))]' report
>     { kill -- -$!; wait; } 2>/dev/null; rm ranks; eventually has_ended $!
> }
$ faults 3 3 launch hydra 3 taskset -c "$A" ./busy 120 | sed 's/oversubscribed\|shared-cores/overload/'
["busy","busy","busy","overload","3 ranks can use only 1 CPU between them"]
$ faults 1 16 pbspin -c 1 launch hydra 1 env OMP_NUM_THREADS=16 ./busy 120 | sed 's/oversubscribed\|shared-cores/overload/'
["busy","overload","16 busy threads can use only 1 CPU between them"]
$ cp "$(command -v taskset)" rebind; faults 1 1 pbspin --task ./rebind -c "$B" ./busy 120
["busy","moved","ranks are not where pbspin put them"]
$ faults 2 2 pbspin -c 1 launch hydra 1 sh -c './busy 120 & ./busy 120'
["busy","shared-cores","2 busy threads can use only 1 CPU between them"]
$ faults 2 2 pbspin launch hydra 1 sh -c 'pbspin --task ./busy 120 & pbspin --task ./busy 120; wait' | sed 's/"sh",//; s/,"sh"//'
["busy","busy"]
$ faults 1 1 ./busy 120
["busy"]
$ faults 1 0 sh -c 'echo -; read -r _ <never'
["unseen","no rank"]

# --verify never counts another job's ranks, and -v lists busy threads
$ two_cores; make_busy; export PBS_JOBID="$BASHPID[1].server"
$ PBS_JOBID="${PBS_JOBID%%[*}[2].server" launch hydra 2 where --stay >others & await 2 others
$ setsid pbspin --cpus all --task -t 2 ./busy 120 >own & await 1 own; eventually are_busy 2 $!
$ verify -v; grep -E '^  rank t|^FAULT|^1 rank' report | sed -E "/^FAULT +($OUTSIDE_LOAD)/ { N; s/.*\n(.*)1 fault/\1all is well/; }" |
>     sed -E 's/[0-9]+,/N,/; s/[0-9]+:.*//; s/nothing wrong in what could be seen/all is well/'; kill $!; touch done; wait
  rank t, process N, thread 
  rank t, process N, thread 
1 rank: all is well

# --verify doesn't take the pbsdsh that carries it for a busy program
$ two_cores; make_busy; cp busy pbsdsh; export PBS_JOBID=$BASHPID.server OMP_NUM_THREADS=1
$ ./pbsdsh 120 >carrier & setsid ./busy 120 >own & await 1 own; await 1 carrier; eventually are_busy 1 $!
$ verify --json; jq -c '[.hosts[0].ranks[].program]' report; kill $(jobs -p); wait
["busy"]

# --verify --all-hosts names the hosts that have no rank or don't answer
$ two_cores; job_on here idle{1,2} down slow; export PBS_JOBID=$BASHPID.server; PATH=$PWD:$PATH
$ printf '#!/bin/sh\ncase $4 in down) echo no route >&2;; slow) exec sleep 60;; *) echo "pbspin-report $4 host 0 source=x ;";; esac\n' >ssh; chmod +x ssh
$ pbspin --cpus all launch hydra 2 where --stay >ranks & await 2 ranks
$ verify --all-hosts --timeout 4 --json; echo $?; touch done; wait
1
$ jq -c '([.hosts[].ranks | length] | add), (.faults[] | [.kind, .hosts, .message])' report
2
["unreachable",["down"],"no answer: no route"]
["unseen",["idle1","idle2"],"no rank, task or busy program is running"]
["unreachable",["slow"],"no answer within 4 s"]

# --verify --all-hosts has one time limit, however many hosts are slow
$ job_on slow{1..70} quick slow{71..999}; PATH=$PWD:$PATH
$ printf '#!/bin/sh\n[ $4 = quick ] || exec sleep 60\necho "pbspin-report $4 host 0 source=x ;"\n' >ssh; chmod +x ssh
$ SECONDS=0; verify --all-hosts --timeout 3 --json; ((SECONDS < 10)) || echo "took $SECONDS s"
$ jq -c '.faults[] | [.kind, (.hosts | length), .message]' report
["unseen",1,"no rank, task or busy program is running"]
["unreachable",999,"no answer within 3 s"]

# --verify's remedy for stacked threads names what is set
$ two_core_job; export OMP_NUM_THREADS=2
$ GOMP_CPU_AFFINITY=$A remedies_for 1 2 launch hydra 1 ./busy 120 | sed "s/=$A/=A/"
status 1, 2 busy
shared-cores: drop GOMP_CPU_AFFINITY=A, and let pbspin place the ranks
$ remedies_for 1 2 pbspin launch hydra 1 env OMP_PLACES="{$A}" ./busy 120 | sed "s/{$A}/{A}/"
status 1, 2 busy
shared-cores: drop OMP_PLACES={A}
$ remedies_for 1 2 pbspin launch hydra 1 env OMP_PROC_BIND=master ./busy 120
status 1, 2 busy
shared-cores: drop OMP_PROC_BIND=master
$ remedies_for 1 2 pbspin launch hydra 1 ./busy 120
status 0, 2 busy

# --verify's remedy for Open MPI's default binding is pbspin
$ needs mpirun.openmpi; two_core_job; export OMP_NUM_THREADS=2
$ remedies_for 1 2 mpirun.openmpi -n 1 ./busy 120
status 1, 2 busy
shared-cores: start it through pbspin, and heed any warning of that
$ remedies_for 1 2 pbspin mpirun.openmpi -n 1 ./busy 120
status 0, 2 busy

# --verify's remedy for a program's own pinning is to drop it
$ two_core_job; cp "$(command -v taskset)" rebind
$ remedies_for 2 2 pbspin launch hydra 2 ./rebind -c "$A" ./busy 120
status 1, 2 busy
moved: drop the program's own pinning, such as GROMACS's -pin on or taskset in a script
shared-cores: drop the program's own pinning, such as GROMACS's -pin on or taskset in a script
$ remedies_for 2 2 pbspin launch hydra 2 ./busy 120
status 0, 2 busy

# --verify's remedy for too few cores in a rank is a larger -c
$ two_core_job
$ remedies_for 1 2 pbspin -c 1 launch hydra 1 env OMP_NUM_THREADS=2 ./busy 120
status 1, 2 busy
shared-cores: give each thread a core, with a larger -c, a wider --cpus or a narrower --exclude
$ remedies_for 1 2 pbspin -c 2 launch hydra 1 env OMP_NUM_THREADS=2 ./busy 120
status 0, 2 busy

# --verify's remedy for too many ranks is fewer
$ two_core_job; export OMP_NUM_THREADS=1
$ remedies_for 3 3 pbspin launch hydra 3 ./busy 120
status 1, 3 busy
oversubscribed: run fewer ranks or threads, or ask for more cores; launches side by side need pbspin's -c, and a farm its --task
$ remedies_for 2 2 pbspin launch hydra 2 ./busy 120
status 0, 2 busy

# --verify's remedy for stopped ranks is to continue them
$ two_core_job; start_ranks 2 2 pbspin launch hydra 2 ./busy 120
$ all_stopped() { [[ $(ps -o state= -s "$SESSION") != *[RSD]* ]]; }
$ kill -STOP -- -"$SESSION"; eventually all_stopped; remedies
status 1, 0 busy
stopped: continue them with 'kill -CONT', or see whether the scheduler has suspended the job
$ kill -CONT -- -"$SESSION"; remedies; end_ranks
status 0, 2 busy

# --verify's remedy under a site's default names PBSPIN=off
$ needs mpirun.mpich; two_core_job; export HYDRA_LAUNCHER=fork; eval "$(pbspin --env --site)"
$ cp "$(command -v taskset)" rebind
$ printf '#!/bin/sh\n[ $PMI_RANK = 0 ] && cpu=$B || cpu=$A\nexec ./rebind -c $cpu where --stay\n' >swap; chmod +x swap
$ run() { mpirun.mpich -n 2 ./swap >ranks & await 2 ranks; remedies | sed 's/, . busy//'; touch done; wait; rm done ranks; }
$ run
status 1
moved: drop the program's own pinning, such as GROMACS's -pin on or taskset in a script; the site pins by default, and PBSPIN=off stops that
$ PBSPIN=off run
status 0

# --verify names a program that takes a rank's core, until that is stopped
$ two_core_job; start_ranks 1 1 pbspin -c 1 launch hydra 1 ./busy 120; cp busy hog
$ PBS_JOBID=0.other OMP_NUM_THREADS=2 setsid taskset -c "$A" ./hog 120 >hogs 2>/dev/null & hog=$!; await 1 hogs
$ blame() { verify_as_is --json; jq -r '.faults[] | .kind, .message, .remedy' report | sed "s/process $hog)/process HOG)/"; }
$ for _ in 1 2 3; do blame >with; grep -q HOG with && break; done
$ { kill $hog; wait $hog; } 2>/dev/null; blame >without; end_ranks
$ grep -q HOG with || ! grep -q takes with || ! grep -q takes without || skip another program takes more of the CPUs
$ cat with; grep -c HOG without
shared-cores
ranks wait for CPUs that hog (process HOG) takes
stop that program, or give it cores of its own with 'pbspin --task'
0

# --verify warns of a job that is wholly asleep, and gives the job's use in numbers
$ two_core_job; mkfifo never
$ use() { verify --json; jq -c "[.faults, any(.warning_kinds[]; . == \"asleep\"), (.hosts[0] | .cores, $1)]" report; end_ranks; }
$ all_asleep() { [[ $(ps -o state= -s "$SESSION") != *[RD]* ]]; }
$ start_ranks 2 0 pbspin launch hydra 2 sh -c 'echo -; read -r _ <never'; eventually all_asleep
$ use '.busy_cores == 0, .ranks[].wait_share == 0'
[[],true,2,true,true,true]
$ start_ranks 1 1 pbspin -c 1 launch hydra 1 ./busy 120
$ use '(.busy_cores + .ranks[0].wait_share | . > 0.7 and . < 1.3)'
[[],false,2,true]
$ start_ranks 1 4 pbspin -c 1 launch hydra 1 env OMP_NUM_THREADS=4 ./busy 120
$ verify --json; jq -c '.hosts[0] | [.busy_cores > 0, .busy_cores < 1.3, .ranks[0].wait_share > 0.6]' report; end_ranks
[true,true,true]

# --verify finds no fault in spare ranks that sleep
$ two_core_job; mkfifo never; export OMP_NUM_THREADS=1
$ chrt -f 1 true 2>/dev/null && export AHEAD_OF_OTHERS='chrt -f 1'
$ start_ranks 3 1 pbspin launch hydra 3 sh -c '[ $PMI_RANK = 0 ] && exec $AHEAD_OF_OTHERS ./busy 20; echo -; read -r _ <never'
$ has_a_cpu() { jq -e '.hosts[0].ranks[0].wait_share < 0.15' report >/dev/null; }
$ for _ in 1 2 3; do verify_as_is --json; has_a_cpu && break; done; end_ranks
$ has_a_cpu || skip other programs take the working rank\'s CPU
$ jq -c '[.hosts[0] | .cores, [.ranks[].busy_threads]] + .faults' report
[2,[1,0,0]]

# --check names a host of the job that the launch leaves idle
$ needs mpirun.mpich; two_cores; export HYDRA_LAUNCHER=fork
$ idle() { pbspin --check --json --cpus all mpirun.mpich -hosts "$(uname -n)" -n 2 true | jq -c '[.faults[], .warnings[]]'; }
$ job_on here here spare spare; idle
["spare: the launch puts no rank there"]
$ job_on here here; idle
[]

# --check says that it has not looked into a container
$ needs mpirun.mpich; two_cores; PATH=$PWD:$PATH
$ printf '#!/bin/sh\ntouch ran\n' | tee podman ch-run enroot >app; chmod +x podman ch-run enroot app
$ for line in 'podman run image app' 'ch-run image -- app' 'enroot start image app' 'app run image'; do
>     pbspin --check mpirun.mpich -n 2 $line | grep -E 'not checked|^2 ranks'
> done; ls ran 2>/dev/null
Warning  not checked: the program, if podman runs that, nor its libraries
2 ranks on 1 host: nothing wrong in what could be seen
Warning  not checked: the program, if ch-run runs that, nor its libraries
2 ranks on 1 host: nothing wrong in what could be seen
Warning  not checked: the program, if enroot runs that, nor its libraries
2 ranks on 1 host: nothing wrong in what could be seen
2 ranks on 1 host: all is well
