# Launches side by side, on two hosts
$ each_mpi '0-7:2 8-15:2' 'rm -f done first; unset OMP_NUM_THREADS
>     pbspin -c 1 $RUN -n 4 $WHERE --stay >first & await 4 first
>     pbspin $RUN -n 4 $WHERE | sed "s/^/second /"; touch done; wait; cat first'
0 node1 0-1
1 node1 2-3
2 node2 8-9
3 node2 10-11
second 0 node1 4-5
second 1 node1 6-7
second 2 node2 12-13
second 3 node2 14-15

# A full record directory
$ job 4-7:2 'mkdir -p full; mount -t tmpfs -o size=4k tmpfs full; head -c 4096 /dev/zero >full/ballast
>     PBSPIN_RECORD_DIR=$PWD/full pbspin launch hydra 2 where 2>&1 | sed "s/;.*//" | sort'
0 node1 4-5
1 node1 6-7
pbspin: node1: launches side by side may collide, as the record can't be written

# A record that another user planted
$ job 4-7:2 'mount -t tmpfs tmpfs /dev/shm; install -d -m 700 -o nobody /dev/shm/pbspin3-0
>     pbspin launch hydra 2 where 2>&1 | sed "s/;.*//" | sort; ls -A /dev/shm/pbspin3-0 | wc -l'
0 node1 4-5
1 node1 6-7
pbspin: node1: launches side by side may collide, as /dev/shm/pbspin3-0 is not this user's private directory
0

# Unequal ranks, by colon segment and by -c
$ each_mpi 0-7:2 '[[ $RUN == *--hostfile* ]] && set="-x" || set="-env"
>     pbspin $RUN -n 1 $set OMP_NUM_THREADS=3 $PROBE : -n 1 $set OMP_NUM_THREADS=1 $PROBE'
0 node1 0-5 threads=3
1 node1 6-7 threads=1
$ only mpich4; each_mpi '0-7:2 8-15:2' 'pbspin -c 1,3 $RUN -n 4 $WHERE'
0 node1 0-1
1 node1 2-7
2 node2 8-9
3 node2 10-15

# Memory policy, read back from the ranks, stays inside cpuset.mems
$ echo 'echo $($WHERE) $(cut -d" " -f2 /proc/self/numa_maps | sort -u)' | sed "s|\$WHERE|$WHERE|" >policy
$ each_mpi '4-11:2 0-3:1' 'pbspin --mem bind $RUN -n 3 sh policy'
0 node1 4-7 bind:0
1 node1 8-11 bind:1
2 node2 0-3 bind:0
$ job 0-3:1:1 'pbspin --mem bind launch hydra 1 sh policy'
0 node1 0-3 bind:1
$ job 4-11:1 'pbspin --mem interleave launch hydra 1 sh policy; pbspin launch hydra 1 sh policy'
0 node1 4-11 interleave:0-1
0 node1 4-11 default

# Each host hands out its own GPUs, and never the first host's
$ gpu-box 'pack:2 numa:1 core:4 pu:2' {0:01,0:02,1:81,1:82}:0302:10de:20b0 >box.xml
$ mv box.xml /run/box.xml; export HWLOC_THISSYSTEM=1 HWLOC_XMLFILE=/run/box.xml
$ echo "echo \$($WHERE) GPU \$CUDA_VISIBLE_DEVICES" >gpu; printf 'node1-gpu2\nnode2-gpu0\nnode2-gpu3\n' >granted
$ MPIS=mpich4
$ each_mpi '4-11:1 4-11:2' 'PBS_GPUFILE=$PWD/granted CUDA_VISIBLE_DEVICES=2 pbspin -c 1 --gpus $RUN -genv PBS_GPUFILE none -n 3 sh gpu'
0 node1 8-9 GPU 2
1 node2 4-5 GPU 0
2 node2 8-9 GPU 3
$ each_mpi '4-11:1 4-11:1' 'echo "export CUDA_VISIBLE_DEVICES=3" >>${PBS_NODEFILE%/*}/job.env
>     CUDA_VISIBLE_DEVICES=0 pbspin -c 1 --gpus $RUN -n 2 sh gpu'
0 node1 4-5 GPU 0
1 node2 8-9 GPU 3
$ each_mpi '4-11:1 4-11:1' 'CUDA_VISIBLE_DEVICES=2 pbspin -c 1 --gpus $RUN -n 2 $WHERE 2>&1 | sed "s/;.*//"'
0 node1 8-9
1 node2 4-5
pbspin: node2: --gpus finds no GPU that the job holds here
$ job 0-15:2 'pbspin -c 1 --gpus launch hydra 1 sh -c "sh gpu; where --stay >/dev/null" >first & await 1 first
>     pbspin -c 1 --gpus launch hydra 3 sh gpu | sort | cat first -; touch done; wait'
0 node1 0-1 GPU 0,1,2,3
0 node1 2-3 GPU 1
1 node1 8-9 GPU 2
2 node1 10-11 GPU 3

# The NVIDIA driver's files give UUIDs, and tell which devices the job may open
$ gpu-box 'pack:2 numa:1 core:4 pu:2' {0:01,1:81}:0302:10de:20b0 >box.xml
$ for gpu in 01:1 81:0; do
>     mkdir -p "driver/nvidia/gpus/0000:${gpu%:*}:00.0"
>     printf 'GPU UUID: \t GPU-%s\nDevice Minor: \t %s\n' ${gpu/:/ } >"driver/nvidia/gpus/0000:${gpu%:*}:00.0/information"
> done
$ job 4-11:1 'mount --bind driver /proc/driver; touch /dev/nvidiactl /dev/nvidia0
>     HWLOC_THISSYSTEM=1 HWLOC_XMLFILE=box.xml pbspin --gpus launch hydra 1 printenv CUDA_VISIBLE_DEVICES; rm /dev/nvidia*'
GPU-81

# The drivers' files tell AMD's partitions, and which adapters are up
$ gpu-box 'pack:2 numa:1 core:4 pu:2' {0:02,1:82}:1200:1002:74a0 {0:11:0207:15b3:1021:mlx5_0,0:12:0207:15b3:1021:mlx5_1,1:91:0207:15b3:1021:mlx5_2} >/run/box.xml
$ for node in 2:512 3:513 4:33280 5:33281; do
>     mkdir -p class/kfd/kfd/topology/nodes/${node%:*}
>     printf 'simd_count 4\nlocation_id %d\ndomain 0\ndrm_render_minor %d\n' ${node#*:} $((126 + ${node%:*})) >class/kfd/kfd/topology/nodes/${node%:*}/properties
> done
$ for nic in '0/1: DOWN' '1/4: ACTIVE' '2/4: ACTIVE'; do mkdir -p class/infiniband/mlx5_${nic%/*}/ports/1; echo "${nic#*/}" >class/infiniband/mlx5_${nic%/*}/ports/1/state; done
$ export HWLOC_THISSYSTEM=1 HWLOC_XMLFILE=/run/box.xml; MPIS=mpich4
$ each_mpi 0-15:4 'mount --bind class /sys/class; ulimit -l unlimited; pbspin --gpus --nics $RUN -n 4 sh -c "echo \$(where) \$ROCR_VISIBLE_DEVICES \$UCX_NET_DEVICES"
>     pbspin --check --nics $RUN -n 2 true | grep cpuset'
  cpuset 0-15; 2 ranks on 0-7 with mlx5_1 | 8-15 with mlx5_2
0 node1 0-3 0 mlx5_1:1
1 node1 4-7 1 mlx5_1:1
2 node1 8-11 2 mlx5_2:1
3 node1 12-15 3 mlx5_2:1
