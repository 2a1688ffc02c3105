# --env prints fixed sets only when given the MPI and the count
$ two_cores
$ for options in '' '-n 2' '--mpi intel' '--mpi intel -n 2' '--mpi openmpi -n 2'; do
>     pbspin --env $options | grep -cE '^export (I_MPI_PIN_DOMAIN|HYDRA_BINDING|OMPI_MCA_rmaps_rank)'
> done
0
0
0
1
0

# Sourcing twice is like sourcing once, and --unset undoes it
$ export I_MPI_PIN_DOMAIN='a b' LD_PRELOAD=libm.so.6 OMPI_MCA_orte_fork_agent='nice -n 1' OMP_NUM_THREADS=3
$ export ASAN_OPTIONS=verify_asan_link_order=0
$ snapshot() { env -u _ | sort >"$1"; }
$ snapshot before
$ eval "$(pbspin --env -q -t 2)"; snapshot once
$ eval "$(pbspin --env -q -t 2)"; snapshot twice
$ eval "$(pbspin --env --unset)"; snapshot after
$ cmp -s before once || echo changed; cmp once twice && cmp before after && echo restored
changed
restored

# --unset keeps what the script has changed since
$ eval "$(pbspin --env -t 2)"
$ export LD_PRELOAD="libm.so.6 $LD_PRELOAD:libc.so.6" OMP_NUM_THREADS=5
$ eval "$(pbspin --env --unset)"
$ echo "$LD_PRELOAD $OMP_NUM_THREADS"
libm.so.6 libc.so.6 5

# A prefix after sourcing keeps the options, and binds once
$ needs mpirun.mpich; two_cores
$ eval "$(pbspin --env -t 1 --exclude "$A")"
$ pbspin mpirun.mpich -n 1 where
0 B threads=1
$ pbspin launch hydra 1 where
0 B threads=1
$ PBSPIN=off pbspin launch hydra 1 where
0 AB threads=1

# Any value survives eval in sh, and is valid JSON
$ needs dash
$ export WANTED=$'1\'"$(touch x)`touch x`\n!a \\ \xff*'; export OMPI_MCA_orte_fork_agent=$WANTED
$ for shell in dash bash; do
>     $shell -c 'eval "$(pbspin --env)"; [ "${OMPI_MCA_orte_fork_agent#* -- }" = "$WANTED" ] && echo same'
> done
same
same
$ pbspin --dry-run --json $'\xff\n"' | jq -ac '[(.env.OMPI_MCA_orte_fork_agent | split(" -- ")[1]), .command]'
["1'\"$(touch x)`touch x`\n!a \\ \ufffd*",["\ufffd\n\""]]
$ [ -e x ] || echo nothing ran
nothing ran

# Any value survives eval and source in csh
$ needs tcsh
$ export OMPI_MCA_orte_fork_agent=$'1\'"$(touch x)`touch x`\n!a  \\ \\!\t{a,b}~*'
$ pbspin --env=csh >code
$ echo 'eval "`pbspin --env=csh`"' >evaluated; echo 'source code' >sourced
$ for way in evaluated sourced; do
>     echo 'printenv OMPI_MCA_orte_fork_agent' >>$way
>     [[ $(tcsh -f $way) == *" -- $OMPI_MCA_orte_fork_agent" ]] && echo same
> done
same
same
$ [ -e x ] || echo nothing ran
nothing ran

# --env prints all or nothing
$ two_cores
$ pbspin --env --strict --mpi mpich -n 3 2>/dev/null; echo "status $?"
status 125

# The files to source
$ needs tcsh; two_cores
$ sh -c '. "$ROOT/wrappers/pbspin.sh"; launch hydra 2 where' | sort
0 A
1 B
$ printf 'source $ROOT/wrappers/pbspin.csh\nlaunch hydra 2 where\n' | tcsh -f | sort
0 A
1 B
$ PBSPIN_OPTIONS='--strict -t 1' OMP_NUM_THREADS=x PBS_JOBID=7 sh -c '. "$ROOT/wrappers/pbspin.sh"; echo "status $?"' 2>&1 | tail -n 1
status 1

# The stand-in, at the front of PATH and in place of a bundled launcher
$ needs mpirun.mpich; two_cores
$ mkdir real bundle; ln -s "$(command -v mpirun.mpich)" real/mpiexec; ln -s "$PWD/real/mpiexec" bundle/mpirun.real
$ ln -s "$ROOT/wrappers/bin/mpirun" bundle; for place in real bundle; do ln -s /usr/bin/hydra_pmi_proxy $place; done
$ bundle/mpirun -n 2 where | sort
0 A
1 B
$ PATH=$ROOT/wrappers/bin:$PWD/real:$PATH
$ mpiexec -n 2 where | sort
0 A
1 B
$ pbspin --exclude "$A" sh -c 'mpiexec -n 1 where'
0 B
$ plan mpiexec -n 2 app
mpich variables 0-7 8-15

# The stand-in cannot loop
$ mkdir copy site tools; cp "$ROOT/wrappers/bin/mpirun" copy; ln -s "$(command -v readlink)" "$BUILD/pbspin" tools
$ printf '#!/bin/sh\necho site; exec mpirun "$@"\n' >site/mpirun; chmod +x site/mpirun
$ status_of env PATH="$PWD/copy:$PWD/site:$ROOT/wrappers/bin:$PWD/tools" mpirun -n 2 app
site
pbspin: no real mpirun in PATH, nor ./copy/mpirun.real, for the stand-in to run
status 127

# The example job scripts
$ needs mpirun.mpich; two_cores; whole_job_on here here; export PBS_O_WORKDIR=$PWD
$ printf '#!/bin/sh\nmpirun.mpich -n 2 where\n' >vendor-script; chmod +x vendor-script
$ ln -s "$ROOT/tests/bin/where" app; ln -s "$(command -v mpirun.mpich)" mpirun; ln -s /usr/bin/hydra_pmi_proxy .; PATH=$PWD:$PATH
$ "$ROOT/wrappers/examples/torque.sh" | sort
0 A
1 B
$ "$ROOT/wrappers/examples/pbs.sh" | sort
0 A
1 B

# Completion in bash
$ . "$ROOT/wrappers/completion.bash"
$ offer() { COMP_WORDS=(pbspin "$@") COMP_CWORD=$# COMPREPLY=(); _pbspin pbspin; echo "[${COMPREPLY[*]}]"; }
$ offer --ver; offer -n 2 --mpi in; offer --env = c; offer --mem =; offer -n ''; offer mpirun --ver
[--verbose --verify --version]
[intel intel4]
[csh]
[bind interleave]
[]
[]
