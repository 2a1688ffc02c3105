# Ranks move next to their GPUs, and share them evenly
$ needs python3; BOX=box.xml
$ gpu-box 'pack:2 numa:2 core:4 pu:1' 0:02:0300:1a03:2000 1:41:0302:10de:20b0 2:81:0302:10de:20b0 >box.xml
$ gpus -n 2 -t 1; gpus -n 2; gpus -n 4 -c 2; gpus -n 3 -c 4; gpus -n 1 --cpus 12-15
4-7/41 8-11/81
0-7/41 8-15/81
4-5/41 6-7/41 8-9/81 10-11/81
0-3/41 4-7/41 8-11/81
12-15/81
$ ask '.route, .hosts[0].ranks[1].env' --gpus --mpi intel -n 2
agent
{"CUDA_VISIBLE_DEVICES":"1","CUDA_DEVICE_ORDER":"PCI_BUS_ID"}

# A straddler takes the GPU that the others leave
$ needs python3; BOX=box.xml
$ gpu-box 'pack:2 numa:1 core:6 pu:1' 0:06:0302:10de:06d2 1:11:0302:10de:06d2 1:14:0302:10de:06d2 >box.xml
$ gpus -n 3
0-3/06 4-5,10-11/14 6-9/11

# The host with fewer ranks gives each the same cores, and one GPU (field case 14)
$ needs python3; BOX=box.xml
$ gpu-box 'pack:2 numa:2 core:24 pu:1' {0:01,1:41,2:81,3:c1}:0302:10de:20b0 >box.xml
$ gpus -n 4 -c 24; gpus -n 3 -c 24
0-23/01 24-47/41 48-71/81 72-95/c1
0-23/01 24-47/41 48-71/81

# Only what the job was granted
$ needs python3; BOX=box.xml
$ gpu-box 'pack:2 numa:1 core:2 pu:1' 0:01:0302:10de:20b0:nvml0:GPU-aa11 1:81:0302:10de:20b0:nvml1:GPU-bb22 >box.xml
$ CUDA_VISIBLE_DEVICES=1 gpus -n 2; CUDA_VISIBLE_DEVICES=GPU-aa gpus -n 1 -c 1
0-1/81 2-3/81
0/01
$ CUDA_VISIBLE_DEVICES=1,-1,0 ask '.hosts[0].ranks[0].env.CUDA_VISIBLE_DEVICES' --gpus -n 2
GPU-bb22
$ CUDA_VISIBLE_DEVICES=MIG-1,MIG-2 ask '[.hosts[0].ranks[].env.CUDA_VISIBLE_DEVICES]' --gpus -n 2
["MIG-1","MIG-2"]
$ job_on here; export PBS_GPUFILE=$PWD/granted
$ printf 'far-gpu0\r\n%s-gpu1\r\n' "$(uname -n)" >granted; gpus -n 2
0-1/81 2-3/81
$ echo far-gpu0 >granted; gpus -n 1
pbspin: HOST: --gpus finds no GPU that the job holds here; ask the scheduler for some, and start the ranks through it, not ssh
0-3/
$ rm granted; CUDA_VISIBLE_DEVICES=GPU-cc33 gpus -q -n 1; CUDA_VISIBLE_DEVICES= gpus -q -n 1
0-3/
0-3/

# Each make has its variable and its order, and on-board graphics don't count
$ needs python3; BOX=box.xml
$ selected() { gpu-box 'pack:1 numa:1 core:2 pu:1' "$@" >box.xml; ask '[.hosts[0].ranks[] | .gpus[0], (.env | to_entries[0] | "\(.key)=\(.value)")] | join(" ")' --gpus -q; }
$ selected 0:01:0300:1002:515e 0:03:0380:1002:7408:rsmi1 0:c1:0380:1002:7408:rsmi0
0000:c1:00.0 ROCR_VISIBLE_DEVICES=0 0000:03:00.0 ROCR_VISIBLE_DEVICES=1
$ selected 0:00:0380:8086:4680 0:18:0380:8086:0bd5
0000:18:00.0 ZE_AFFINITY_MASK=0 0000:18:00.0 ZE_AFFINITY_MASK=0
$ selected 0:02:0b40:8086:37c8 0:83:0b40:8086:225c
0000:83:00.0 OFFLOAD_DEVICES=0 0000:83:00.0 OFFLOAD_DEVICES=0
$ selected 0:01:0300:102b:0522
 null=null  null=null
