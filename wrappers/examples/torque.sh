#!/bin/sh
#PBS -l nodes=2:ppn=4
# A vendor's script that hides its launcher. Every launch after the eval is pinned.
cd "$PBS_O_WORKDIR" || exit
eval "$(pbspin --env)"
./vendor-script
