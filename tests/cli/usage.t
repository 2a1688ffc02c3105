# Wrong usage gets one line and status 125
$ status_of pbspin
pbspin: no launcher given; see 'pbspin --help'
status 125
$ status_of pbspin --frobnicate mpirun
pbspin: unknown option '--frobnicate'; see 'pbspin --help'
status 125
$ status_of pbspin -n
pbspin: option '-n' needs a value
status 125
$ status_of pbspin -n 0 mpirun
pbspin: -n/--ranks '0': expected a whole number from 1 to 65536
status 125
$ status_of pbspin -t 2x mpirun
pbspin: -t/--threads '2x': expected a whole number from 1 to 65536
status 125
$ status_of pbspin -c 2,,2 mpirun
pbspin: -c/--cores-per-rank '2,,2': expected a number from 1 to 65536, or a list of them
status 125
$ status_of pbspin --cpus 7-4 mpirun
pbspin: --cpus '7-4': the range 7-4 is reversed
status 125
$ status_of pbspin --mem local mpirun
pbspin: --mem 'local': expected bind or interleave
status 125
$ status_of pbspin --mpi lam mpirun
pbspin: --mpi 'lam': expected intel, intel4, openmpi, mpich, mvapich, pals or mpt
status 125
$ status_of pbspin --env=fish
pbspin: --env 'fish': expected sh or csh
status 125
$ status_of pbspin --env --dry-run
pbspin: --dry-run has no use with --env; see 'pbspin --help'
status 125
$ status_of pbspin --topology core:2 mpirun
pbspin: --topology needs --dry-run
status 125
$ status_of pbspin --unset mpirun
pbspin: --unset has no use with a launch; see 'pbspin --help'
status 125

# A mistake in PBSPIN_OPTIONS stops no job
$ PBSPIN_OPTIONS='-q mpirun' status_of pbspin true
pbspin: ignoring PBSPIN_OPTIONS: 'mpirun' is no option
status 0
$ PBSPIN_OPTIONS=--env status_of pbspin true
pbspin: ignoring PBSPIN_OPTIONS: --env has to be typed
status 0

# A CPU list that leaves nothing
$ status_of pbspin --dry-run --topology "$BOX" --cpus 16-19
pbspin: --cpus leaves none of the CPUs 0-15
status 125
$ status_of pbspin --dry-run --topology "$BOX" --cpus 1-2 --exclude 0-3
pbspin: --exclude leaves none of the CPUs 1-2
status 125

# Topologies that can't be loaded
$ lstopo-no-graphics -i "$BOX" whole.xml
$ head -c 2000 whole.xml >cut.xml
$ for topology in none.xml cut.xml 'core:many' 'pack:999 core:999' /dev/zero; do
>     status_of pbspin --dry-run --topology "$topology"
> done
pbspin: --topology none.xml: No such file or directory
status 125
pbspin: --topology cut.xml: the file is cut short, or is not hwloc XML
status 125
pbspin: --topology 'core:many': neither a file nor a synthetic machine such as 'pack:2 core:8 pu:2'
status 125
pbspin: --topology 'pack:999 core:999': a synthetic machine has at most 32768 CPUs, numbered up to 65535
status 125
pbspin: --topology /dev/zero: a file must be under 64 MiB
status 125

# A topology file that has been through Windows
$ lstopo-no-graphics -i "$BOX" --of xml | sed 's/$/\r/' >box.xml
$ BOX=box.xml plan -n 2
any agent 0-7 8-15

# Node files that are no text, or past the limits
$ job_on here
$ printf 'n\0001\000' >nodes; status_of pbspin --dry-run
pbspin: ./nodes, line 1: a NUL byte; save the file as plain text, not UTF-16
status 125
$ head -c 5000 /dev/zero | tr '\0' n >nodes; status_of pbspin --dry-run
pbspin: ./nodes, line 1: longer than 4096 bytes
status 125
$ truncate -s 2G nodes; status_of pbspin --dry-run
pbspin: ./nodes: a host file may have 1024 MiB at most
status 125

# The launcher keeps its arguments, input, signals and status
$ pbspin printf '[%s]' -n '' 'a b' --dry-run; echo
[-n][][a b][--dry-run]
$ echo typed | pbspin cat
typed
$ status_of pbspin sh -c 'exit 3'
status 3
$ signals() { "$@" grep -E '^Sig(Blk|Ign)' /proc/self/status; }
$ (trap '' HUP; cmp <(signals) <(signals pbspin) && echo same signals)
same signals
$ touch plain; status_of pbspin ./plain; status_of pbspin no-such-launcher
pbspin: cannot run ./plain: Permission denied
status 126
pbspin: cannot run no-such-launcher: No such file or directory
status 127

# Only the variables of the plan change
$ fake_mpis; two_cores
$ export HWLOC_PLUGINS_PATH=/mine ODD=$'a\nb' HWLOC_SYNTHETIC='core:64 pu:1'
$ diff <(intel/mpiexec.hydra) <(pbspin intel/mpiexec.hydra -n 2 app) | sed -n 's/^[<>] \([A-Z][A-Z_]*\)=.*/\1/p'
I_MPI_PIN_DOMAIN
PBSPIN_UNDO
I_MPI_GTOOL
PBSPIN_AGENT
LD_PRELOAD
ASAN_OPTIONS

# PBSPIN=off is a plain exec, and PBSPIN_OPTIONS gives defaults
$ cmp <(PBSPIN=off env -u _) <(PBSPIN=off pbspin -t 2 env -u _) && echo untouched
untouched
$ PBSPIN=off pbspin --env | wc -c
0
$ export PBSPIN_OPTIONS=' --exclude 0-1  -c 1 '
$ plan -n 2
any agent 2-3 8-9
$ plan -n 2 -c 3
any agent 2-7 8-13

# A failed write is an error
$ pbspin --env >/dev/full; echo "status $?"
pbspin: cannot write to standard output: No space left on device
status 125

# A typed option that has no use is wrong usage, and an inherited one never stops a job
$ two_cores
$ status_of pbspin --task --no-agent true
pbspin: --no-agent has no use with --task; see 'pbspin --help'
status 125
$ PBSPIN_OPTIONS='--no-agent --json --topology none -c 1,1' pbspin --task where
- A
$ for options in '-c 99' '-t 99'; do PBSPIN_OPTIONS=$options pbspin --task where; done
pbspin: ignoring the inherited -c, with which this could never start
- A
pbspin: ignoring the inherited -t, with which this could never start
- A
$ pbspin -t 99 sh -c 'pbspin --task where'; (eval "$(pbspin --env -t 99)"; pbspin --task where; OMP_NUM_THREADS=98 pbspin --task where 2>&1 | cut -d, -f1)
pbspin: ignoring the inherited -t, with which this could never start
- A
pbspin: ignoring the inherited -t, with which this could never start
- A
pbspin: the task can never start
$ PBSPIN_OPTIONS="--cpus $A" pbspin --task --exclude "$A" where
pbspin: ignoring the inherited --cpus, as --exclude leaves none of them
- B
$ for options in --exclude --cpus; do PBSPIN_OPTIONS="$options $A" pbspin --task -t 2 where; done
pbspin: ignoring the inherited --exclude, with which this could never start
- AB threads=2
pbspin: ignoring the inherited --cpus, with which this could never start
- AB threads=2
$ PBSPIN_OPTIONS="--exclude $A" pbspin --cpus "$A" launch hydra 1 where 2>&1 | sed "s/CPUs $A,/CPUs A,/"
pbspin: HOST: --exclude leaves none of the CPUs A, so all of them are used
0 A
$ eval "$(pbspin --env --exclude "$A")"; taskset -c "$A" pbspin -q launch hydra 1 where
0 A

# An option for cores says so when the program gets none
$ pbspin --mem interleave true; pbspin --mem interleave sh -c true
pbspin: --mem applies only to launches that true starts, as it gets no cores of its own; --task gives it some

# Whatever a hook starts runs its program
$ pbspin-start --rank --from-later=1 -- echo ran
pbspin: not pinning: unknown option '--from-later=1'; see 'pbspin --help'
ran
