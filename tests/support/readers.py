"""Reads a table, or a Parquet file, through other tools: each gives lists by column name."""

from pathlib import Path

from .library import conda_package
from .records import fold_stacks


def _pyarrow():
    pyarrow, parquet = conda_package("pyarrow"), conda_package("pyarrow.parquet")
    return lambda given: (
        parquet.read_table(given) if isinstance(given, Path) else pyarrow.table(given)
    ).to_pydict()


def _pandas():
    conda_package("pyarrow")
    pandas = conda_package("pandas")
    return lambda given: (
        pandas.read_parquet(given) if isinstance(given, Path) else given.to_pandas()
    ).to_dict("list")


def _polars():
    polars = conda_package("polars")
    return lambda given: (
        polars.read_parquet(given) if isinstance(given, Path) else polars.DataFrame(given)
    ).to_dict(as_series=False)


def _duckdb():
    connection = conda_package("duckdb").connect(config={"autoinstall_known_extensions": False})

    def read(given):
        if isinstance(given, Path):
            result = connection.read_parquet(str(given))
        else:
            result = connection.sql("select * from given")
        rows = result.fetchall()
        return {
            name: [list(row[n]) if isinstance(row[n], tuple) else row[n] for row in rows]
            for n, name in enumerate(result.columns)
        }

    return read


# Each makes the function, or skips the test.
READERS = {"pyarrow": _pyarrow, "pandas": _pandas, "polars": _polars, "duckdb": _duckdb}


def expected_columns(written) -> dict[str, dict[str, list]]:
    """By event, for a written trace with instances and with no field named as a common column."""
    tables = {}
    for record in fold_stacks(written.records()):
        common = {"ts": record.ts, "cpu": record.cpu, "pid": record.pid}
        row = {**common, "instance": record.instance, "common_callchain": record.ips}
        for name, value in {**row, **record.fields}.items():
            tables.setdefault(record.name, {}).setdefault(name, []).append(value)
    return tables
