# One non-recursive Makefile; CONTRIBUTING.md describes its targets. Those that install missing
# packages then start make afresh, so that compiler flags are looked up after the install.

CONFIG ?= release
BUILD := $(if $(filter release,$(CONFIG)),build,build/$(CONFIG))
PKG_CONFIG ?= pkg-config
PROTOC_C ?= protoc-c
PYTHON ?= python3
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy

LIBRARIES := $(shell packaging/check-libraries --names)

LAYERS := base event policy store net query retention review report exporters enforce collector
files_below = $(foreach entry,$(wildcard $(1:%=%/*)),$(entry) $(call files_below,$(entry)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter %.c,$(call files_below,$1)))
GENERATED := $(BUILD)/generated
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,\
    $(foreach file,$(call files_below,tests),$(if $(filter test_%.c,$(notdir $(file))),$(file))))
FILES :=
C_FILES := $(filter %.c %.h,$(or $(FILES),$(call files_below,$(LAYERS) cli packaging tests)))

if_supported = $(shell $(CC) -Werror $1 -E -x c /dev/null >/dev/null 2>&1 && echo $1)
ask_libraries = $(shell $(PKG_CONFIG) $1 $(LIBRARIES) 2>/dev/null)

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wvla -Wmissing-prototypes
FLAGS_release := -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong \
                 -fstack-clash-protection $(call if_supported,-ftrivial-auto-var-init=zero) \
                 $(call if_supported,-fvect-cost-model=dynamic)
FLAGS_sanitize := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all \
                  -fno-omit-frame-pointer

CFLAGS ?= -g
# A use of anything newer than the GLib that check-libraries asks for is a warning.
GLIB_API := -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74
ALL_CPPFLAGS := -I. -isystem $(GENERATED) -D_GNU_SOURCE $(GLIB_API) \
                $(patsubst -I%,-isystem %,$(call ask_libraries,--cflags)) $(CPPFLAGS)
ALL_CFLAGS := -std=c17 -pthread -fPIE $(WARNINGS) $(FLAGS_$(CONFIG)) $(CFLAGS)
# The tests start thousands of processes, and these flags halve a sanitized one's page faults.
LINK_sanitize := -no-pie $(call if_supported,-static-libasan -static-libubsan)
ALL_LDFLAGS := $(or $(LINK_$(CONFIG)),-pie) -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
ALL_LDLIBS := $(call ask_libraries,--libs) -lhttp_parser -lm $(LDLIBS)

# On every core, unless the caller chose a number of jobs.
AFRESH = --no-print-directory --silent $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
RUN_TESTS := AALOG=$(BUILD)/aalog $(PYTHON) tests/run.py

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all libraries programs lint-files lint-scripts demo test check sanitize interop lint format clean

# Building

all: $(BUILD)/aalog

programs: all $(UNIT_TESTS)

libraries:
	@PKG_CONFIG='$(PKG_CONFIG)' CPP='$(CC) -E $(CPPFLAGS)' packaging/check-libraries

# The generated header is a system header, so that it is not linted; -MMD therefore omits it.
OTLP_HEADER := $(GENERATED)/net/otlp/otlp.pb-c.h
$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: %.proto | libraries
	@mkdir -p $(@D)
	$(PROTOC_C) --c_out=$(GENERATED) $<

$(BUILD)/obj/%.pb-c.o: $(GENERATED)/%.pb-c.c Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

$(BUILD)/obj/%.o: %.c Makefile $(OTLP_HEADER) | libraries
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# The starters are built in.
$(BUILD)/obj/policy/starters/starter.o: $(wildcard policy/starters/*.json)

$(BUILD)/libaalog.a: $(call objects,$(LAYERS)) $(BUILD)/obj/net/otlp/otlp.pb-c.o
$(BUILD)/libsupport.a: $(call objects,tests/support)
$(BUILD)/libaalog.a $(BUILD)/libsupport.a:
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/aalog: $(call objects,cli) $(BUILD)/libaalog.a
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(BUILD)/libsupport.a $(BUILD)/libaalog.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS) -lcmocka

include packaging/packaging.mk

clean:
	$(RM) -r build

# Trying and testing

demo:
	@packaging/install-packages build demo
	@$(MAKE) $(AFRESH) all
	@examples/demo $(BUILD)/aalog $(BUILD)/demo

check: test
test:
	@packaging/install-packages build test
	@$(MAKE) $(AFRESH) programs
	@$(RUN_TESTS) $(UNIT_TESTS) $(wildcard tests/cli/test_*.py)

sanitize:
	@$(MAKE) --no-print-directory CONFIG=sanitize test

interop:
	@packaging/install-packages build test bench
	@$(MAKE) $(AFRESH) all $(GENERATE)
	@GENERATE=$(GENERATE) $(RUN_TESTS) $(wildcard tests/interop/test_*.py)

include tests/bench/bench.mk tests/faults/faults.mk tests/fuzz/fuzz.mk

# Linting. A stamp stands for each clean C file; `make lint FILES=cli/main.c` checks just one.

lint:
	@packaging/install-packages build test lint
	@$(MAKE) $(AFRESH) --keep-going --output-sync lint-scripts lint-files
	@echo "lint: $(words $(C_FILES)) C files are clean"

lint-scripts:
	@$(PYTHON) tests/lint/scripts.py $(FILES)

lint-files: $(C_FILES:%=build/lint/%.ok)

STRICT_CC = $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -g0 -Werror -MMD -MP -MT $@ -MF $(@:.ok=.d)

build/lint/%.c.ok: %.c .clang-format .clang-tidy Makefile $(OTLP_HEADER) | libraries
	@mkdir -p $(@D)
	$(CLANG_FORMAT) --dry-run --Werror $<
	$(STRICT_CC) -S -o /dev/null $<
	$(CLANG_TIDY) --quiet $< -- -std=c17 -fno-caret-diagnostics $(ALL_CPPFLAGS)
	@touch $@

# A header must compile alone. clang-tidy sees it through the files that include it.
build/lint/%.h.ok: %.h .clang-format Makefile $(OTLP_HEADER) | libraries
	@mkdir -p $(@D)
	$(CLANG_FORMAT) --dry-run --Werror $<
	$(STRICT_CC) -fsyntax-only -include $< -x c /dev/null
	@touch $@

format:
	$(CLANG_FORMAT) -i $(C_FILES)

-include $(filter %.d,$(call files_below,$(BUILD)/obj build/lint))
