# The page's sources are part of the program: document.c takes them in with .incbin.
.PHONY: lint-page test-firefox bench-page
PAGE := tools/output/html/page

$(BUILD)/obj/tools/output/html/document.o: $(wildcard $(PAGE)/*/*.js $(PAGE)/*.css $(PAGE)/*.html)

# Debian's ESLint keeps its modules where only Debian's own Node looks.
lint-page:
	NODE_PATH=/usr/share/nodejs eslint --format unix --max-warnings 0 \
		$$(git ls-files --cached --others --exclude-standard '*.js' '*.mjs')
	tsc -p $(PAGE)

# The tests' Playwright drives only its own build of Firefox. This release drives the stock one,
# and later releases send commands that Firefox 153 does not know.
FIREFOX_DRIVER := .deps/playwright-1.60.0
$(FIREFOX_DRIVER): | $(VENV)/pytest
	$(VENV)/pip install --quiet --disable-pip-version-check --no-deps --target $@ $(subst -,==,$(@F))

test-firefox: FIREFOX ?= $(shell command -v firefox-esr || command -v firefox)
test-firefox: test-programs $(BUILD)/bench/generate $(FIREFOX_DRIVER)
	$(if $(FIREFOX),,$(error Firefox is not installed: install firefox-esr, or set FIREFOX to its path))
	FIREFOX=$(FIREFOX) PYTHONPATH=$(FIREFOX_DRIVER) GPUPROBE_BUILD=$(abspath $(BUILD)) \
		$(VENV)/pytest tests/commands -m browser $(ARGS)

bench-page: test-programs
	GPUPROBE_BUILD=$(abspath $(BUILD)) $(VENV)/python bench/page.py $(ARGS)
