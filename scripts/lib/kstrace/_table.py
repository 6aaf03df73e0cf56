"""A table of records, by columns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn, overload

import _kstrace

from ._column import Column, numpy
from ._optional import require

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._labels import Labels

COMMON = ("ts", "cpu", "pid", "event", "offset", "instance")


class Table:
    """Records in time order. A column is a read-only NumPy array: `table["ts"]` or `table.ts`."""

    def __init__(
        self,
        event: str | None,
        common_count: int,
        memory: list[_kstrace.Column],
        labels: Labels | None = None,
    ) -> None:
        columns = [Column(item) for item in memory]
        self._event = event
        self._labels = labels
        self._common_count = common_count
        self._columns = {column.name: column for column in columns}
        aliases = {f"common_{name}": column for name, column in zip(COMMON, columns[:common_count])}
        self._known = {**aliases, **self._columns}

    def keys(self) -> list[str]:
        """The names of the columns."""
        return list(self._columns)

    def codes(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """A text column as it is stored: `texts[codes]` is `table[name]`. Gives both."""
        column = self._column(name, "text")
        return column.values, column.texts

    def flat(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """A column of arrays or bytes as it is stored: the bounds of its rows, and all elements.

        Row i is `elements[bounds[i]:bounds[i + 1]]`.
        """
        column = self._column(name, "array", "bytes")
        return column.bounds, column.values

    def labels(self, name: str) -> NDArray[Any]:
        """The labels of a field's values, as objects: a str, or None where a value has none."""
        field = self._column(name).name
        if not self._labels or field not in self._labels.fields:
            others = ", ".join(self._labels.fields if self._labels else []) or "none"
            raise _kstrace.UsageError(f"{name} has no labels; the columns that do: {others}")
        labels: NDArray[Any] = self._labels.column(field, self._columns).array.copy()
        return labels

    def to_pandas(self, *, labels: bool = False) -> Any:
        """A DataFrame with its own copy of the columns. Texts are categorical.

        With `labels`, each field that has labels also gets a categorical column FIELD_label.
        """
        pandas = require("pandas", "to_pandas()")
        table = self._with_labels() if labels else self
        columns = {name: column.for_pandas(pandas) for name, column in table._columns.items()}
        return pandas.DataFrame(columns, copy=True)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _kstrace.export_arrow([column.memory for column in self._columns.values()])

    def __array__(self, *arguments: object, **options: object) -> NoReturn:
        """Or NumPy and pandas would take a table for the list of its columns' names."""
        raise TypeError('a Table is not one array; use table["name"] or table.to_pandas()')

    def __len__(self) -> int:
        return next((column.rows for column in self._columns.values()), 0)

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __contains__(self, name: object) -> bool:
        return name in self._known

    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...

    @overload
    def __getitem__(self, key: slice | NDArray[Any] | list[bool]) -> Table: ...

    def __getitem__(self, key: Any) -> NDArray[Any] | Table:
        """A column by its name, or a table with a copy of some rows: a slice, mask or numbers."""
        rows = None if isinstance(key, str) else self._rows(key)
        if rows is None:
            array: NDArray[Any] = self._column(key).array
            return array
        taken = [column.memory.take(rows) for column in self._columns.values()]
        return Table(self._event, self._common_count, taken, self._labels)

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name not in self._known:
            raise AttributeError(self._explain_missing(name))
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._known]

    def __copy__(self) -> Table:
        return self  # as it never changes

    def __deepcopy__(self, memo: object) -> Table:
        return self

    def __reduce__(self) -> str:
        raise TypeError("a Table cannot be pickled; use dict(table) or table.to_pandas()")

    def __repr__(self) -> str:
        from ._display import as_text

        return as_text(self._title(), list(self._columns.values()))

    def _repr_html_(self) -> str:
        from ._display import as_html

        return as_html(self._title(), list(self._columns.values()))

    def _rows(self, key: Any) -> Any:
        """The numbers of the selected rows; None if `key` is no slice, mask or such numbers."""
        np = numpy()
        if isinstance(key, slice):
            return np.arange(*key.indices(len(self)), dtype="i8")
        mask = np.asarray(key if isinstance(key, list) or hasattr(key, "dtype") else None)
        if mask.dtype == "i8" and mask.ndim == 1:
            return np.arange(len(self), dtype="i8")[mask]
        if mask.dtype != bool:
            return None
        if mask.shape != (len(self),):
            raise IndexError(
                f"a mask needs one value for each of the {len(self)} rows, not {mask.shape}"
            )
        return np.flatnonzero(mask).astype("i8", copy=False)

    def _with_labels(self) -> Table:
        if not self._labels:
            return self
        added = [self._labels.column(field, self._columns) for field in self._labels.fields]
        memory = [column.memory for column in (*self._columns.values(), *added)]
        return Table(self._event, self._common_count, memory)

    def _title(self) -> str:
        return f"{self._event or 'all records'}: {len(self):,} row{'s' * (len(self) != 1)}"

    def _explain_missing(self, name: object) -> str:
        missing = f"the table has no column {name!r}"
        if not isinstance(name, str) or name in ("head", "tail"):
            return f"{missing}; select rows with a slice or a mask, as in table[:5]"
        field = name.removesuffix("_label")
        if self._labels and field in self._labels.fields:
            return f"{missing}; use labels({field!r}) or to_pandas(labels=True)"
        return f"{missing}; it has {', '.join(self._columns)}"

    def _column(self, name: str, *kinds: str) -> Column:
        if not isinstance(name, str) or name not in self._known:
            raise KeyError(self._explain_missing(name))
        column = self._known[name]
        if kinds and column.kind not in kinds:
            raise _kstrace.UsageError(f"{name} holds {column.type_name}, not {' or '.join(kinds)}")
        return column
