def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    failed = len(stats.get("failed", [])) + len(stats.get("error", []))
    skipped = f", {len(stats['skipped'])} skipped" if "skipped" in stats else ""
    print(f"{len(stats.get('passed', []))} passed, {failed} failed{skipped}")


pytest_plugins = ["shell"]
