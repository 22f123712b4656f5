"""Records each model of the three lists of them, for `make check-inference` to judge."""

import argparse
import sys
from pathlib import Path

import advised_models
import ahead
import held_out_models
import models
import programs
from ahead import Waiting

SCRIPTS = (models, advised_models, held_out_models)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these")
    parser.add_argument("--folder", type=Path, default=programs.BUILD / "models")
    parser.add_argument("--seconds", type=float, default=2)
    options = parser.parse_args()
    if unknown := set(options.names) - {name for script in SCRIPTS for name in script.MODELS}:
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    runs = []
    for script in SCRIPTS:
        folder = options.folder / script.__name__
        folder.mkdir(parents=True, exist_ok=True)
        for name in script.MODELS:
            if name in (options.names or script.MODELS):
                flags = [name, "--seconds", str(options.seconds)]
                environment = programs.recording_to(folder / f"{name}.zst")
                runs.append(Waiting([sys.executable, str(script.__file__), *flags], environment))
    with ahead.imported(runs):
        steps = [programs.step_ms_of(run.run(timeout=180)) for run in runs]
    sys.exit(None in steps)


if __name__ == "__main__":
    main()
