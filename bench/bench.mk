# Benchmarks and hardware checks. BUNDLE=DIR runs them on an unpacked `make dist` bundle, for a GPU
# machine that lacks the build's packages; `make gpu-programs` builds the rest of what they run.
.PHONY: bench check-kills bench-soak bench-duty gpu-programs bench-gpu check-verdicts check-findings
GPU_PROGRAMS := $(SAMPLES) $(addprefix $(BUILD)/,bench/launches bench/soak bench/libbare_cupti.so \
	tests/features tests/mishaps)
GPU_NEEDS := $(if $(BUNDLE),,all gpu-programs)
GPU_ENV := GPUPROBE_PREFIX=$(abspath $(or $(BUNDLE),$(BUILD))) GPUPROBE_BUILD=$(abspath $(BUILD))

gpu-programs: $(GPU_PROGRAMS)

$(BUILD)/bench/launches $(BUILD)/bench/soak: $(BUILD)/bench/%: bench/%.cu samples/cuda/sample.h
	@mkdir -p $(@D)
	$(NVCC) -O2 $(CUDA_ARCH) $< -ldl -o $@

$(BUILD)/bench/libbare_cupti.so: bench/bare_cupti.c $(BUILD)/obj/recorder.a
	@mkdir -p $(@D)
	$(CC) $(LIB_FLAGS) $(CFLAGS) $(LIB_LINK) $^ $(LIB_LIBS) -o $@

$(BUILD)/bench/generate: bench/generate.c $(BUILD)/obj/recorder.a
	@mkdir -p $(@D)
	$(CC) $(LIB_FLAGS) $(CFLAGS) $^ $(LIB_LIBS) -o $@

bench-gpu: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/overhead.py $(ARGS)

bench-soak: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/soak.py $(ARGS)

bench-duty: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/duty.py $(ARGS)

check-verdicts: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/verdicts.py $(ARGS)

check-findings: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/findings.py $(ARGS)

# These need no GPU.
bench: $(VENV)/pytest all $(BUILD)/bench/generate
	$(GPU_ENV) $(VENV)/python bench/reader.py $(ARGS)

check-kills: test-programs
	$(GPU_ENV) $(PYTHON) bench/kills.py $(ARGS)
