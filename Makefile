# `make` builds the recorder and the tools into build/, in the layout they have when installed.
BUILD ?= build
CUDA_HOME ?= /usr/local/cuda
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard $(CUDA_HOME)/bin/nvcc))
PYTHON ?= python3
VENV := .deps/venv/bin
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers $(WERROR)
COMMON := -std=gnu11 -D_GNU_SOURCE -pthread -Iinclude $(WARNINGS)
CUDA_FOLDERS := libgpuprobe/sources/shim $(wildcard \
	.deps/cuda/nvidia/cu13/include $(CUDA_HOME)/include $(CUDA_HOME)/extras/CUPTI/include)
CUDA_INCLUDES := $(addprefix -isystem ,$(CUDA_FOLDERS))
LIB_FLAGS := $(COMMON) -Ilibgpuprobe $(CUDA_INCLUDES) -fPIC -fvisibility=hidden -fno-plt
TOOL_FLAGS := $(COMMON) -Itools

# zstd is linked in and hidden, so that the host's own copy is never met. nodelete keeps our
# threads' code mapped if whoever loaded the library closes it.
LIB_LIBS := -pthread -l:libzstd.a -ldl
LIB_LINK := -shared -Wl,--exclude-libs,ALL,-z,nodelete,-z,now,--gc-sections
TOOL_LIBS := -pthread -lzstd -lyajl -lz -lsqlite3 -ldw -liberty -ldl -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
LIB_OBJECTS := $(call objects,libgpuprobe/*.c libgpuprobe/*/*.c libgpuprobe/*/*/*.c)
TOOL_OBJECTS := $(call objects,tools/*/*.c tools/*/*/*.c tools/*/*/*/*.c)
LIBRARY := $(BUILD)/lib/libgpuprobe.so
TOOL := $(BUILD)/bin/gpuprobe
PYTHON_PACKAGE := $(patsubst share/%,$(BUILD)/share/gpuprobe/%,$(wildcard \
	$(addprefix share/python/gpuprobe/,*.py py.typed queries/*.sql)))

.PHONY: all tools clean demo samples
.DELETE_ON_ERROR:
all: $(LIBRARY) tools

# These need nothing of CUDA's.
tools: $(TOOL) $(TOOL)-dump $(TOOL)-python $(PYTHON_PACKAGE)

$(BUILD)/obj/libgpuprobe/%.o: libgpuprobe/%.c
	@mkdir -p $(@D)
	$(CC) $(LIB_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/tools/%.o: tools/%.c
	@mkdir -p $(@D)
	$(CC) $(TOOL_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(LIB_OBJECTS) libgpuprobe/exports.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(LIB_LINK) -Wl,--version-script=libgpuprobe/exports.map \
		$(LIB_OBJECTS) $(LIB_LIBS) -o $@

$(TOOL): $(TOOL_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(TOOL_LIBS) -o $@

$(TOOL)-dump: | $(TOOL)
	ln -sf gpuprobe $@

$(TOOL)-python: share/python/gpuprobe-python
	install -Dm755 $< $@

$(PYTHON_PACKAGE): $(BUILD)/share/gpuprobe/%: share/%
	install -Dm644 $< $@

# The same objects as archives, for the unit tests and the benchmarks.
$(BUILD)/obj/recorder.a: $(filter-out %/entry.o,$(LIB_OBJECTS))
	$(RM) $@ && $(AR) rcs $@ $^
$(BUILD)/obj/tools.a: $(filter-out %/main.o,$(TOOL_OBJECTS))
	$(RM) $@ && $(AR) rcs $@ $^

# Machine code for Ampere and Hopper, and PTX for whatever is newer.
CUDA_ARCH ?= -gencode arch=compute_80,code=sm_80 -gencode 'arch=compute_90,code=[sm_90,compute_90]'
SAMPLES := $(patsubst samples/cuda/%.cu,$(BUILD)/samples/%,$(wildcard samples/cuda/*.cu))
samples: $(SAMPLES)
$(BUILD)/samples/%: samples/cuda/%.cu samples/cuda/sample.h
	$(if $(NVCC),,$(error the CUDA samples need nvcc: put it on the path or set CUDA_HOME))
	@mkdir -p $(@D)
	$(NVCC) -O2 -g $(CUDA_ARCH) $< -ldl -o $@

demo:
	@echo "Building into $(BUILD)/, which takes a minute or two the first time."
	@$(MAKE) -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) all
	@NVCC='$(NVCC)' MAKE='$(MAKE)' scripts/demo.sh $(BUILD)

clean:
	$(RM) -r $(BUILD)

include packaging/install.mk bench/bench.mk tests/tests.mk tools/output/html/page.mk \
	packaging/python.mk
-include $(LIB_OBJECTS:.o=.d) $(TOOL_OBJECTS:.o=.d)
