.PHONY: test test-programs test-gpu lint format
T := $(BUILD)/tests
TEST_FLAGS := $(COMMON) -Wno-unused-parameter $(CUDA_INCLUDES)
RECORDER_UNITS := $(T)/test_queue $(T)/test_metric_sets
TOOL_UNITS := $(T)/test_base $(T)/test_occupancy
MPI_INCLUDES = $(addprefix -isystem ,$(shell mpicc --showme:incdirs))
STANDIN := tests/standin/standin.h

$(RECORDER_UNITS): $(T)/%: tests/unit/%.c $(BUILD)/obj/recorder.a tests/unit/unit.h
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -Ilibgpuprobe $(CFLAGS) $(filter-out %.h,$^) $(LIB_LIBS) -lcmocka -o $@

$(TOOL_UNITS): $(T)/%: tests/unit/%.c $(BUILD)/obj/tools.a tests/unit/unit.h
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -Itools $(CFLAGS) $(filter-out %.h,$^) $(TOOL_LIBS) -lcmocka -o $@

$(T)/libcupti.so.13: tests/standin/activity.c tests/standin/counters.c $(STANDIN)
$(T)/old/libcupti.so.13: tests/standin/activity.c $(STANDIN)
$(T)/old/libcupti.so.13: TEST_FLAGS += -DBEFORE_12_6
$(T)/libcuda.so.1 $(T)/libnvidia-ml.so.1: tests/standin/driver.c $(STANDIN)
$(T)/libnvtx.so: tests/hosts/nvtx.c
TEST_LIBRARIES := $(addprefix $(T)/,libcupti.so.13 old/libcupti.so.13 libcuda.so.1 libnvidia-ml.so.1 libnvtx.so)
$(TEST_LIBRARIES):
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(CFLAGS) -shared -fPIC -Wl,-soname,$(@F) $(filter %.c,$^) -ldl -o $@

$(T)/host: tests/hosts/host.c $(T)/libcuda.so.1 $(T)/libcupti.so.13
	$(CC) $(TEST_FLAGS) $(CFLAGS) -g $^ -ldl -o $@

$(T)/ranks: tests/hosts/ranks.c
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(MPI_INCLUDES) $(CFLAGS) -g $< $(shell mpicc --showme:link) -ldl -o $@

$(T)/features: tests/gpu/features.cu samples/cuda/sample.h
	@mkdir -p $(@D)
	$(NVCC) -O2 $(CUDA_ARCH) $< -ldl -o $@

test-programs: all $(RECORDER_UNITS) $(TOOL_UNITS) $(TEST_LIBRARIES) $(T)/host

$(VENV)/pytest:
	scripts/setup.sh --dev

test: $(VENV)/pytest
	$(MAKE) test-programs dist $(T)/ranks $(BUILD)/bench/generate
	$(MAKE) test-programs BUILD=$(BUILD)/asan CFLAGS='-O1 -g -fsanitize=address,undefined'
	$(MAKE) test-programs BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread'
	GPUPROBE_BUILD=$(abspath $(BUILD)) $(VENV)/pytest tests/commands $(ARGS)

test-gpu: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) -m pytest tests/gpu $(ARGS)

C_FILES = $(shell git ls-files --cached --others --exclude-standard '*.c' '*.h' '*.cu')
tidy = printf '%s\n' $(1) | xargs -P "$$(nproc)" -I{} clang-tidy --quiet {} -- $(2)

format: $(VENV)/pytest
	clang-format -i $(C_FILES)
	$(VENV)/ruff format

lint: $(VENV)/pytest
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck .ci/run scripts/*.sh
	$(VENV)/ruff format --check
	$(VENV)/ruff check
	$(VENV)/mypy
	$(call tidy,$(filter libgpuprobe/%.c bench/%.c,$(C_FILES)),$(LIB_FLAGS))
	$(call tidy,$(filter tools/%.c,$(C_FILES)),$(TOOL_FLAGS))
	$(call tidy,$(filter tests/%.c,$(C_FILES)),$(TEST_FLAGS) $(MPI_INCLUDES) -Ilibgpuprobe -Itools)
