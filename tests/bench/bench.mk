# The benchmark of docs/reference/performance.md. Included by the Makefile.

.PHONY: bench bench-traces bench-sinks bench-decisions bench-scale bench-fairness

GENERATE := $(BUILD)/tests/bench/generate
SEED ?= 1
ROUNDS ?= 5
RUN_BENCH = AALOG=$(BUILD)/aalog GENERATE=$(GENERATE) $(PYTHON) tests/bench/$1.py \
            --seed $(SEED) --rounds $(ROUNDS) $(if $(EVENTS),--events $(EVENTS))

$(GENERATE): $(BUILD)/obj/tests/bench/generate.o
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

bench:
	@packaging/install-packages build test bench
	@$(MAKE) $(AFRESH) all $(GENERATE)
	@$(call RUN_BENCH,compare)
	@$(call RUN_BENCH,traces)
	@$(call RUN_BENCH,sinks)
	@$(call RUN_BENCH,decisions)

bench-traces bench-sinks bench-decisions: bench-%:
	@packaging/install-packages build test
	@$(MAKE) $(AFRESH) all $(GENERATE)
	@$(call RUN_BENCH,$*)

bench-fairness:
	@packaging/install-packages build test
	@$(MAKE) $(AFRESH) all
	@AALOG=$(BUILD)/aalog $(PYTHON) tests/bench/fairness.py

bench-scale:
	@packaging/install-packages build test bench
	@$(MAKE) $(AFRESH) all $(GENERATE)
	@$(call RUN_BENCH,scale)
