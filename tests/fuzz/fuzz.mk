# `make fuzz` runs each tests/fuzz/fuzz_NAME.c for FUZZ_SECONDS; `FUZZ=url` picks targets. Inputs
# start from tests/fuzz/seeds/NAME/, and those found accumulate in build/fuzz/corpus/NAME/.

FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 10
FUZZ_CC ?= clang

ifeq ($(CONFIG),fuzz)
ALL_CFLAGS += $(FLAGS_sanitize) -fsanitize=fuzzer-no-link
endif

.PHONY: fuzz

fuzz:
	@packaging/install-packages build fuzz
	@$(MAKE) $(AFRESH) --keep-going --output-sync CONFIG=fuzz CC=$(FUZZ_CC) $(FUZZ:%=run-fuzz-%)

$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/libaalog.a
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

run-fuzz-%: $(BUILD)/fuzz_%
	@mkdir -p $(BUILD)/corpus/$*
	@G_SLICE=always-malloc $< -max_total_time=$(FUZZ_SECONDS) -timeout=25 -artifact_prefix=$<- \
	    $(BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*) >$<.log 2>&1 || \
	    { tail -n 60 $<.log; false; }
	@echo "fuzz $*: $$(grep '^Done' $<.log)"
