# From the tarball, installed under a home directory, with the source gone
$ needs mpirun.mpich; two_cores; export HOME=$PWD/home
$ make -s -C "$ROOT" dist BUILD="$PWD" && tar -xf pbspin-*.tar.gz && rm pbspin-*.tar.gz
$ make -s -j2 -C pbspin-*/ install PREFIX="$HOME/.local" >/dev/null && rm -r pbspin-*/
$ PATH=$HOME/.local/bin:/usr/bin:/bin
$ pbspin sh -c 'mpirun.mpich -n 2 "$ROOT/tests/bin/where"' | sort | xargs
0 A 1 B
$ pbspin --env | grep LD_PRELOAD=
export LD_PRELOAD='./home/.local/lib/pbspin/libpbspin-preload.so';

# clang, a packager's flags, DESTDIR, and uninstall
$ needs clang-22
$ build() { make -s -j2 -C "$ROOT" BUILD="$PWD/build" CC=clang-22 CFLAGS='-O2 -Werror -fstack-protector-strong -D_FORTIFY_SOURCE=2' \
>     LDFLAGS=-Wl,-z,now DESTDIR="$PWD/stage" PREFIX=/opt/p "$@" >/dev/null; }
$ build install; two_cores
$ stage/opt/p/bin/pbspin launch hydra 2 where | sort | xargs
0 A 1 B
$ readelf -d stage/opt/p/bin/pbspin | grep -c BIND_NOW; find stage -type f | wc -l
1
18
$ build uninstall; find stage -name '*pbspin*' -o -type f | wc -l
0

# A static build
$ two_cores; make -s -j2 -C "$ROOT" BUILD="$PWD" STATIC=1 CFLAGS=-O0 >/dev/null 2>&1
$ readelf -d pbspin | grep -c NEEDED
0
$ ./pbspin launch hydra 2 where | sort | xargs
0 A 1 B

# Against hwloc 2.15
$ needs micromamba; two_cores; hwloc=${MPI_LAB:-$HOME/.cache/mpi-lab}/hwloc-2.15
$ [ -d "$hwloc" ] || micromamba create -q -y -p "$hwloc" -c conda-forge libhwloc=2.15 >/dev/null 2>&1
$ PKG_CONFIG_PATH=$hwloc/lib/pkgconfig make -s -j2 -C "$ROOT" BUILD="$PWD" CFLAGS='-O0 -Werror' all "$PWD/run-tests"
$ ldd pbspin | grep -c "hwloc-2.15/lib/libhwloc"
1
$ ./pbspin launch hydra 2 where | sort | xargs
0 A 1 B
$ ./run-tests | grep -o ' 0 failed'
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

# As on RHEL 8 and 9: glibc 2.28, hwloc 2.0 and no libcgroup
$ needs micromamba mpirun.mpich; two_cores; old=${MPI_LAB:-$HOME/.cache/mpi-lab}/rhel8; sysroot=$old/x86_64-conda-linux-gnu/sysroot
$ [ -d "$old" ] || micromamba create -q -y -p "$old" -c conda-forge sysroot_linux-64=2.28 libgomp libhwloc=2.0.3 >/dev/null 2>&1
$ old_cc="cc --sysroot=$sysroot -B$sysroot/usr/lib64 -L$sysroot/lib64 -L$sysroot/usr/lib64"
$ old_loader="-Wl,--dynamic-linker=$sysroot/lib64/ld-2.28.so,--disable-new-dtags,-rpath,$sysroot/lib64:$old/lib"
$ PKG_CONFIG_LIBDIR=$old/lib/pkgconfig:/usr/lib/x86_64-linux-gnu/pkgconfig make -s -j2 -C "$ROOT" BUILD="$PWD" LIBCGROUP= \
>     CC="$old_cc" CFLAGS='-O0 -Werror' LDFLAGS="-Wl,-rpath-link,$sysroot/lib64:$old/lib,--defsym,_dl_find_object=0"
$ readelf -d pbspin | grep -c libcgroup; ./pbspin launch hydra 2 where | sort | xargs
0
0 A 1 B
$ $old_cc -fopenmp -D_GNU_SOURCE -include sched.h -include stdio.h -xc - -o app -L"$old/lib" "$old_loader" -Wl,--no-as-needed -lpthread <<<'
>     int main(void) { int cpus[2]; _Pragma("omp parallel for") for (int i = 0; i < 2; i++) cpus[i] = sched_getcpu();
>         puts(cpus[0] == cpus[1] ? "one CPU" : "two CPUs"); }'
$ OMP_PROC_BIND=true OMP_NUM_THREADS=2 ./pbspin -q mpirun.mpich -bind-to none -n 1 ./app
two CPUs

# For aarch64 and ppc64le, by Clang with the libraries of the cross GCCs, run in an emulator
$ needs clang-22 aarch64-linux-gnu-gcc powerpc64le-linux-gnu-gcc qemu-aarch64 qemu-ppc64le apt-get
$ cross() {
>     local apt="apt-get -qq -oAPT::Architecture=$1 -oAPT::Architectures=$1 -oDir::State::Lists=$PWD/$1 -oDir::Cache=$PWD/$1 -oAPT::Sandbox::User=$(id -un)"
>     mkdir -p "$1/partial"; $apt update; (cd "$1"; $apt download libhwloc-dev libhwloc15 libudev1; for deb in *.deb; do dpkg -x "$deb" .; done)
>     local libraries=$PWD/$1/usr/lib/$2-linux-gnu
>     PKG_CONFIG_SYSROOT_DIR=$PWD/$1 PKG_CONFIG_LIBDIR=$libraries/pkgconfig make -s -j2 -C "$ROOT" BUILD="$PWD/$1/build" CC="clang-22 --target=$2-linux-gnu" \
>         CFLAGS="-O0 -Werror -isystem $PWD/$1/usr/include/$2-linux-gnu" LDFLAGS="-Wl,-rpath-link,$libraries"
>     local run=("qemu-$3" -L "/usr/$2-linux-gnu" -E "LD_LIBRARY_PATH=$libraries")
>     "${run[@]}" "$1/build/pbspin" --dry-run --json --topology "$BOX" -n 2 | jq -c '[.hosts[0].ranks[].cpus]'
>     "${run[@]}" -E "LD_PRELOAD=$PWD/$1/build/libpbspin-preload.so" -E PMI_RANK=0 -E 'PBSPIN_AGENT=/bin/echo caught --' "$1/build/pbspin" -V 2>/dev/null | cut -d' ' -f1
> }
$ cross arm64 aarch64 aarch64
["0-7","8-15"]
caught
$ cross ppc64el powerpc64le ppc64le
["0-7","8-15"]
caught
