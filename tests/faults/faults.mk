# Surviving faults and races. Included by the Makefile.

.PHONY: faults soak tsan race-tests

SHIM := build/tests/faults/shim.so
THREADED_PROGRAMS := $(patsubst %,$(BUILD)/tests/%,base/test_lookahead query/test_shortcuts \
                                                   store/test_verify store/test_verifying)
THREADED_TESTS := $(THREADED_PROGRAMS) \
    $(patsubst %,tests/cli/test_%.py,ingest serve serve_running serve_forward forward sql planted \
                                    remote admin_records cluster_paging harness_routes)

$(SHIM): tests/faults/shim.c
	@mkdir -p $(@D)
	$(CC) -std=c17 -D_GNU_SOURCE -O2 $(WARNINGS) $(CFLAGS) -shared -fPIC -o $@ $<

faults:
	@packaging/install-packages build test faults
	@$(MAKE) $(AFRESH) all $(SHIM)
	@$(RUN_TESTS) $(wildcard tests/faults/test_*.py)

soak:
	@packaging/install-packages build test faults
	@$(MAKE) $(AFRESH) all $(SHIM)
	@AALOG_KILLS=1000 AALOG_FLIPS=1000 AALOG_EVERY_FAULT=1 $(RUN_TESTS) \
	    $(wildcard tests/faults/test_*.py) tests/cli/test_damage.py

tsan:
	@packaging/install-packages build test
	@$(MAKE) $(AFRESH) CONFIG=tsan race-tests

race-tests: all $(THREADED_PROGRAMS)
	@TSAN_OPTIONS=exitcode=99:halt_on_error=1 $(RUN_TESTS) $(THREADED_TESTS)

ifeq ($(CONFIG),tsan)
ANNOTATED := $(shell sed -n 's/^WRAP.[^,]*, \(g_[a-z_]*\),.*/\1/p' tests/faults/glib_order.c)
ALL_CFLAGS += -O1 -fsanitize=thread
ALL_LDFLAGS += $(ANNOTATED:%=-Wl,--wrap=%)
$(BUILD)/aalog $(THREADED_PROGRAMS): $(BUILD)/obj/tests/faults/glib_order.o
endif
