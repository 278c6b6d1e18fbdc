"""Prometheus's text format. It is read from the database, so every web process gives the same answer."""

from collections.abc import Iterator

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crowdchat.runtime.gauges import GAUGES
from crowdchat.runtime.processes import process_health

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_OF_A_PROCESS = {
    "memory_bytes": (None, "Resident memory"),
    "cpu_seconds_total": (None, "Processor time"),
    "sockets": (process_health.WEB, "Open WebSockets"),
    "turns_total": (process_health.WEB, "Turns acknowledged"),
    "turn_seconds_total": (process_health.WEB, "Time from reading those turns to their being stored"),
    "frames_refused_total": (process_health.WEB, "Frames that broke a rule or a limit"),
    "starts_refused_total": (
        process_health.WEB,
        "Workers turned away by the limit on starts from one address",
    ),
    "storage_failures_total": (process_health.WEB, "Frames and pages that could not reach their storage"),
    "sweep_failures_total": (process_health.TICKER, "Sweeps that met a fault"),
}


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        processes = GaugeMetricFamily("crowdchat_processes", "Processes heard from lately", labels=["role"])
        for role, count in process_health.living_by_role().items():
            processes.add_metric([role], count)
        yield processes
        pulses = list(process_health.living())
        for name, (only_of, meaning) in _OF_A_PROCESS.items():
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"crowdchat_{name}", meaning, labels=["role", "process"])
            for each in pulses:
                if only_of in (None, each.role):
                    family.add_metric([each.role, each.name], each.counters.get(name, 0))
            yield family
        for gauge in (each for source in GAUGES for each in source()):
            family = GaugeMetricFamily(f"crowdchat_{gauge.name}", gauge.meaning, labels=["study"])
            for study, value in gauge.by_study.items():
                family.add_metric([study], value)
            yield family


def render_metrics() -> bytes:
    return generate_latest(_Installation())
