# Ranks move next to their GPUs, and share them evenly
$ needs python3; BOX=box.xml
$ gpu-box 'pack:2 numa:2 core:4 pu:1' 0:02:0300:1a03:2000 1:41:0302:10de:20b0 2:81:0302:10de:20b0 >box.xml
$ gpus -n 2 -t 1; gpus -n 2; gpus -n 4 -c 2; gpus -n 3 -c 4; gpus -n 1 --cpus 12-15
4-7/41 8-11/81
0-7/41 8-15/81
4-5/41 6-7/41 8-9/81 10-11/81
0-1,4-5/41 2-3,6-7/41 8-11/81
12-15/81
$ ask '.route, .hosts[0].ranks[1].env' --gpus --mpi intel -n 2
agent
{"CUDA_VISIBLE_DEVICES":"1","CUDA_DEVICE_ORDER":"PCI_BUS_ID"}

# A straddler takes the GPU that the others leave
$ needs python3; BOX=box.xml
$ gpu-box 'pack:2 numa:1 core:6 pu:1' 0:06:0302:10de:06d2 1:11:0302:10de:06d2 1:14:0302:10de:06d2 >box.xml
$ gpus -n 3
0-3/06 4-5,10-11/14 6-9/11

# The host with fewer ranks gives each the same cores, and one GPU
$ needs python3; BOX=box.xml
$ gpu-box 'pack:2 numa:2 core:24 pu:1' {0:01,1:41,2:81,3:c1}:0302:10de:20b0 >box.xml
$ gpus -n 4 -c 24; gpus -n 3 -c 24
0-23/01 24-47/41 48-71/81 72-95/c1
pbspin: HOST: 1 GPU stays idle, as 3 ranks can't share 4 evenly; run a rank for each GPU
0-23/01 24-47/41 48-71/81

# Only what the job was granted
$ needs python3; BOX=box.xml
$ gpu-box 'pack:2 numa:1 core:2 pu:1' 0:01:0302:10de:20b0:nvml0:GPU-aa11 1:81:0302:10de:20b0:nvml1:GPU-bb22 >box.xml
$ CUDA_VISIBLE_DEVICES=1 gpus -n 2; CUDA_VISIBLE_DEVICES=GPU-aa gpus -n 1 -c 1
0,2/81 1,3/81
0/01
$ CUDA_VISIBLE_DEVICES=1,-1,0 ask '.hosts[0].ranks[0].env.CUDA_VISIBLE_DEVICES' --gpus -n 2
1
$ CUDA_VISIBLE_DEVICES=MIG-1,MIG-2 ask '[.hosts[0].ranks[].env.CUDA_VISIBLE_DEVICES]' --gpus -n 2
["MIG-1","MIG-2"]
$ job_on here; export PBS_GPUFILE=$PWD/granted
$ printf 'far-gpu0\r\n%s-gpu1\r\n' "$(uname -n)" >granted; gpus -n 2
0,2/81 1,3/81
$ echo far-gpu0 >granted; gpus -n 1
pbspin: HOST: --gpus finds no GPU that the job holds here; ask the scheduler for some, and start the ranks through it, not ssh
0-3/
$ rm granted; CUDA_VISIBLE_DEVICES=GPU-cc33 gpus -q -n 1; CUDA_VISIBLE_DEVICES= gpus -n 1
0-3/
pbspin: HOST: --gpus finds no GPU that the job holds here; ask the scheduler for some, and see that 'CUDA_VISIBLE_DEVICES=' doesn't hide them
0-3/

# Each make has its variable and its order, and on-board graphics don't count
$ needs python3; BOX=box.xml
$ selected() { gpu-box 'pack:1 numa:1 core:2 pu:1' "$@" >box.xml; ask '[.hosts[0].ranks[] | .gpus[0], (.env | to_entries[0] | "\(.key)=\(.value)")] | join(" ")' --gpus -q; }
$ selected 0:01:0300:1002:515e 0:03:0380:1002:7408:rsmi1 0:c1:0380:1002:7408:rsmi0
0000:c1:00.0 ROCR_VISIBLE_DEVICES=0 0000:03:00.0 ROCR_VISIBLE_DEVICES=1
$ selected 0:00:0380:8086:4680 0:18:0380:8086:0bd5
0000:18:00.0 ZE_AFFINITY_MASK=0 0000:18:00.0 ZE_AFFINITY_MASK=1
$ selected 0:02:0b40:8086:37c8 0:83:0b40:8086:225c
0000:83:00.0 OFFLOAD_DEVICES=0 0000:83:00.0 OFFLOAD_DEVICES=0
$ selected 0:01:0300:102b:0522
 null=null  null=null

# Partitions are devices, and HIP's list counts among what ROCR's leaves
$ needs python3; BOX=box.xml; rocr() { ask '[.hosts[0].ranks[].env.ROCR_VISIBLE_DEVICES] | join(" ")' --gpus "$@"; }
$ gpu-box 'pack:2 numa:1 core:6 pu:1' 0:02:1200:1002:74a0:rsmi0,rsmi1,rsmi2 1:82:1200:1002:74a0:rsmi3,rsmi4,rsmi5 >box.xml
$ rocr -n 6; rocr -n 2
0 1 2 3 4 5
0,1,2 3,4,5
$ ROCR_VISIBLE_DEVICES=1,2,4,5 HIP_VISIBLE_DEVICES=0,3 rocr -n 2
1 5

# Six two-tile cards give twelve ranks a tile each, on their own socket
$ needs python3; BOX=box.xml; tiles() { ask '[.hosts[0].ranks[] | "\(.mems):\(.env.ZE_AFFINITY_MASK)"] | join(" ")' --gpus "$@"; }
$ gpu-box 'pack:2 numa:1 core:12 pu:1' {0:18,0:42,0:6c,1:98,1:c2,1:ec}:0380:8086:0bd6 >box.xml
$ tiles -n 12; tiles -n 6
0:0 0:1 0:2 0:3 0:4 0:5 1:6 1:7 1:8 1:9 1:10 1:11
0:0,1 0:2,3 0:4,5 1:6,7 1:8,9 1:10,11
$ ZE_FLAT_DEVICE_HIERARCHY=FLAT ZE_AFFINITY_MASK=5,6 ask '[.hosts[0].ranks[] | [.mems, .env]]' --gpus -n 2
[["0",{"ZE_AFFINITY_MASK":"5"}],["1",{"ZE_AFFINITY_MASK":"6"}]]
$ ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE ZE_AFFINITY_MASK=0,3.1 tiles -n 3
0:0.0 0-1:0.1 1:3.1

# GPUs don't spoil the CPU plan, and none is idle in silence
$ needs python3; BOX=box.xml
$ gpu-box 'pack:2 numa:4 core:4 pu:1' {1:11,3:31,5:51,7:71}:0302:10de:20b0 >box.xml
$ gpus -n 2; gpus -n 2 -c 6; gpus -n 3 -c 4
0-15/11 16-31/51
0-1,4-7/11 16-17,20-23/51
pbspin: HOST: 1 GPU stays idle, as 3 ranks can't share 4 evenly; run a rank for each GPU
4-7/11 12-15/31 20-23/51
$ gpu-box 'pack:2 numa:1 core:8 pu:1' {0:11,0:31}:0302:10de:20b0 >box.xml; gpus -n 2 -t 2
0-3/11 4-7/31

# Each rank gets the nearest adapter of one fabric, within the user's list
$ needs python3; BOX=box.xml; nics() { ask '[.hosts[0].ranks[].nics | join("+")] | join(" ")' --nics "$@"; }
$ gpu-box 'pack:2 numa:1 core:4 pu:1' 0:01:0200:15b3:101f:mlx5_0 0:{11:0207:15b3:1021:mlx5_1,12:0207:15b3:1021:mlx5_2} \
>     1:81:0207:15b3:1021:mlx5_3 1:82:0302:10de:20b0 >box.xml
$ nics -n 4; nics -n 2 --gpus
mlx5_1 mlx5_2 mlx5_3 mlx5_3
mlx5_3 mlx5_3
$ ask '.hosts[0].ranks[1].env' --nics -n 2
{"UCX_NET_DEVICES":"mlx5_3:1","NCCL_IB_HCA":"=mlx5_3:1","FI_VERBS_DEVICE_NAME":"mlx5_3"}
$ NCCL_IB_HCA=^mlx5_1 nics -n 4; UCX_NET_DEVICES=mlx5_2:1 ask '[.hosts[0].ranks[].env]' --nics -n 2
mlx5_2 mlx5_2 mlx5_3 mlx5_3
[{},{}]
$ gpu-box 'pack:1 numa:2 l3:2 core:2 pu:1' 1.1:01:0207:15b3:1021:mlx5_0 0.1:81:0207:15b3:1021:mlx5_1 >box.xml; nics -n 4
mlx5_1 mlx5_1 mlx5_0 mlx5_0
$ gpu-box 'pack:2 numa:1 core:4 pu:1' 0:01:0200:17db:0501:hsn1 1:81:0200:17db:0501:hsn0 >box.xml
$ ask '.hosts[0].ranks[0].env' --nics -n 4; CRAY_MPICH_VERSION=8 ask '.hosts[0].ranks[0].env' --nics -n 4
{"FI_CXI_DEVICE_NAME":"cxi1"}
{"MPICH_OFI_NIC_POLICY":"USER","MPICH_OFI_NIC_MAPPING":"0:2,3;1:0,1"}
