"""Runs the benchmarks, each in a process of its own, and prints their results as Markdown.

With no topic it runs those on speed. Each topic has more options of its own: python -m benchmarks.TOPIC --help
"""

import os
import platform
import subprocess
import sys
import time

from benchmarks.measuring import parser_for, print_table

# Each topic's runs, with the arguments that docs/benchmarks.md rests on. Alone, some run larger sizes by default.
SPEED = {
    "commands": ["--scales 1 100"],
    "diagnose": [""],
    "report": [""],
    "engine": [""],
    "discrete_filter": [""],
    "dynamics": [""],
    "alarm_speed": [""],
    "reading": ["--repeats 1"],
    "live": [""],
}
_NETWORKS = "--method networks --first-seed 1000"
STUDIES = {
    "false_alarms": [
        "--years 50",
        f"{_NETWORKS} --years 20 --wander 0.1 --minute-years 0",
        f"{_NETWORKS} --engine two-shaft --years 50 --wander 0.1 --minute-years 0",
        f"{_NETWORKS} --engine two-shaft --years 20 --wander 0.25 --minute-years 0",
    ],
    "gross_errors": ["--first 4000 --cases 1000"],
    "dropouts": ["--first 3000"],
    "logging_rates": [""],
    "studies": [
        "--study scenario-1 --study scenario-3 --study plant",
        "--study fleet --method tracker --engines 400",
        f"--study fleet {_NETWORKS} --engines 400",
        f"--study fleet {_NETWORKS} --engines 30 --wear-rate 0.5",
        f"--study fleet {_NETWORKS} --engines 30 --wear-rate 2",
    ],
    "forecast": ["--years 60"],
    "ring": [""],
    "sensors": [""],
    "alarms": [""],
    "fleet": ["--units 48"],
    "live_kills": [""],
    "serve": ["--minutes 1"],
    "servers": [""],
    "live_disorder": ["--trials 40"],
    "performance": [""],
}


def run(topic: str, arguments: str) -> tuple[str, float, str]:
    command = ["-m", f"benchmarks.{topic}", *arguments.split()]
    print(f"\n# {topic} {arguments}".rstrip(), end="\n\n", flush=True)
    start = time.perf_counter()
    status = subprocess.run([sys.executable, *command], check=False).returncode
    return f"`python {' '.join(command)}`", time.perf_counter() - start, "FAILED" if status else "done"


def main() -> None:
    parser, known = parser_for(__doc__), SPEED | STUDIES
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(known))
    parser.add_argument("--studies", action="store_true", help=f"add the long ones: {', '.join(STUDIES)}")
    options = parser.parse_args()
    if unknown := set(options.topics) - set(known):
        parser.error(f"there is no topic {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}")
    topics = dict.fromkeys([*(options.topics or SPEED), *(STUDIES if options.studies else ())])
    print(f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    results = [run(topic, each) for topic in topics for each in (["--quick"] if options.quick else known[topic])]
    print_table("This run", ("Command", "Wall, s", "Result"), results)
    sys.exit(any(result == "FAILED" for *_, result in results))


if __name__ == "__main__":
    main()
