"""Run the fixed sample of conformance in sample.json, and fail if fewer entries pass than before.

With --record, write the new counts there, and list the ops that exist in shipped_ops.txt.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
COUNTS = HERE / "sample.json"  # from the arguments of conformance.py to the entries that pass
SHIPPED_OPS = HERE / "shipped_ops.txt"


def run(arguments: str) -> dict[str, str]:
    """Return the status of each entry, and print the report without the missing ones."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        command = [sys.executable, str(HERE / "conformance.py"), *arguments.split()]
        command += ["--min-pass", "0", "--json", str(results)]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        for line in done.stdout.splitlines():
            if not line.startswith(("MISSING", "left out")):
                print(line, flush=True)
        done.check_returncode()
        return {entry["name"]: entry["status"] for entry in json.loads(results.read_text())}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    record = parser.parse_args().record
    recorded = json.loads(COUNTS.read_text())
    statuses = {arguments: run(arguments) for arguments in recorded}
    counts = {arguments: [*found.values()].count("pass") for arguments, found in statuses.items()}
    for arguments, count in counts.items():
        print(f"{arguments}: {count} pass, and at least {recorded[arguments]} must")
    if any(count < recorded[arguments] for arguments, count in counts.items()):
        print(f"Fewer entries pass than {COUNTS.name} records.")
        return 1
    if record:
        ops = next(found for arguments, found in statuses.items() if arguments.startswith("ops"))
        shipped = [name for name, status in ops.items() if status not in ("missing", "empty")]
        SHIPPED_OPS.write_text("".join(f"{name}\n" for name in shipped))
        COUNTS.write_text(json.dumps(counts, indent=2) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
