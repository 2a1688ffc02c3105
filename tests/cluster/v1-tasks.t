# A farm of 200 tasks of mixed widths, some of them killed, never has two on one core
$ cat >task <<'END'
> while read -r key list; do [ "$key" != Cpus_allowed_list: ] || break; done </proc/$$/status
> for range in ${list//,/ }; do for ((cpu = ${range%-*}; cpu <= ${range#*-}; cpu += 2)); do
>     exec {lock}>"$1/core$cpu"; flock -n $lock || echo "core $cpu is shared"; sockets+=$((cpu / 8))
> done; done
> ((${#sockets} == $2)) || echo "$list is not $2 cores"
> [[ $sockets != *01* ]] || echo "$list straddles"
> echo ran; (($3 % 7)) || kill -9 $$
> read -rt 0.1 <>"$1/idle"
> END
$ job 0-15:8 'mkdir /dev/shm/farm; mkfifo /dev/shm/farm/idle; widths=(1 2 1 4 3 1)
>     for i in {1..200}; do pbspin --task -c ${widths[i % 6]} bash task /dev/shm/farm ${widths[i % 6]} $i & done 2>/dev/null | sort | uniq -c | xargs'
200 ran

# Tasks take a GPU each, and wait for one
$ gpu-box 'pack:2 numa:1 core:4 pu:2' {0:01,1:81}:0302:10de:20b0 >/run/box.xml; export HWLOC_THISSYSTEM=1 HWLOC_XMLFILE=/run/box.xml
$ job 0-15:8 'for _ in 1 2 3 4; do pbspin --task --gpus sh -c "mkdir gpu\$CUDA_VISIBLE_DEVICES && sleep 1 &&
>     rmdir gpu\$CUDA_VISIBLE_DEVICES && echo \$(where) GPU \$CUDA_VISIBLE_DEVICES" & done | sort -u'
- node1 0-1 GPU 0
- node1 8-9 GPU 1

# pbsdsh
$ job '-u 0-3:2 8-11:2' 'pbspin -t 1 pbsdsh $WHERE' | sort
- node1 0-1 threads=1
- node1 2-3 threads=1
- node2 10-11 threads=1
- node2 8-9 threads=1

# A mask that is too small for the launch
$ each_mpi 4-11:2 'taskset -c 4 pbspin --strict $RUN -n 2 $WHERE 2>&1 | sed "s/, so.*//"'
0 node1 4-7
1 node1 8-11
pbspin: node1: the inherited affinity mask 4 is too small for the launch

# An ensemble of 100 members over three unequal hosts, some of them killed, never has two ranks on a core
$ cat >rank <<'END'
> while read -r key list; do [ "$key" != Cpus_allowed_list: ] || break; done </proc/$$/status
> for range in ${list//,/ }; do for ((cpu = ${range%-*}; cpu <= ${range#*-}; cpu += 2)); do
>     exec {lock}>"/dev/shm/core$cpu"; flock -n $lock || echo "core $cpu is shared"; cores=$((cores + 1))
> done; done
> ((cores == $1)) || echo "$list is not $1 cores"
> ((PMI_RANK)) || { echo "ran"; echo "$2" >"$3"; }
> read -rt 0.5 <> <(:) || true
> END
$ cat >ensemble <<'END'
> shapes=(1:1 2:1 3:1 1:2 5:1 2:2); mkfifo started; exec 3<>started
> for i in {0..99}; do
>     shape=${shapes[i % 6]}
>     pbspin --wait --all-hosts -c ${shape#*:} $RUN -n ${shape%:*} bash $PWD/rank ${shape#*:} $i $PWD/started </dev/null &
>     members[i]=$!
> done
> for _ in {0..99}; do read -ru 3 i; ((i % 9)) || kill -9 ${members[i]}; done; wait
> END
$ JOB_SECONDS=900 job '0-7:4 8-11:2 2-7:3' 'load_mpi mpich4; bash ensemble 2>&1' >out; grep -E '^core |is not|^pbspin: ' out; grep -c '^ran$' out | sed -E 's/^(9.|100)$/nearly all ran/'
nearly all ran

# Every launcher carries the members to the chosen hosts
$ each_mpi '0-3:2 8-13:3' 'RUN=${RUN%% --hostfile*}; rm -f done out
>     pbspin --wait --all-hosts $RUN -n 3 $WHERE --stay >>out </dev/null & await 3 out
>     pbspin --wait --all-hosts $RUN -n 2 $WHERE; touch done; wait; cat out'
0 node1 0-1
0 node2 8-9
1 node1 2-3
1 node2 10-11
2 node2 12-13
