.PHONY: fuzz fuzz-programs fuzzers test test-programs test-gpu test-pytorch
.PHONY: lint lint-layers format
.PHONY: asan-programs tsan-programs sanitized-tools
T := $(BUILD)/tests
TEST_FLAGS := $(COMMON) -Wno-unused-parameter $(CUDA_INCLUDES)
MPI_INCLUDES = $(addprefix -isystem ,$(shell mpicc --showme:incdirs))
STANDIN := tests/standin/standin.h tests/standin/inside.h

# Each tests/unit/test_*.c is a program, and so is the folder tests/unit/analyzers. A program is
# linked with the recorder, the tools or both, by the headers that it includes.
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_OBJECTS := $(call objects,$(UNIT_SOURCES) tests/unit/analyzers/*.c)
UNIT_FLAGS := $(TEST_FLAGS) -Ilibgpuprobe -Itools -Itests/unit
ANALYZER_TESTS := $(call objects,tests/unit/analyzers/*.c)
units = $(patsubst tests/unit/%.c,$(T)/%,$(1))
units_using = $(call units,$(shell grep -lF $(patsubst $(1)/%,-e 'include "%',$(wildcard $(1)/*)) $(UNIT_SOURCES)))
UNITS := $(call units,$(UNIT_SOURCES)) $(T)/test_analyzers

$(UNIT_OBJECTS): $(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(UNIT_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
-include $(UNIT_OBJECTS:.o=.d)

$(call units,$(UNIT_SOURCES)): $(T)/%: $(BUILD)/obj/tests/unit/%.o
$(call units_using,libgpuprobe): $(BUILD)/obj/recorder.a
$(call units_using,tools): $(BUILD)/obj/tools.a
$(T)/test_analyzers: $(ANALYZER_TESTS) $(BUILD)/obj/tools.a
# Both sides define the table of schemas, and alike.
$(UNITS):
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(if $(word 2,$(filter %.a,$^)),-z muldefs) \
		$(TOOL_LIBS) -lcmocka -o $@

$(T)/fuzz_file $(T)/fuzz_frame: tests/fuzz/whole.c
$(T)/fuzz_frame: tests/fuzz/frame_mutator.c
$(addprefix $(T)/fuzz_,file frame changes): $(T)/fuzz_%: tests/fuzz/%.c $(BUILD)/obj/tools.a
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -Itools $(CFLAGS) -fsanitize=fuzzer $(filter %.c,$^) $(filter %.a,$^) \
		$(TOOL_LIBS) -o $@

$(T)/fuzz_settings: $(call objects,$(addprefix libgpuprobe/,settings.c output_path.c store/claim.c store/message.c))
$(T)/fuzz_code: $(call objects,$(addprefix libgpuprobe/,store/intern.c sources/attribution/line_tables.c \
	sources/elf.c $(addprefix sources/stalls/,instructions.c kernel_lines.c)))
$(T)/fuzz_settings $(T)/fuzz_code: $(T)/fuzz_%: tests/fuzz/%.c
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -Ilibgpuprobe $(CFLAGS) -fsanitize=fuzzer $^ -o $@

$(T)/libcupti.so.13: $(addprefix tests/standin/,activity.c callbacks.c counters.c pc_sampling.c shared.c) $(STANDIN)
$(T)/old/libcupti.so.13: tests/standin/activity.c tests/standin/callbacks.c $(STANDIN)
$(T)/old/libcupti.so.13: TEST_FLAGS += -DBEFORE_12_6
$(T)/libcuda.so.1 $(T)/libnvidia-ml.so.1: tests/standin/driver.c $(STANDIN)
$(T)/libnvtx.so: tests/hosts/nvtx.c
$(T)/libtrouble.so: tests/hosts/trouble.c
TEST_LIBRARIES := $(addprefix $(T)/,libcupti.so.13 old/libcupti.so.13 libcuda.so.1 libnvidia-ml.so.1 libnvtx.so libtrouble.so)
$(TEST_LIBRARIES):
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(CFLAGS) -shared -fPIC -Wl,-soname,$(@F) $(filter %.c,$^) -ldl -o $@

$(T)/host: tests/hosts/host.c $(T)/libcuda.so.1 $(T)/libcupti.so.13
	$(CC) $(TEST_FLAGS) $(CFLAGS) -g $^ -ldl -o $@

$(T)/nccl: tests/hosts/nccl.c
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(CFLAGS) $< -ldl -o $@

$(T)/libthrows.so: tests/hosts/throws.cpp $(T)/libcupti.so.13
	$(CXX) -Wall -Wextra $(WERROR) $(CFLAGS) -shared -fPIC $^ -o $@

$(T)/ranks: tests/hosts/ranks.c
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(MPI_INCLUDES) $(CFLAGS) -g $< $(shell mpicc --showme:link) -ldl -o $@

$(T)/features $(T)/mishaps $(T)/busy_threads: $(T)/%: tests/gpu/%.cu samples/cuda/sample.h
	@mkdir -p $(@D)
	$(NVCC) -O2 -g $(CUDA_ARCH) -I$(CUDA_HOME)/extras/CUPTI/include $< -ldl -o $@

test-programs: all $(UNITS) $(TEST_LIBRARIES) $(T)/host
fuzz-programs: $(addprefix $(T)/fuzz_,file frame changes settings code)

FUZZ_FLAGS := -O1 -gline-tables-only -w -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
fuzzers:
	$(MAKE) fuzz-programs BUILD=$(BUILD)/fuzz CC=clang WERROR= CFLAGS='$(FUZZ_FLAGS)'

# The tests under ASan and UBSan share a build with the short run of the fuzzers. It has the same
# checks as the long run's, in code that is quicker to make and slower to run.
QUICK_CODE := -fsanitize-address-outline-instrumentation -mllvm -fast-isel -mllvm -regalloc=fast \
	-mllvm -optimize-regalloc=false
# Huge pages save clang the time that would go to page faults.
ASAN := BUILD=$(BUILD)/asan PORTABLE_TOOLS= CC=clang WERROR= CFLAGS='$(FUZZ_FLAGS) $(QUICK_CODE)' \
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=8388608
TSAN := BUILD=$(BUILD)/tsan PORTABLE_TOOLS= CFLAGS='-Og -g1 -fsanitize=thread'
asan-programs:
	$(MAKE) test-programs fuzz-programs $(ASAN)
tsan-programs:
	$(MAKE) test-programs $(TSAN)
sanitized-tools:
	$(MAKE) tools $(TSAN)
	$(MAKE) tools $(ASAN)

$(VENV)/pytest:
	scripts/setup.sh --dev

test: $(VENV)/pytest
	$(MAKE) test-programs wheel $(T)/nccl $(T)/ranks $(T)/libthrows.so $(BUILD)/bench/generate asan-programs tsan-programs
	PATH="$(abspath .deps/prometheus/usr/bin):$$PATH" GPUPROBE_BUILD=$(abspath $(BUILD)) \
		$(VENV)/pytest -n 3 --dist loadgroup tests/commands $(ARGS)

# The last three releases of PyTorch, and each Python whose frames can be read. Each pair takes
# about 5 GB under .deps. TORCH_PYTHONS names interpreters that have PyTorch, to use instead.
TORCH_PAIRS ?= 3.14:2.16 3.13:2.15 3.10:2.14 3.12:2.11 3.11:2.11 3.9:2.8
test-pytorch: $(VENV)/pytest all $(TEST_LIBRARIES)
	pythons=$${TORCH_PYTHONS:-$$(scripts/pytorch_environments.sh .deps/pytorch $(TORCH_PAIRS))} && \
		TORCH_PYTHONS=$$pythons TEST_PYTHONS=$$pythons GPUPROBE_BUILD=$(abspath $(BUILD)) \
		$(VENV)/pytest tests/pytorch tests/commands/test_operators_recording.py $(ARGS)

FUZZ_SECONDS ?= 1200
fuzz: $(VENV)/pytest test-programs fuzzers
	FUZZ_SECONDS=$(FUZZ_SECONDS) GPUPROBE_BUILD=$(abspath $(BUILD)) $(VENV)/pytest -rP tests/commands/test_fuzz.py $(ARGS)

# Tests that time nothing run side by side, last and without counters: some of them fault, and a
# fault while another process samples can leave the GPU with no samples for anybody.
# pytest gives 5 if ARGS leaves it no test to run.
GPU_PYTEST = $(GPU_ENV) PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(PYTHON) -m pytest -p xdist.plugin tests/gpu
test-gpu: $(GPU_NEEDS)
	$(GPU_PYTEST) -m 'not shares_gpu' $(ARGS); alone=$$?; \
		GPUPROBE_COUNTERS=off $(GPU_PYTEST) -m shares_gpu -n 12 --dist loadgroup $(ARGS); shared=$$?; \
		[ $$((shared % 5 + alone % 5)) = 0 ] && [ $$((shared + alone)) != 10 ]

C_FILES = $(shell git ls-files --cached --others --exclude-standard '*.c' '*.h' '*.cpp' '*.cu')

format: $(VENV)/pytest
	clang-format -i $(C_FILES)
	$(VENV)/ruff format

lint-layers: $(TOOL_OBJECTS)
	$(PYTHON) scripts/check_layers.py $(BUILD)/obj

lint: $(VENV)/pytest lint-page lint-layers
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck .ci/run scripts/*.sh packaging/*.sh
	shellcheck -s bash share/*.bash
	$(VENV)/ruff format --check
	$(VENV)/ruff check
	$(VENV)/mypy
	scripts/tidy.sh $(filter-out bench/pooling.c bench/inference.c,$(filter libgpuprobe/%.c bench/%.c,$(C_FILES))) -- $(LIB_FLAGS)
	scripts/tidy.sh $(filter tools/%.c bench/pooling.c bench/inference.c,$(C_FILES)) -- $(TOOL_FLAGS)
	scripts/tidy.sh $(filter tests/%.c,$(C_FILES)) -- $(UNIT_FLAGS) $(MPI_INCLUDES)
	scripts/tidy.sh $(filter-out tests/pytorch/%,$(filter %.cpp,$(C_FILES))) -- -Wall -Wextra
