# The README's dry run prints what it shows
$ sed -n '/^```console/,/^```$/ { /^```/!p }' "$ROOT/README.md" >shown
$ { head -n 1 shown; eval "$(sed -n 's/^\$ //p' shown)"; } | diff shown - && wc -l <shown
17

# The README's job script runs
$ needs mpirun; two_cores
$ ln -s "$ROOT/tests/bin/where" app; printf '#!/bin/sh\nmpirun -n 2 ./app\n' >vendor-script; chmod +x vendor-script
$ sed -n '/^In a job script/,/^```$/ { /^[Ii]n\|^```/!p }' "$ROOT/README.md" >script
$ sh -e script >output; echo "status $?"
status 0
$ grep -E '^[01] [AB]' output | sort | xargs; grep -c 'all is well' output
0 A 0 A 0 AB threads=2 1 B 1 B
1

# The README's demo runs
$ needs make mpicc; two_cores; cp "$BUILD"/{pbspin,libpbspin-preload.so} .
$ make -s -C "$ROOT" -o all demo BUILD="$PWD" | tail -n 2 | sort | sed "s/ $A\$/ A/; s/ $B\$/ B/"
0 HOST A
1 HOST B

# Every option of --help has an entry in the manual, but for one that --env covers
$ for option in $(pbspin --help | grep -oE -- '--[a-z-]+' | sort -u); do
>     tr -d '\\' <"$ROOT/man/pbspin.1" | grep -qE -- "^\.It .* ${option#-}( |\$)" || echo "$option"
> done
--unset
