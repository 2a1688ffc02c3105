# The README's job script runs
$ needs mpirun; two_cores
$ ln -s "$ROOT/tests/bin/where" app; printf '#!/bin/sh\nmpirun -n 2 ./app\n' >vendor-script; chmod +x vendor-script
$ sed -n '/^In a job script/,/^```$/ { /^[Ii]n\|^```/!p }' "$ROOT/README.md" >script
$ sh -e script >output; echo "status $?"
status 0
$ grep -E '^[01] [AB]' output | sort | xargs; grep -c 'all is well' output
0 A 0 A 0 AB threads=2 1 B 1 B
1

# The README's farm runs every input
$ two_cores; touch {1..5}.dat; printf '#!/bin/sh\necho "$1 $OMP_NUM_THREADS"\n' >solve; chmod +x solve
$ eval "$(grep '^for input' "$ROOT/README.md")" | sort | xargs
1.dat 2 2.dat 2 3.dat 2 4.dat 2 5.dat 2

# The demo runs the launches of the README's first screen, and those through pbspin are pinned
$ needs make mpicc; two_cores; cp "$BUILD"/{pbspin,pbspin-start,libpbspin-preload.so} .
$ make -s -C "$ROOT" -o all demo BUILD="$PWD" >printed
$ grep '^\$' "$ROOT/README.md" | head -n 4 | diff - <(grep '^\$' printed)
$ sed -n '4p; 10,11p' printed | sed -E "s/: $A[-,]$B\$/: AB/; s/s: $A\$/s: A/; s/s: $B\$/s: B/" | sort
threads: 1   CPUs: A
threads: 1   CPUs: B
threads: 2   CPUs: AB

# Every option of --help has an entry in the manual
$ for option in $(pbspin --help | grep -oE -- '--[a-z-]+' | sort -u); do
>     tr -d '\\' <"$ROOT/man/pbspin.1" | grep -qE -- "^\.It .* ${option#-}( |\$)" && echo listed || echo "$option"
> done | sort -u
listed

# The README's ensemble runs every member
$ needs mpirun; two_cores; for n in 1 2 3; do mkdir run$n; ln -s "$ROOT/tests/bin/where" run$n/model; done
$ eval "$(grep '^for member' "$ROOT/README.md")" | sort | xargs
0 A 0 A 0 A 1 B 1 B 1 B
