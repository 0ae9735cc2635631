import os
import re
import shutil

import pytest

pytestmark = pytest.mark.spark

CRASHING_JAVA = """#!/bin/sh
case "$*" in *SharedArchiveFile*) case "$1" in -cp*) echo "# hs_err_pid1.log"; exit 1;; esac;; esac
exec {java} "$@"
"""


@pytest.fixture(autouse=True)
def jdk(tmp_path, monkeypatch):
    """This machine's Java, going by the name of 17."""
    java = tmp_path / "jdk/bin/java"
    java.parent.mkdir(parents=True)
    java.write_text(f'#!/bin/sh\nexec {shutil.which("java")} "$@"\n')
    java.chmod(0o755)
    (tmp_path / "jdk/release").write_text('JAVA_VERSION="17.0.1"')
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "jdk"))
    return tmp_path / "jdk"


def test_the_second_start_saves_its_classes_and_later_ones_use_them(tmp_path, monkeypatch):
    from lakehouse_dq.engines.spark.jvm_options import jvm_options

    def start():
        return re.findall("ArchiveClassesAtExit|SharedArchiveFile", jvm_options())

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert [start(), start(), start()] == [[], ["ArchiveClassesAtExit"], []]
    (archive,) = tmp_path.glob("*/*.jsa")

    # That JVM was killed, so another takes its place.
    os.utime(archive, (0, 0))
    assert [start(), start()] == [[], ["ArchiveClassesAtExit"]]

    archive.write_bytes(b"head")
    assert start() == ["SharedArchiveFile"]


def saved_classes(cache, monkeypatch):
    from lakehouse_dq.engines.spark.delta_jars import cache_folder
    from lakehouse_dq.engines.spark.jvm_options import jvm_options

    usual = cache_folder()
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    jvm_options(), jvm_options()
    for jars in usual.glob("delta-*"):
        (cache_folder() / jars.name).symlink_to(jars)
    (archive,) = cache_folder().glob("*.jsa")
    archive.write_bytes(b"not an archive")
    return archive


def test_spark_starts_with_little_memory_and_a_cache_that_needs_quotes(project, tmp_path, monkeypatch):
    saved_classes(tmp_path / "it's a $cache", monkeypatch)
    project.configure(spark={"config": {"spark.driver.memory": "512m"}})

    process = project.start_ldq("query", "SELECT 6 * 7 AS answer", "--engine=spark")

    assert "42" in process.communicate()[0]
    assert process.returncode == 0


def test_a_jvm_that_crashes_is_started_again_without_the_saved_classes(project, tmp_path, monkeypatch, jdk):
    from lakehouse_dq.engines.spark.jvm_options import jvm_options

    (jdk / "bin/java").write_text(CRASHING_JAVA.format(java=shutil.which("java")))
    archive = saved_classes(tmp_path / "cache", monkeypatch)
    assert str(archive) in jvm_options()

    process = project.start_ldq("query", "SELECT 6 * 7 AS answer", "--engine=spark")

    assert "42" in process.communicate()[0]
    assert not archive.exists()


def test_no_classes_are_saved_where_java_could_not_use_them(tmp_path, monkeypatch, jdk):
    from lakehouse_dq.engines.spark.jvm_options import jvm_options

    saved_classes(tmp_path, monkeypatch)
    assert "Archive" not in jvm_options({"spark.driver.extraClassPath": "classes"})
    with monkeypatch.context() as configured:
        configured.setenv("SPARK_CONF_DIR", "conf")
        assert "Archive" not in jvm_options()
    assert "Archive" in jvm_options()
    (jdk / "release").write_text('JAVA_VERSION="21.0.1"')
    assert "Archive" not in jvm_options()
