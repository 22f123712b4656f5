"""The queries that come with gpuprobe, and DuckDB to run them on one machine."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path

import pyarrow as pa

from ._dataset import FILE, Dataset
from ._errors import Error, inert, needing
from ._parquet import all_tables


def queries() -> dict[str, str]:
    """The SQL of each, by its name. DuckDB and Spark take the same text."""
    files = sorted((Path(__file__).parent / "queries").glob("*.sql"))
    return {file.stem: file.read_text("utf-8") for file in files}


def _sql_of(given: str) -> str:
    name = given.strip().lower().replace("_", "-")
    if name in queries():
        return queries()[name]
    if name.endswith(".sql") or os.path.isfile(given):
        try:
            return Path(given).expanduser().read_text("utf-8-sig")
        except OSError as error:
            raise Error(f"{inert(given)}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise Error(f"{inert(given)} is not UTF-8. Save it in that encoding.") from None
    if len(name.split()) < 2:
        raise Error(f'there is no query "{inert(given)}"; there are {", ".join(queries())}.')
    return given


def query(dataset: str | os.PathLike[str], sql: str | os.PathLike[str]) -> pa.Table:
    """Runs a query on what `export()` wrote: one of `queries()` by name, a .sql file, or SQL."""
    folder = Dataset(os.path.expanduser(dataset))
    if not folder.tables():
        raise Error(
            f"{inert(os.fspath(dataset))} is not a dataset. Write one with "
            "`gpuprobe export TRACES -o FOLDER`."
        )
    text = _sql_of(os.fspath(sql))
    words = set(re.findall(r"\w+", text.lower()))
    with needing("duckdb"):
        import duckdb

    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            # A view reads the end of each of its files, so only those that may be used are made.
            for table in words.intersection(folder.tables()):
                files = os.path.join(glob.escape(str(folder.path / table)), "run=*", FILE)
                # In SQL, since `read_parquet().create_view()` takes four times as long.
                database.execute(
                    f'CREATE VIEW "{table}" AS FROM read_parquet({duckdb.ConstantExpression(files)}, '
                    "hive_partitioning = true, union_by_name = true)"
                )
            answer = database.sql(text)
            if answer is None:
                raise Error("the query has no SELECT, so it returns nothing.")
            return answer.to_arrow_table()
    except duckdb.Error as error:
        missing = re.search(r"Table with name (\w+) does not exist", str(error))
        if missing and missing[1].lower() in all_tables():
            raise Error(
                f"the dataset has no table `{missing[1]}`. Export the runs again with it."
            ) from None
        hint = f"\nThe tables are {', '.join(folder.tables())}." if missing else ""
        raise Error("\n".join(map(inert, f"{error}{hint}".splitlines()))) from None
