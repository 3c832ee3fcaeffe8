"""Record PyTorch's results: `python tests/programs/record.py [GROUP ...]`.

Run it where PyTorch 2.13 is installed with the libraries of both requirements files.
"""

import json
import sys
from pathlib import Path

from digests import digest
from library_cases import GROUPS, cases_of, run

if __name__ == "__main__":
    if "tcore" in sys.modules:
        sys.exit("record.py needs PyTorch itself, and `import torch` gave tcore")
    for group in sys.argv[1:] or GROUPS:
        lines = [
            f"{json.dumps(name)}: {json.dumps(digest(run(case)))}"
            for name, case in cases_of(group).items()
        ]
        path = Path(__file__).with_name("recorded") / f"{group}.json"
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
