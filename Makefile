VERSION = 0.3.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
CLANG_VERSION = 22

# libcgroup is used wherever it is installed. LIBCGROUP= builds without it all the same.
LIBCGROUP ?= $(shell $(PKG_CONFIG) --exists libcgroup && echo libcgroup)
LIBRARIES = hwloc $(LIBCGROUP)
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
LANGUAGE_FLAGS = -std=c23 -D_GNU_SOURCE -Iinclude $(WARNINGS)
BASE_FLAGS = $(LANGUAGE_FLAGS) -DVERSION='"$(VERSION)"' $(if $(LIBCGROUP),-DHAVE_LIBCGROUP) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
TEST_FLAGS = -DBUILD_DIRECTORY='"$(BUILD)"' $(shell $(PKG_CONFIG) --cflags check)

PRELOAD_SOURCES = src/hook/preload.c src/hook/first_mask.c
SOURCES = $(filter-out src/main.c $(PRELOAD_SOURCES) src/hook/starter.c src/host/no_udev.c \
	$(if $(LIBCGROUP),src/host/no_libcgroup.c),$(wildcard src/*.c src/*/*.c))
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)
TEST_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,tests/main.c tests/transcript.c $(wildcard tests/test_*.c))

# DT_RPATH, unlike DT_RUNPATH, beats a vendor's LD_LIBRARY_PATH with another libhwloc in it.
LIBRARY_DIRECTORIES = $(sort $(realpath $(foreach name,$(LIBRARIES),$(shell $(PKG_CONFIG) --variable=libdir $(name)))))
SHARED_LINK = -Wl,--disable-new-dtags $(LIBRARY_DIRECTORIES:%=-Wl,-rpath,%) $(shell $(PKG_CONFIG) --libs $(LIBRARIES))
STATIC_LINK = -static -pthread $(filter-out -ludev,$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)))

# A step prints one short line. V=1 shows the whole commands, and make -s nothing.
SILENT = $(findstring s,$(firstword -$(MAKEFLAGS)))
step = $(if $(or $(filter 1,$(V)),$(SILENT)),,@printf '  %-3s %s\n' $(1) $(2);)

.PHONY: all install uninstall dist clean deps deps-dev demo check check-sanitized check-valgrind \
	check-combinations check-cluster check-builds lint fuzz bench FORCE

all: $(BUILD)/pbspin $(BUILD)/pbspin-start $(BUILD)/libpbspin-preload.so

# Changes when the settings do, so that `make STATIC=1` after `make` builds anew.
$(BUILD)/settings: FORCE
	@printf '#if __GNUC__ < 16 && __clang_major__ < $(CLANG_VERSION)\n#error %s\n#endif\n' \
		'pbspin needs GCC 16 or Clang $(CLANG_VERSION); name one with make CC=...' | $(CC) -E - >/dev/null
	@mkdir -p $(@D)
	@echo "$(subst ",,$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(STATIC) $(LIBCGROUP))" >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/%.o: %.c Makefile $(BUILD)/settings
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(BASE_FLAGS) $(if $(filter tests/%,$<),$(TEST_FLAGS)) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/pbspin: $(BUILD)/src/main.o $(OBJECTS) $(if $(filter 1,$(STATIC)),$(BUILD)/src/host/no_udev.o)
	$(call step,LD,$@) $(CC) $(CFLAGS) $(LDFLAGS) $^ $(if $(filter 1,$(STATIC)),$(STATIC_LINK),$(SHARED_LINK)) -o $@

# Before glibc 2.34, GCC's static runtime needs libpthread.
$(BUILD)/pbspin-start: src/hook/starter.c include/hook/names.h Makefile $(BUILD)/settings
	$(call step,CC,$<) $(CC) $(LANGUAGE_FLAGS) $(CFLAGS) $(LDFLAGS) -static -pthread -s -fno-sanitize=all $< -o $@

$(BUILD)/libpbspin-preload.so: $(PRELOAD_SOURCES) include/mpi/rank_variables.h include/hook/names.h \
		src/hook/preload.map Makefile $(BUILD)/settings
	$(call step,CC,$<) $(CC) $(LANGUAGE_FLAGS) $(CFLAGS) $(LDFLAGS) -fPIC -shared -nostdlib \
		-ffreestanding -fno-stack-protector -fno-sanitize=all \
		-Wl,-z,initfirst,-z,noseparate-code,--version-script=src/hook/preload.map $(PRELOAD_SOURCES) -o $@

-include $(wildcard $(BUILD)/*/*.d $(BUILD)/src/*/*.d)

# Installing

ROOT = $(DESTDIR)$(PREFIX)
SITE_FILES = profile.sh profile.csh openpbs-hook.py
# Each entry is MODE:SOURCE:PLACE.
FILES = 755:$(BUILD)/pbspin:bin/pbspin \
	755:$(BUILD)/pbspin-start:lib/pbspin/pbspin-start \
	644:$(BUILD)/libpbspin-preload.so:lib/pbspin/libpbspin-preload.so \
	644:man/pbspin.1:share/man/man1/pbspin.1 \
	644:man/pbspin.7:share/man/man7/pbspin.7 \
	644:wrappers/completion.bash:share/bash-completion/completions/pbspin \
	$(foreach name,$(SITE_FILES),644:$(BUILD)/site/$(name):share/pbspin/site/$(name)) \
	$(foreach name,pbspin.sh pbspin.csh modulefiles/pbspin,644:wrappers/$(name):share/pbspin/$(name)) \
	$(foreach name,bin/mpirun bin/mpiexec bin/mpiexec.hydra examples/ensemble.sh examples/pbs.sh examples/torque.sh,755:wrappers/$(name):share/pbspin/$(name))
EACH_FILE = for entry in $(FILES); do set -- $$(echo $$entry | tr : ' ');

$(BUILD)/site/%: wrappers/site/% FORCE
	@mkdir -p $(@D)
	$(call step,GEN,$@) sed 's|@PREFIX@|$(abspath $(PREFIX))|g' $< >$@

# Jobs may be running, so each file is replaced by a rename. etc/pbspin.conf is the site's own.
install: all $(SITE_FILES:%=$(BUILD)/site/%)
	@$(EACH_FILE) install -D -m $$1 $$2 "$(ROOT)/$$3.new" && mv -f "$(ROOT)/$$3.new" "$(ROOT)/$$3" && \
		echo "installed $(ROOT)/$$3" || exit; done

uninstall:
	@$(EACH_FILE) rm -v -f "$(ROOT)/$$3" || exit; done
	@for tree in "$(ROOT)/lib/pbspin" "$(ROOT)/share/pbspin"; do \
		[ ! -d "$$tree" ] || find "$$tree" -type d -empty -delete; done

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/pbspin-$(VERSION).tar.gz --owner=0 --group=0 --transform 's,^,pbspin-$(VERSION)/,S' \
		Makefile README.md CHANGELOG.md .clang-format .clang-tidy include man src tests wrappers

clean:
	rm -rf $(BUILD)

deps deps-dev:
	tests/install-packages $@

ifneq ($(filter deps deps-dev,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

# RHEL and SLES keep their MPIs out of PATH.
demo: export PATH := $(PATH):/usr/lib64/openmpi/bin:/usr/lib64/mpi/gcc/openmpi4/bin
demo: export OMPI_ALLOW_RUN_AS_ROOT = 1
demo: export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1
demo: all
	@mkdir -p $(BUILD)/demo
	$(call step,CC,tests/demo/app.c) mpicc tests/demo/app.c -o $(BUILD)/demo/app
	@cd $(BUILD)/demo && PATH="$(abspath $(BUILD)):$$PATH" $(CURDIR)/tests/demo/run

# Testing

$(BUILD)/run-tests: $(TEST_OBJECTS) $(OBJECTS)
	$(call step,LD,$@) $(CC) $(CFLAGS) $(LDFLAGS) $^ $(SHARED_LINK) $(shell $(PKG_CONFIG) --libs check) -o $@

check: all $(BUILD)/run-tests
	$(BUILD)/run-tests
	$(BUILD)/run-tests tests/cli/*.t
	$(if $(CASE),,tests/combinations $(BUILD))

check-combinations: all
	tests/combinations $(BUILD) '*'

SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
check-sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' check

check-valgrind: all $(BUILD)/run-tests
	$(BUILD)/run-tests tests/slow/valgrind.t

check-builds: all $(BUILD)/run-tests
	$(BUILD)/run-tests tests/slow/builds.t

CLUSTER_TESTS ?= $(wildcard tests/cluster/*.t)
check-cluster: all $(BUILD)/run-tests
	tests/cluster/run $(BUILD) $(CLUSTER_TESTS)

C_FILES = $(wildcard src/*.c src/*/*.c tests/*.c tests/*/*.c)
LINT_FLAGS = $(BASE_FLAGS) $(TEST_FLAGS) $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I mpich)) -Werror
# Each folder of the source may include only itself and those before it.
LAYERS = base host plan mpi pbs hook pin launch report
lint:
	@allowed=; for layer in $(LAYERS); do allowed="$$allowed$${allowed:+|}$$layer"; \
		! grep -rn '^#include "' src/$$layer include/$$layer | grep -vE "#include \"($$allowed)/" || exit; done
	clang-format-$(CLANG_VERSION) --dry-run -Werror $(C_FILES) include/*/*.h tests/*.h
	$(CC) $(LINT_FLAGS) -fopenmp -fsyntax-only $(C_FILES)
	printf '%s\n' $(C_FILES) | xargs -P 2 -I @ clang-tidy-$(CLANG_VERSION) --quiet @ -- $(LINT_FLAGS)
	grep -rlE '^(#!.*sh|# shellcheck shell=)' $(wildcard .ci) tests wrappers --exclude='*.t' | xargs shellcheck -x
	mandoc -Tlint -Wwarning man/*

# Loops over empty lists add 0 to NULL, which clang alone takes for a pointer overflow.
FUZZ_SANITIZE = $(SANITIZE) -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow
FUZZ_FLAGS ?= -max_total_time=60
fuzz:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang-$(CLANG_VERSION) CFLAGS='$(FUZZ_SANITIZE)' $(BUILD)/fuzz/fuzzer
	tests/bin/gpu-box 'pack:2 numa:1 core:2 pu:1' 0:01:0302:10de:20b0:nvml0:GPU-a 1:81:0380:1002:7408 >$(BUILD)/fuzz/box.xml
	cd $(BUILD)/fuzz && ./fuzzer -dict=$(CURDIR)/tests/fuzz.dict -max_len=2048 -close_fd_mask=3 $(FUZZ_FLAGS)

$(BUILD)/fuzzer: $(BUILD)/tests/fuzz.o $(OBJECTS)
	$(call step,LD,$@) $(CC) $(CFLAGS) -fsanitize=fuzzer -Wl,--wrap=exit $^ $(SHARED_LINK) -o $@

$(BUILD)/bench-%: $(BUILD)/tests/bench/%.o $(OBJECTS)
	$(call step,LD,$@) $(CC) $(CFLAGS) $(LDFLAGS) $^ $(SHARED_LINK) -o $@

bench: all $(BUILD)/bench-judge $(BUILD)/bench-planner
	tests/bench/run $(BUILD)
