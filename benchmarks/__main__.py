"""Runs the benchmarks, each in a process of its own, and prints their results as Markdown.

With no topic it runs those on speed. Each topic has more options of its own: python -m benchmarks.TOPIC --help
"""

import os
import platform
import subprocess
import sys
import time

from benchmarks.measuring import parser_for, print_table

# Each topic's arguments in a run without --quick. Alone, some run larger sizes by default.
SPEED = {
    "commands": [],
    "diagnose": [],
    "report": [],
    "engine": [],
    "discrete_filter": [],
    "dynamics": [],
    "sensors": ["--quick"],
    "alarm_speed": [],
    "reading": ["--repeats", "1"],
    "live": ["--quick"],
}
STUDIES = (
    "false_alarms",
    "gross_errors",
    "studies",
    "forecast",
    "ring",
    "alarms",
    "fleet",
    "live_kills",
    "serve",
    "servers",
    "live_disorder",
    "performance",
)


def run(topic: str, arguments: list[str]) -> tuple[str, float, str]:
    command = ["-m", f"benchmarks.{topic}", *arguments]
    print(f"\n# {topic}\n", flush=True)
    start = time.perf_counter()
    status = subprocess.run([sys.executable, *command], check=False).returncode
    return f"`python {' '.join(command)}`", time.perf_counter() - start, "FAILED" if status else "done"


def main() -> None:
    parser, known = parser_for(__doc__), (*SPEED, *STUDIES)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(known))
    parser.add_argument("--studies", action="store_true", help=f"add the long ones: {', '.join(STUDIES)}")
    options = parser.parse_args()
    if unknown := set(options.topics) - set(known):
        parser.error(f"there is no topic {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}")
    topics = dict.fromkeys([*(options.topics or SPEED), *(STUDIES if options.studies else ())])
    print(f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    results = [run(topic, ["--quick"] if options.quick else SPEED.get(topic, [])) for topic in topics]
    print_table("This run", ("Command", "Wall, s", "Result"), results)
    sys.exit(any(result == "FAILED" for *_, result in results))


if __name__ == "__main__":
    main()
