"""Starts this process's one JVM, quietly. It then serves every later run, and ends with the process."""

import os
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from importlib import import_module
from tempfile import TemporaryFile, gettempdir

from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from lakehouse_dq.engines.spark.delta_jars import delta_jars
from lakehouse_dq.engines.spark.jvm_options import forget_classes, jvm_options
from lakehouse_dq.model.errors import EvaluationError

STARTED_BY_US = "spark.lakehouse_dq.started"
_QUIET = {
    STARTED_BY_US: "true",
    "spark.app.name": "lakehouse-dq",
    "spark.log.level": "OFF",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.memory": "4g",
    # Nodes run side by side, and a small check should not queue behind a large load.
    "spark.scheduler.mode": "FAIR",
}
_LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": str(os.cpu_count() or 1),
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",
    "spark.sql.warehouse.dir": f"{gettempdir()}/ldq-warehouse-{os.getpid()}",
    "spark.databricks.delta.snapshotPartitions": "1",
    # No network to cross, so a lookup table is cheaper to share than to shuffle.
    "spark.sql.autoBroadcastJoinThreshold": "32m",
    # One class loader for all runs, so that generated code is compiled once.
    "spark.sql.artifact.isolation.enabled": "false",
    # Each plan is printed for a UI that is off.
    "spark.sql.ui.explainMode": "simple",
    # The JVM never compiles a longer method, and a scan for many rules makes one.
    "spark.sql.codegen.hugeMethodLimit": "8000",
    # Each task that aggregates or sorts would start by clearing a page of 64 MB.
    "spark.buffer.pageSize": "4m",
    # Checks of different tables often generate the same code, which is then compiled once.
    "spark.sql.codegen.useIdInClassName": "false",
    "spark.sql.codegen.cache.maxEntries": "1000",
}
_JAVA_OPTIONS = "spark.driver.extraJavaOptions"
_DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
# Only these must be known as the JVM starts. The rest, which may be credentials, stay off its command line.
_AT_LAUNCH = ("spark.master", "spark.driver.", "spark.jars", "spark.files", "spark.submit.")
_starting = threading.Lock()


def existing_session() -> SparkSession | None:
    with suppress(PySparkRuntimeError):
        return SparkSession.active()
    return None


def process_session(
    config: Mapping[str, str], create: Callable[[Mapping[str, str]], SparkSession] | None = None
) -> SparkSession:
    """The session that this process has, or else a new one with this configuration."""
    with _starting:
        if session := existing_session():
            return session
        settings = _settings(config)
        if SparkContext._gateway is None:
            try:
                _launch(settings)
            except EvaluationError as error:
                # Java crashes, and names its report, on an archive that has been cut short.
                if "hs_err" not in error.found or not forget_classes():
                    raise
                _launch(settings := _settings(config))
        with ThreadPoolExecutor(1) as aside:
            # Collecting a frame imports it, and a core is idle now.
            aside.submit(import_module, "pandas")
            session = (
                create(settings) if create else SparkSession.builder.config(map=dict(settings)).getOrCreate()
            )
        if settings.get("spark.master", "").startswith("local") and "PYSPARK_PYTHON" not in os.environ:
            session.sparkContext.pythonExec = sys.executable
        return session


def _settings(config: Mapping[str, str]) -> dict[str, str]:
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        # Under spark-submit, the master and the jars are already chosen.
        return dict(config)
    master = config.get("spark.master", "local[*]")
    settings = {**_QUIET, **(_LOCAL if master.startswith("local") else {}), "spark.master": master, **config}
    if master.startswith("local") and _JAVA_OPTIONS not in config and SparkContext._gateway is None:
        settings[_JAVA_OPTIONS] = jvm_options(config)
    if "Delta" not in config.get("spark.sql.extensions", "") and (jars := delta_jars(config)):
        for key, ours in {**_DELTA, "spark.jars": ",".join(jar.as_uri() for jar in jars)}.items():
            is_list = key in ("spark.jars", "spark.sql.extensions")
            settings[key] = f"{ours},{config[key]}" if is_list and key in config else config.get(key, ours)
    return settings


def _launch(settings: Mapping[str, str]) -> None:
    early = [(key, value) for key, value in settings.items() if key.startswith(_AT_LAUNCH)]
    with TemporaryFile() as log, ExitStack() as undo:
        if settings.get("spark.master", "").startswith("local") and "SPARK_LOCAL_IP" not in os.environ:
            # Else Spark looks up the host's name, which a container may not be able to resolve.
            os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
            undo.callback(os.environ.pop, "SPARK_LOCAL_IP")
        try:
            gateway = launch_gateway(SparkConf(False).setAll(early), {"stdout": log, "stderr": log})  # type: ignore[no-untyped-call]
        except PySparkRuntimeError:
            log.seek(0)
            lines = [line for line in log.read().decode(errors="replace").splitlines() if line[:1].strip()]
            raise EvaluationError(
                f"Spark did not start: {' '.join(lines[-3:])[-600:]}",
                "It needs Java 17 or later. Check that, and `spark` in ldq.yaml.",
            ) from None
    SparkContext._ensure_initialized(gateway=gateway)
