.PHONY: test test-gpu lint

$(BUILD)/tests/features: tests/gpu/features.cu samples/cuda/sample.h
	@mkdir -p $(@D)
	$(NVCC) -O2 $(CUDA_ARCH) $< -ldl -o $@

test-gpu: $(GPU_NEEDS)
	$(GPU_ENV) $(PYTHON) -m pytest tests/gpu $(ARGS)
