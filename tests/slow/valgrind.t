# No mode leaves a report from valgrind
$ needs valgrind mpirun.mpich; two_cores; whole_job_on here here; fake_mpis
$ gpu-box "$BOX" 0:01:0302:10de:20b0 1:81:0302:10de:20b0 >box.xml
$ grind() { valgrind -q --error-exitcode=99 --leak-check=full --log-fd=3 pbspin -q "$@" 3>&1 >/dev/null 2>&1; echo -n "$? "; }
$ grind ompi4/mpirun -n 2 app; grind ./dump; grind --env=csh; grind --env --unset; grind -n 0 app
0 0 0 0 125 
$ grind --dry-run --topology box.xml --gpus -c 1,5,2; grind --dry-run --json intel/mpirun -n 7 app
0 0 
$ MPI_LOCALRANKID=0 MPI_LOCALNRANKS=2 grind --rank --mem bind true
0 
$ grind --task true; grind --dry-run --topology box.xml --nics; grind --env --site
0 0 0 
$ grind --check mpirun.mpich -n 2 true; grind --probe ls
0 0 
$ unset PBS_JOBID; launch hydra 1 where --stay >rank & await 1 rank; grind --verify; touch done; wait
0 
