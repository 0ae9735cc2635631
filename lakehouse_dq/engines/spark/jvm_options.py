"""Options for a local JVM, in which starting and compiling take as long as the queries do."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import pyspark

from lakehouse_dq.engines.spark.delta_jars import cache_folder
from lakehouse_dq.project.files import digest

_HOUR = 3600
_OLDEST_ARCHIVE = 30 * 24 * _HOUR


def jvm_options() -> str:
    options = (
        # With two cores, a second collector thread only waits for the compiler's.
        "-XX:+UseParallelGC" if (os.cpu_count() or 1) > 2 else "-XX:+UseSerialGC",
        # A heap that starts small is collected again and again as it grows.
        "-XX:NewSize=300m",
        "-XX:OldSize=1200m",
        "-XX:MaxTenuringThreshold=2",
        # The tables of a broadcast join outlive a collection, so they are better never copied.
        "-XX:PretenureSizeThreshold=9m",
        "-XX:ReservedCodeCacheSize=256m",
        # Loading Spark's classes would otherwise set off several full collections.
        "-XX:MetaspaceSize=384m",
        # The compilers share their cores with the executors, so they are kept for the loops over rows.
        "-XX:Tier3InvocationThreshold=600",
        "-XX:Tier3MinInvocationThreshold=300",
        "-XX:Tier3BackEdgeThreshold=15000",
        "-XX:Tier4BackEdgeThreshold=100000",
        "-XX:Tier4InvocationThreshold=300000",
        "-XX:Tier4MinInvocationThreshold=30000",
        "-XX:Tier4CompileThreshold=400000",
        "-XX:+UnlockDiagnosticVMOptions",
        f"-XX:CompilerDirectivesFile={Path(__file__).with_name('compiler_directives.json')}",
        *_class_archive(),
    )
    return " ".join('"' + option.replace("\\", "\\\\").replace('"', '\\"') + '"' for option in options)


def forget_classes() -> bool:
    """Whether any had been saved."""
    archives = list(cache_folder().glob("classes-*.jsa"))
    with suppress(OSError):
        for archive in archives:
            archive.unlink()
    return bool(archives)


def _class_archive() -> list[str]:
    """Classes that an earlier JVM parsed, and saved as it exited. Java ignores a file that is unfit.

    Saving slows that JVM, so it is the second: a machine that is thrown away after one run never pays.
    """
    with suppress(OSError):
        home = os.environ.get("JAVA_HOME")
        java = Path(shutil.which("java", path=home and str(Path(home, "bin"))) or "").resolve()
        spark = Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent, "jars")
        versions = (f"{path}@{path.stat().st_mtime}" for path in (java, spark))
        archive = cache_folder() / f"classes-{digest(*versions)[:16]}.jsa"
        _remove_unwanted(archive)
        if archive.exists():
            return (
                [f"-XX:SharedArchiveFile={archive}", "-XX:+VerifySharedSpaces"] if _is_whole(archive) else []
            )
        if (sign := archive.with_suffix(".wanted")).exists():
            # Only one process can move it, and the empty archive tells the others to do without.
            sign.rename(archive).touch()
            return [f"-XX:ArchiveClassesAtExit={archive}"]
        sign.parent.mkdir(parents=True, exist_ok=True)
        sign.touch()
    return []


def _remove_unwanted(wanted: Path) -> None:
    for archive in wanted.parent.glob("classes-*.jsa"):
        age = time.time() - archive.stat().st_mtime
        if (age > _HOUR and not _is_whole(archive)) or (age > _OLDEST_ARCHIVE and archive != wanted):
            archive.unlink()


def _is_whole(archive: Path) -> bool:
    """The JVM writes the header last."""
    with archive.open("rb") as content:
        return any(content.read(4))
