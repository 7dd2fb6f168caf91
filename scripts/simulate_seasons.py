"""Play seeded seasons through the night's stages, and check what every recipient heard.

python -m scripts.simulate_seasons 0 1000
"""

import logging
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.simulation.stage import play


def main(first_seed: int, end_seed: int) -> int:
    logging.disable(logging.WARNING)
    checked: Counter[str] = Counter()
    failed = []
    for seed in range(first_seed, end_seed):
        with tempfile.TemporaryDirectory() as folder:
            violations, tally = play(seed, Path(folder))
        checked.update(tally)
        if violations:
            failed.append(seed)
        print(f"Seed {seed}:", "\n  ".join(violations) or "no violation", flush=True)
    print(f"{end_seed - first_seed} seasons. Seeds that failed: {failed or 'none'}.")
    print(", ".join(f"{name}: {count:,}" for name, count in sorted(checked.items())))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
