"""Options for a local JVM, in which starting and compiling take as long as the queries do."""

import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pyspark

from lakehouse_dq.engines.spark.delta_jars import cache_folder
from lakehouse_dq.project.files import digest

_HOUR = 3600
_OLDEST_ARCHIVE = 30 * 24 * _HOUR


def jvm_options(config: Mapping[str, str] = {}) -> str:
    options = (
        # With two cores, a second collector thread only waits for the compiler's.
        "-XX:+UseParallelGC" if (os.cpu_count() or 1) > 2 else "-XX:+UseSerialGC",
        # A heap that starts small is collected again and again as it grows.
        "-XX:NewSize=300m",
        "-XX:OldSize=1200m",
        "-XX:MaxTenuringThreshold=2",
        # The tables of a broadcast join outlive a collection, so they are better never copied.
        "-XX:PretenureSizeThreshold=9m",
        "-XX:+UseTransparentHugePages",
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
        *(_class_archive() if _has_only_jars(config) else ()),
    )
    return " ".join('"' + option.replace("\\", "\\\\").replace('"', '\\"') + '"' for option in options)


def _has_only_jars(config: Mapping[str, str]) -> bool:
    """Java cannot save classes if a folder of files comes before Spark's jars."""
    is_configured = "SPARK_CONF_DIR" in os.environ or (_spark_home() / "conf").exists()
    return not (is_configured or "spark.driver.extraClassPath" in config)


def _spark_home() -> Path:
    return Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent)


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
        # Java 21 refuses its own archive of Spark's class path.
        if 'JAVA_VERSION="17' not in (java.parent.parent / "release").read_text():
            return []
        versions = (f"{path}@{path.stat().st_mtime}" for path in (java, _spark_home() / "jars"))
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
