"""From pandas frames and Arrow streams, which Polars and pyarrow offer, to the library's data sets."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _native, _values
from ._eager import Array
from ._records import Records
from ._values import UnreadableColumn
from .errors import invalid

# What each column that cannot be read holds, by its name. In the data set such a column has only missing values.
Unreadable = dict[str, str]

_CONTAINERS = (list, tuple, set, dict, np.ndarray)


def is_pandas(data: Any) -> bool:
    return hasattr(type(data), "iloc")


def _nullable_fits_float64(series: Any) -> bool:
    """For pandas' own numeric types, which can hold pd.NA."""
    if series.dtype.kind not in "iu":
        return bool(series.dtype.kind == "f")
    return _values.fits_float64(series.dropna().to_numpy())


def _add_datetimes(dataset: Any, name: str, series: Any) -> None:
    utc = series.to_numpy("datetime64[us]")
    _values.add_column(dataset, name, utc)
    if getattr(series.dtype, "tz", None) is not None:
        as_written = series.dt.tz_localize(None).to_numpy("datetime64[us]")
        offsets = np.nan_to_num((as_written - utc) / np.timedelta64(1, "s"))
        dataset.set_utc_offsets(dataset.width - 1, offsets.astype(np.int32))


def _merges_unlike_values(series: Any, distinct: list[Any]) -> bool:
    """To pandas, True is 1, and times in two zones are one if they are the same moment."""
    if series.dtype != object or set(map(type, distinct)) <= {str}:
        return False
    cells = series.to_numpy()
    if {bool, np.bool_} & set(map(type, cells)):
        return any(_values.family_alone(cell) == "number" for cell in cells if type(cell) is not bool)
    return any(getattr(value, "tzinfo", None) for value in distinct)


def _tags_in(cell: Any) -> list[str]:
    """A single value is one tag, and a missing one none."""
    if isinstance(cell, dict):
        raise UnreadableColumn("dictionaries")
    items = np.atleast_1d(cell).tolist() if isinstance(cell, np.ndarray) else cell
    items = items if isinstance(items, _CONTAINERS) else [items]
    for item in items:
        is_fraction = isinstance(item, float | np.floating) and not item.is_integer() and not np.isnan(item)
        if is_fraction or isinstance(item, _CONTAINERS):
            raise UnreadableColumn("lists of other things than strings or whole numbers")
    tags = [_values.as_text(item) for item in items]
    return sorted(tags) if isinstance(cell, set) else tags


def _add_lists(dataset: Any, name: str, cells: Iterable[Any]) -> None:
    dataset.add_lists(name, [_tags_in(cell) for cell in cells])


def _add_factorized(dataset: Any, name: str, series: Any) -> None:
    try:
        codes, values = series.factorize()
    except TypeError:  # a list cannot be hashed
        _add_lists(dataset, name, series)
        return
    distinct = values.tolist()
    if _merges_unlike_values(series, distinct):
        _values.add_column(dataset, name, series.to_numpy())
        return
    # A missing value has the code -1.
    _values.add_objects(dataset, name, [None, *distinct], codes + 1, series.dtype.name == "category")


def _add_series(dataset: Any, name: str, series: Any) -> None:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iufcm":
        _values.add_column(dataset, name, series.to_numpy())
    elif dtype.kind == "M":
        _add_datetimes(dataset, name, series)
    elif _nullable_fits_float64(series):
        _values.add_column(dataset, name, series.to_numpy(np.float64, na_value=np.nan))
    else:
        _add_factorized(dataset, name, series)


def _add_pandas(dataset: Any, frame: Any) -> Unreadable:
    """Column by column, since pandas offers Arrow only through pyarrow."""
    unreadable: Unreadable = {}
    for label, series in frame.items():
        name = str(label)
        if hasattr(series.dtype, "pyarrow_dtype"):
            table = importlib.import_module("pyarrow").table({name: series.array.__arrow_array__()})
            unreadable |= _add_arrow(dataset, table, needed=())
            continue
        try:
            _add_series(dataset, name, series)
        except UnreadableColumn as error:
            unreadable[name] = str(error)
            dataset.add_numbers(name, np.full(len(series), np.nan), is_date=False)
    return unreadable


def _add_records(dataset: Any, records: Records) -> Unreadable:
    unreadable: Unreadable = {}
    for name, values in records.arrays.items():
        try:
            if values.dtype.kind == "O" and any(isinstance(value, _CONTAINERS) for value in values):
                _add_lists(dataset, name, values)
            else:
                _values.add_column(dataset, name, values)
        except UnreadableColumn as error:
            unreadable[name] = str(error)
            dataset.add_numbers(name, np.full(len(values), np.nan), is_date=False)
    return unreadable


def _refuse_absent_keys(dataset: Any, records: Records, needed: Sequence[str]) -> None:
    """Alone, such a row would lack the column, and other rows must not change that."""
    for position in dataset.positions_of(needed):
        name = dataset.names[position]
        if name in records.first_without:
            row = records.first_without[name]
            raise invalid(f'row {row} of X has no "{name}", which the model needs. For a missing value, pass None')


def is_stream(data: Any) -> bool:
    """Whether its rows are only to be had through Arrow's stream, as those of a query are, and perhaps only once."""
    if not hasattr(type(data), "__arrow_c_stream__") or is_pandas(data):
        return False
    is_held = hasattr(type(data), "__getitem__") and type(data).__module__.partition(".")[0] in ("polars", "pyarrow")
    return not is_held


class Batches:
    """A stream that stands for a frame of its next rows, each time that it is made a data set."""

    ROWS = 1 << 16

    def __init__(self, data: Any) -> None:
        self.stream = _native.ArrowStream(data.__arrow_c_stream__())

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        raise invalid("the Arrow stream has been read already. Make a new one")


def _add_arrow(dataset: Any, table: Any, needed: Sequence[str]) -> Unreadable:
    """A table that came from pandas means what the frame did: its categoricals stay so, and its index goes."""
    first = dataset.width
    is_batched = isinstance(table, Batches)
    stream = table.stream if is_batched else _native.ArrowStream(table.__arrow_c_stream__())
    stream.read(dataset, Batches.ROWS if is_batched else None)
    names = dataset.names
    unreadable: Unreadable = {}
    for position, (content, zone, is_categorical, is_index) in reversed(list(enumerate(stream.columns(), first))):
        try:
            if content:
                raise UnreadableColumn(content)
            if zone:
                dataset.set_utc_offsets(position, _values.utc_offsets_in_zone(dataset.cells(position), zone))
        except UnreadableColumn as error:
            unreadable[names[position]] = str(error)
        if is_index and names[position] not in needed:
            dataset.remove(position)
        elif is_categorical:
            dataset.make_categorical(position)
    return unreadable


def unreadable_error(name: str, content: str) -> Exception:
    return invalid(
        f'column "{name}" holds {content}. A column must hold numbers, strings, dates or lists of tags: '
        f"convert it, or train with ignore={[name]!r}"
    )


def of_frame(frame: Any, *, needed: Sequence[str] | None = None, ignored: Sequence[str] = ()) -> Any:
    """The columns that are used are those `needed`, or else all but those `ignored`. The others may have any type."""
    dataset = _native.Dataset()
    if isinstance(frame, Records):
        unreadable = _add_records(dataset, frame)
        _refuse_absent_keys(dataset, frame, needed or ())
    elif is_pandas(frame):
        unreadable = _add_pandas(dataset, frame)
    else:
        unreadable = _add_arrow(dataset, frame, needed or ())
    if not unreadable:
        return dataset
    used = set(range(dataset.width) if needed is None else dataset.positions_of(needed))
    used -= set(dataset.positions_of(ignored))
    for position, name in enumerate(dataset.names):
        if position in used and name in unreadable:
            raise unreadable_error(name, unreadable[name])
    return dataset


def _column_as_array(dataset: Any, position: int) -> Array:
    cells = dataset.cells(position)
    if isinstance(cells, list):
        return np.array(cells, object)
    if not dataset.holds_dates(position):
        return np.asarray(cells)
    microseconds = np.round(cells * 1e6).astype("timedelta64[us]")
    return np.asarray(np.datetime64(0, "us") + microseconds).astype(object)


def as_array(frame: Any) -> Array:
    """For a model that has no names. NumPy's own conversion would force the columns into one type."""
    dataset = of_frame(frame)
    columns = [_column_as_array(dataset, position) for position in range(dataset.width)]
    return np.column_stack(columns) if columns else np.empty((0, 0))
