VERSION = 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES = hwloc libcgroup
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wno-format-nonliteral
BASE_FLAGS := -std=c11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Iinclude $(WARNINGS) \
	$(shell $(PKG_CONFIG) --silence-errors --cflags $(LIBRARIES))

# DT_RPATH, unlike DT_RUNPATH, beats a vendor's LD_LIBRARY_PATH with another libhwloc in it.
LINK = -Wl,--disable-new-dtags \
	$(sort $(foreach library,$(LIBRARIES),-Wl,-rpath,$(shell $(PKG_CONFIG) --variable=libdir $(library)))) \
	$(shell $(PKG_CONFIG) --libs $(LIBRARIES))

SOURCES = $(filter-out src/main.c src/preload.c,$(wildcard src/*.c))
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)

all: $(BUILD)/pbspin $(BUILD)/libpbspin-preload.so

$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -c $< -o $@

$(BUILD)/pbspin: $(BUILD)/src/main.o $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LINK) -o $@

$(BUILD)/libpbspin-preload.so: src/preload.c include/hook.h Makefile
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -fPIC -shared -nostdlib -ffreestanding \
		-fno-stack-protector -fno-sanitize=all -Wl,-z,initfirst,-z,noseparate-code $< -o $@

-include $(wildcard $(BUILD)/*/*.d)

TEST_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,tests/main.c tests/transcript.c $(wildcard tests/test_*.c))
TEST_FLAGS = -DBUILD_DIRECTORY='"$(BUILD)"' $(shell $(PKG_CONFIG) --cflags check)
$(TEST_OBJECTS): BASE_FLAGS += $(TEST_FLAGS)

$(BUILD)/run-tests: $(TEST_OBJECTS) $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LINK) $(shell $(PKG_CONFIG) --libs check) -o $@

check: all $(BUILD)/run-tests
	$(BUILD)/run-tests
	$(BUILD)/run-tests tests/cli/*.t

check-cluster: all $(BUILD)/run-tests
	tests/cluster/run $(BUILD) tests/cluster/*.t
