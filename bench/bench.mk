# Benchmarks and hardware checks. BUNDLE=DIR runs them on an unpacked `make dist` bundle, for a GPU
# machine that lacks the build's packages; `make gpu-programs` builds the rest of what they run.
.PHONY: bench bench-tensors bench-against check-kills bench-soak bench-duty gpu-programs bench-gpu check-verdicts check-findings \
	check-stalls check-pooling check-inference bench-streams check-windows check-gpu check-jobs judge-jobs check-ranks judge-ranks bench-ranks \
	check-predictions judge-predictions check-operators bench-attribution record-models
JOBS := $(patsubst %.cu,$(BUILD)/%,$(wildcard samples/jobs/*.cu))
GPU_PROGRAMS := $(SAMPLES) $(JOBS) $(addprefix $(BUILD)/,bench/launches bench/soak bench/streams bench/faults bench/libbare_cupti.so \
	tests/features tests/mishaps tests/busy_threads)
GPU_NEEDS := $(if $(BUNDLE),,all gpu-programs)
GPU_ENV := GPUPROBE_PREFIX=$(abspath $(or $(BUNDLE),$(BUILD))) GPUPROBE_BUILD=$(abspath $(BUILD))

gpu-programs: $(GPU_PROGRAMS)

$(addprefix $(BUILD)/bench/,launches soak streams): $(BUILD)/bench/%: bench/%.cu samples/cuda/sample.h
	@mkdir -p $(@D)
	$(NVCC) -O2 $(CUDA_ARCH) $< -ldl -o $@

$(BUILD)/bench/faults: bench/faults.cu
	@mkdir -p $(@D)
	$(NVCC) -O2 -lineinfo $(CUDA_ARCH) $< -o $@

$(JOBS): $(BUILD)/%: %.cu
	@mkdir -p $(@D)
	$(NVCC) -O2 -g $(CUDA_ARCH) $< -lcublas -o $@

$(BUILD)/bench/libbare_cupti.so: bench/bare_cupti.c $(BUILD)/obj/recorder.a
	@mkdir -p $(@D)
	$(CC) $(LIB_FLAGS) $(CFLAGS) $(LIB_LINK) $^ $(LIB_LIBS) -o $@

$(BUILD)/bench/generate: bench/generate.c $(BUILD)/obj/recorder.a
	@mkdir -p $(@D)
	$(CC) $(LIB_FLAGS) $(CFLAGS) $^ $(LIB_LIBS) -o $@

$(BUILD)/bench/pooling $(BUILD)/bench/inference: $(BUILD)/bench/%: bench/%.c $(BUILD)/obj/tools.a
	@mkdir -p $(@D)
	$(CC) $(TOOL_FLAGS) $(CFLAGS) $^ $(TOOL_LIBS) -o $@

bench-gpu: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/overhead.py $(ARGS)

# It needs no GPU, only a Python that has PyTorch built for CUDA.
bench-tensors: all $(BUILD)/tests/libcupti.so.13 $(BUILD)/tests/libcuda.so.1
	$(GPU_ENV) CUDA_HOME=$(CUDA_HOME) $(PYTHON) bench/tensor_cost.py

bench-soak: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/soak.py $(ARGS)

bench-duty: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/duty.py $(ARGS)

bench-streams: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/streams.py $(ARGS)

check-windows: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/windows.py $(ARGS)

# Every check of correctness that needs a GPU. They cannot share one, so they run in turn.
check-gpu: $(GPU_NEEDS)
	$(MAKE) -k -j1 test-gpu check-windows check-findings

check-verdicts: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/verdicts.py $(ARGS)

check-stalls: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/stalls.py $(ARGS)

check-findings: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/findings.py $(ARGS)

record-models: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/record_models.py $(ARGS)

check-jobs: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/jobs.py check $(ARGS)

check-predictions: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/predictions.py check $(ARGS)

check-operators: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/attribution.py operators $(ARGS)

bench-attribution: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/attribution.py cost $(ARGS)

check-ranks: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) bench/ranks.py check $(ARGS)

# These need no GPU.
judge-ranks: $(if $(BUNDLE),,tools)
	$(GPU_ENV) $(PYTHON) bench/ranks.py judge $(ARGS)

bench-ranks: all $(BUILD)/bench/generate
	$(GPU_ENV) $(PYTHON) bench/ranks.py scale

judge-predictions: $(if $(BUNDLE),,tools)
	$(GPU_ENV) $(PYTHON) bench/predictions.py judge $(ARGS)

judge-jobs: $(if $(BUNDLE),,tools)
	$(GPU_ENV) $(PYTHON) bench/jobs.py judge $(ARGS)

bench: $(VENV)/pytest all $(BUILD)/bench/generate
	$(GPU_ENV) $(VENV)/python bench/reader.py $(ARGS)

bench-against: all $(BUILD)/bench/generate
	$(GPU_ENV) $(PYTHON) bench/against.py $(ARGS)

check-pooling check-inference: check-%: $(BUILD)/bench/%
	$< $(ARGS)

check-kills: test-programs
	$(GPU_ENV) $(PYTHON) bench/kills.py $(ARGS)
