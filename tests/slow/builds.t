# From the tarball, installed under a home directory, with the source gone
$ needs mpirun.mpich; two_cores; export HOME=$PWD/home
$ make -s -C "$ROOT" dist BUILD="$PWD" && tar -xf pbspin-*.tar.gz && rm pbspin-*.tar.gz
$ make -s -j2 -C pbspin-*/ install PREFIX="$HOME/.local" >/dev/null && rm -r pbspin-*/
$ PATH=$HOME/.local/bin:/usr/bin:/bin
$ pbspin sh -c 'mpirun.mpich -n 2 "$ROOT/tests/bin/where"' | sort | xargs
$ pbspin --env | grep LD_PRELOAD=
0 A 1 B
export LD_PRELOAD='./home/.local/lib/pbspin/libpbspin-preload.so';

# clang, a packager's flags, DESTDIR, and uninstall
$ needs clang
$ build() { make -s -j2 -C "$ROOT" BUILD="$PWD/build" CC=clang CFLAGS='-O2 -Werror -fstack-protector-strong -D_FORTIFY_SOURCE=2' \
>     LDFLAGS=-Wl,-z,now DESTDIR="$PWD/stage" PREFIX=/opt/p "$@" >/dev/null; }
$ build install; two_cores
$ stage/opt/p/bin/pbspin launch hydra 2 where | sort | xargs
$ readelf -d stage/opt/p/bin/pbspin | grep -c BIND_NOW; find stage -type f | wc -l
$ build uninstall; find stage -name '*pbspin*' -o -type f | wc -l
0 A 1 B
1
12
0

# A static build
$ two_cores; make -s -j2 -C "$ROOT" BUILD="$PWD" STATIC=1 CFLAGS=-O0 >/dev/null 2>&1
$ readelf -d pbspin | grep -c NEEDED
$ ./pbspin launch hydra 2 where | sort | xargs
0
0 A 1 B

# Against hwloc 2.15
$ needs micromamba; two_cores; hwloc=${MPI_LAB:-$HOME/.cache/mpi-lab}/hwloc-2.15
$ [ -d "$hwloc" ] || micromamba create -q -y -p "$hwloc" -c conda-forge libhwloc=2.15 >/dev/null 2>&1
$ PKG_CONFIG_PATH=$hwloc/lib/pkgconfig make -s -j2 -C "$ROOT" BUILD="$PWD" CFLAGS='-O0 -Werror' all "$PWD/run-tests"
$ ldd pbspin | grep -c "hwloc-2.15/lib/libhwloc"
$ ./pbspin launch hydra 2 where | sort | xargs
$ ./run-tests | grep -o ' 0 failed'
1
0 A 1 B
 0 failed

# The module file, under Lmod
$ lmod=/usr/share/lmod/lmod/libexec/lmod; needs $lmod mpirun.mpich; two_cores; install_for_modules
$ eval "$($lmod bash load pbspin)"; command -v pbspin; mpirun -n 2 where | sort | xargs
./p/bin/pbspin
0 A 1 B

# The module file, under Environment Modules
$ modules=$(find "$BUILD/modules" /usr/lib /usr/share -maxdepth 4 -name modulecmd.tcl 2>/dev/null | head -n 1)
$ [ "$modules" ] || skip needs Environment Modules
$ needs mpirun.mpich; two_cores; install_for_modules
$ eval "$(tclsh "$modules" bash load pbspin)"; command -v pbspin; mpirun -n 2 where | sort | xargs
./p/bin/pbspin
0 A 1 B
