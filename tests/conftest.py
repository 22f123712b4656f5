import gc

import pytest

pytest_plugins = ["shell"]

# Each of these starts a program that takes seconds to load, so one worker runs all its tests.
SHARED_FIXTURES = ["reader", "engine", "hta"]
# These have tests that take seconds, and would keep the other workers waiting at the end.
FIRST_MODULES = [
    "test_export_parquet",
    "test_attach",
    "test_watch_gauges",
    "test_file",
    "test_fuzz",
    "test_sanitizers",
]

# Tests read traces into lists of many small objects, which the collector would scan over and over.
gc.set_threshold(100_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in FIRST_MODULES)
    for item in items:
        if shared := next((name for name in SHARED_FIXTURES if name in item.fixturenames), None):
            item.add_marker(pytest.mark.xdist_group(shared))
        if "reader" in item.fixturenames:
            item.add_marker(pytest.mark.browser)


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    failed = len(stats.get("failed", [])) + len(stats.get("error", []))
    skipped = f", {len(stats['skipped'])} skipped" if "skipped" in stats else ""
    print(f"{len(stats.get('passed', []))} passed, {failed} failed{skipped}")
