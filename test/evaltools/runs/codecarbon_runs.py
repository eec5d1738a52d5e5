"""Runs CodeCarbon. The figures are from what its tracker returns when it stops."""

import csv
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from codecarbon import OfflineEmissionsTracker
from figures import FAIL, PASS, Gate, Metric, Reading, expect, require


@dataclass
class Footprint:
    kg: float = 0
    gpu_hours: float = 0

    def add(self, data: Any) -> None:
        self.kg += data.emissions
        self.gpu_hours += data.duration * data.gpu_count / 3600


def tracker(folder: str, **options: Any) -> Any:
    """The offline tracker, unlike the usual one, asks no service where the machine is."""
    Path(folder).mkdir(exist_ok=True)
    return OfflineEmissionsTracker(
        country_iso_code="USA",
        output_dir=folder,
        gpu_ids=[0, 1],
        force_cpu_power=500_000,
        force_ram_power=10,
        log_level="error",
        **options,
    )


def work() -> None:
    time.sleep(0.3)


def track(meter: Any, total: Footprint) -> None:
    """Track some work, and write a row halfway through it."""
    meter.start()
    work()
    meter.flush()
    work()
    meter.stop()
    total.add(meter.final_emissions_data)


def reading(name: str, file: Path, total: Footprint) -> None:
    require(total.kg > 0 and total.gpu_hours > 0, "it measures emissions and the time of the GPUs")
    figures = {"co2e_kg": Metric(total.kg), "gpu_hours": Metric(total.gpu_hours)}
    expect(Reading(name, str(file), "codecarbon", figures))


def gates(folder: str, files: int, total: Footprint) -> None:
    """A model card that states the tracker's figures passes with the whole folder, and one that doubles them fails."""
    written = {f"docs/audits/{file.name}": str(file) for file in Path(folder).iterdir()}
    require(len(written) == files, f"it writes {files} files to {folder}, and not {sorted(written)}")
    for claim, times, statuses in (("true", 1, PASS), ("doubled", 2, FAIL)):
        card = Path(f"{folder}-{claim}.md")
        card.write_text(
            f"---\nlicense: mit\nco2_eq_emissions: {total.kg * 1000 * times:.9f}\n---\n\n# A model\n\n"
            f"## Environmental footprint\n\nTraining took {total.gpu_hours * times:.9f} GPU-hours.\n"
        )
        expect(Gate(f"{folder} {claim}", "AIEV-24", {**written, "docs/cards/model-card.md": str(card)}, statuses))


def two_runs() -> None:
    total = Footprint()
    track(tracker("good"), total)
    track(tracker("good"), total)
    reading("good", Path("good/emissions.csv"), total)
    gates("good", 1, total)


def restarted() -> None:
    """The duration starts again with each start, while the emissions go on from where they were."""
    meter, total = tracker("restarted"), Footprint()
    for _ in range(2):
        meter.start()
        work()
        meter.stop()
        total.add(meter.final_emissions_data)
    total.kg = meter.final_emissions
    reading("restarted", Path("restarted/emissions.csv"), total)


def tasks() -> None:
    """The file of tasks has a row for each task, and emissions.csv has the same run again."""
    meter, total = tracker("tasks"), Footprint()
    for name in ("load", "train", "check"):
        meter.start_task(name)
        work()
        total.add(meter.stop_task())
    meter.stop()
    (file,) = Path("tasks").glob("emissions_*.csv")
    reading("tasks", file, total)
    gates("tasks", 2, total)


def live() -> None:
    total = Footprint()
    track(tracker("live", live_output_file="auto", measure_power_secs=0.1, api_call_interval=1), total)
    (file,) = Path("live").glob("emissions_*.csv")
    reading("live", file, total)
    gates("live", 2, total)


def upgraded() -> None:
    """CodeCarbon moves a file aside when an earlier version, with fewer columns, wrote it."""
    total, file = Footprint(), Path("upgraded/emissions.csv")
    track(tracker("upgraded"), total)
    rows = list(csv.reader(file.read_text().splitlines()))
    with file.open("w", newline="") as older:
        csv.writer(older).writerows(row[:-1] for row in rows)
    track(tracker("upgraded"), total)
    gates("upgraded", 2, total)


def main() -> None:
    two_runs()
    restarted()
    tasks()
    live()
    upgraded()


if __name__ == "__main__":
    main()
