"""A run's plan, and each result as it comes, kept as small files until the run is in the Delta tables.

So a run costs two Delta commits however many nodes it has, and one that is killed loses nothing.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any

from lakehouse_dq.catalogue import records
from lakehouse_dq.catalogue.liveness import Liveness
from lakehouse_dq.model.results import Node, Result, Run, RunReport, Status
from lakehouse_dq.storage.locations import Location

_PLAN, _END, _BATCH = "plan.json", "end.json", "results-"


def unfinished(node: Node) -> Result:
    return Result(node=node, status=Status.SKIPPED, messages=("The run was stopped before this ended.",))


class Journal:
    def __init__(self, folder: Location, run: Run, nodes: Sequence[Node]) -> None:
        self.folder, self.run, self._nodes = folder, run, nodes
        self.liveness = Liveness(folder)
        self.reached: dict[str, Result] = {}
        """The last result that was added for each logical id."""
        self._positions = {node.logical_id: position for position, node in enumerate(nodes)}
        self._batches = count()
        self._encoded: dict[int, tuple[Result, records.Record]] = {}

    def begin(self) -> None:
        self.liveness.start()
        plan = {"run": records.run_record(self.run), "nodes": list(map(records.node_record, self._nodes))}
        try:
            (self.folder / _PLAN).write(json.dumps(plan).encode())
        except BaseException:
            self.liveness.stop()
            raise

    def add(self, results: Sequence[Result]) -> None:
        if results:
            self.reached.update({result.node.logical_id: result for result in results})
            batch = self.folder / f"{_BATCH}{next(self._batches):08}.json"
            batch.write(json.dumps(self.records_of(results)).encode())

    def end(self, report: RunReport) -> RunReport:
        """The run's terminal record: this one, unless another process ended the run first."""
        ending = {"run": records.report_record(report), "results": self.records_of(report.results)}
        file = self.folder / _END
        if file.create(json.dumps(ending).encode()) or not (first := _read(file)):
            return report
        return records.read_report(first["run"], list(map(records.read_result, first["results"])))

    def as_abandoned(self) -> RunReport:
        """The results that it reached, and the rest as skipped. It ended at its last sign of life."""
        results, entries = list(map(unfinished, self._nodes)), self.folder.files()
        for entry in entries:
            for record in _read(self.folder / entry.path) or () if entry.path.startswith(_BATCH) else ():
                results[record["position"]] = records.read_result(record)
        signs = [datetime.fromtimestamp(entry.modified, UTC) for entry in entries]
        ended = max([self.run.started_at, *signs, *(r.finished_at for r in results if r.finished_at)])
        return RunReport(run=self.run, results=tuple(results), finished_at=ended, canceled=True)

    def remove(self) -> None:
        (self.folder / _PLAN).remove()
        self.liveness.erase()

    def records_of(self, results: Sequence[Result]) -> list[records.Record]:
        """A result is written several times, and wide diagnostics are slow to encode."""
        found = []
        for result in results:
            known = self._encoded.get(position := self._positions[result.node.logical_id])
            if not known or known[0] != result:
                known = self._encoded[position] = result, records.result_record(result, self.run, position)
            found.append(known[1])
        return found


def abandoned_journals(live: Location) -> Iterator[Journal]:
    for folder in (live / name for name in live.folders()):
        liveness = Liveness(folder)
        # A run takes its lock before it writes its plan, so the plan is looked for first.
        if not (folder / _PLAN).stat():
            if liveness.is_silent() and not liveness.is_live():
                liveness.erase()
        elif not liveness.is_live() and (plan := _read(folder / _PLAN)):
            yield Journal(folder, records.read_run(plan["run"]), list(map(records.read_node, plan["nodes"])))


def _read(file: Location) -> Any:
    """None also for a file that a power cut left empty or short."""
    with suppress(ValueError):
        return json.loads(file.read() or "")
    return None
