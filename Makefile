# One non-recursive Makefile. CONFIG=sanitize builds apart, in build/sanitize.

CONFIG ?= release
BUILD := $(if $(filter release,$(CONFIG)),build,build/$(CONFIG))

LIBRARIES := glib-2.0 jansson lmdb sqlite3 libzstd zlib libcrypto libxxhash libpcre2-8 libidn2 \
             smartcols

ROOMS := base net event store query review collector exporters
LIBRARY_SOURCES := $(wildcard $(ROOMS:%=%/*.c) $(ROOMS:%=%/*/*.c))
CLI_SOURCES := $(wildcard cli/*.c cli/*/*.c)
TEST_SOURCES := $(wildcard tests/*/test_*.c)
SUPPORT_SOURCES := $(wildcard tests/support/*.c)

objects = $(1:%.c=$(BUILD)/obj/%.o)
UNIT_TESTS := $(TEST_SOURCES:%.c=$(BUILD)/%)

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wvla -Wmissing-prototypes
FLAGS_release := -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong \
                 -fstack-clash-protection
FLAGS_sanitize := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all

CFLAGS ?= -g
ALL_CPPFLAGS := -I. -D_GNU_SOURCE \
                $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES))) $(CPPFLAGS)
ALL_CFLAGS := -std=c17 -pthread -fPIE $(WARNINGS) $(FLAGS_$(CONFIG)) $(CFLAGS)
ALL_LDFLAGS := -pie -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
LDLIBS := $(shell pkg-config --libs $(LIBRARIES)) -lm

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean

all: $(BUILD)/aalog

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/libaalog.a: $(call objects,$(LIBRARY_SOURCES))
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/libsupport.a: $(call objects,$(SUPPORT_SOURCES))
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/aalog: $(call objects,$(CLI_SOURCES)) $(BUILD)/libaalog.a
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(BUILD)/libsupport.a $(BUILD)/libaalog.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

clean:
	$(RM) -r build

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
