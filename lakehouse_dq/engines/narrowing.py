"""What both engines do with the sides of a comparison when a hash of each row cannot narrow them."""

from lakehouse_dq.engines.protocol import Engine, Frame, Narrowed
from lakehouse_dq.sql import build
from lakehouse_dq.sql.types import Schema, is_flat


def can_hash(schema: Schema) -> bool:
    """Neither engine's hash tells all nested values apart."""
    return all(map(is_flat, schema.values()))


def held_whole(engine: Engine, first: Frame, second: Frame) -> Narrowed:
    held = [engine.hold(side) for side in (first, second)]
    count = build.select([build.count_rows()], "side")
    sizes = [engine.collect(engine.query(count, {"side": side})).item() for side in held]
    return Narrowed(held[0], held[1], *sizes)
