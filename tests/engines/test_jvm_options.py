import os
import re

import pytest

pytestmark = pytest.mark.spark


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


def test_spark_starts_with_little_memory_and_a_cache_that_needs_quotes(project, tmp_path, monkeypatch):
    from lakehouse_dq.engines.spark.delta_jars import cache_folder
    from lakehouse_dq.engines.spark.jvm_options import jvm_options

    usual = cache_folder()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "it's a $cache"))
    jvm_options(), jvm_options()
    next(cache_folder().glob("*.jsa")).write_bytes(b"not an archive")
    for jars in usual.glob("delta-*"):
        (cache_folder() / jars.name).symlink_to(jars)
    project.configure(spark={"config": {"spark.driver.memory": "512m"}})

    process = project.start_ldq("query", "SELECT 6 * 7 AS answer", "--engine=spark")

    assert "42" in process.communicate()[0]
    assert process.returncode == 0
