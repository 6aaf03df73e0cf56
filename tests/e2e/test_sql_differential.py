"""Random queries give the same rows as on ordinary SQLite tables with what the test wrote."""

import random
import sqlite3
import warnings
from collections import Counter, defaultdict

import pytest
from support.analyses import FORMATS, START, Story
from support.events import SOFTIRQ_ENTRY, SYS_ENTER, SYS_EXIT, TICK
from support.formats import EventFormat
from support.library import IN_PROCESS, kstrace
from support.sql_queries import Column, Generator

pytestmark = IN_PROCESS

THING = EventFormat(
    "test:thing", "long a; u64 big; s8 tiny; char word[8]; u8 blob[2]; long list[2]"
)
WORDS = ["", "5", "05", "5.0", "x", "X", "x ", "xy", "é", "it's"]
NUMBERS = [*range(-3, 7), -(2**63), 2**63 - 1, 2**53 + 1]
NAMES = {1: "sh", 2: "SH", 3: "5", 4: "x"}
SOFTIRQS = {0: "HI", 1: "TIMER", 3: "NET_RX", 7: "0x7"}  # as the kernel prints them
SYSCALLS = {0: "read", 1: "write", 3: "close"}
ERRORS = {-2: "ENOENT", -11: "EAGAIN"}
STACKS = ["", "main", "main;x", "main;X;read"]
SMALL = [
    "test__thing",
    "irq__softirq_entry",
    "span__syscall",
    "raw_syscalls__sys_exit",
    "tasks",
    "some_things",
]
VIEW = "CREATE VIEW some_things AS SELECT * FROM test__thing WHERE a >= tiny AND common_cpu > 0"
TYPES = {int: "INTEGER", str: "TEXT", bytes: "BLOB"}


class Twins:
    """A trace, and the rows that each of its tables must have."""

    def __init__(self, kind):
        self.story, self.rows = Story(kind, NAMES), defaultdict(list)
        self.random = random.Random(1)
        self.calls, self.ts = {}, 0
        for _ in range(250):
            pid = self.random.choice(list(NAMES))
            self.random.choice([self.add_thing, self.add_softirq, self.add_syscall])(pid)
            for _ in range(20):  # so that there is more than one batch
                self.add(TICK(n=self.ts % 97), pid, n=self.ts % 97)
        for pid in list(self.calls):
            self.add_syscall(pid)
        for pid, comm in NAMES.items():
            times = [row["common_ts"] for row in self.rows["events"] if row["common_pid"] == pid]
            task = {"first_ts": times[0], "last_ts": times[-1], "events": len(times)}
            self.rows["tasks"].append({"pid": pid, "comm": comm, **task})

    def add(self, payload, pid, stack="", **columns):
        self.ts += self.random.choice([1, 2, 10])
        cpu, name = self.random.randrange(3), payload.format.full_name
        self.story.add(self.ts, payload, cpu, pid, stack=stack)
        common = {"common_ts": START + self.ts, "common_cpu": cpu, "common_pid": pid}
        common |= {"common_comm": NAMES[pid], "common_offset": self.ts}
        self.rows[name.replace(":", "__")].append(common | columns)
        self.rows["events"].append(common | {"name": name})
        for depth, symbol in enumerate(filter(None, reversed(stack.split(";")))):
            frame = {"depth": depth, "ip": self.story.address(symbol) + 4 - 2**64, "symbol": symbol}
            self.rows["frames"].append({"common_offset": self.ts, **frame})
        return common

    def add_thing(self, pid):
        a, big, word = map(self.random.choice, [NUMBERS, NUMBERS, WORDS])
        tiny, blob = self.random.randrange(-2, 6), self.random.choice([b"5\0", b"xy"])
        fields = {"a": a, "tiny": tiny, "word": word, "blob": blob}
        payload = THING(**fields, big=big % 2**64, list=[tiny, 1])
        self.add(payload, pid, self.random.choice(STACKS), **fields, big=big, list=f"[{tiny},1]")

    def add_softirq(self, pid):
        vec = self.random.choice(list(SOFTIRQS))
        self.add(SOFTIRQ_ENTRY(vec=vec), pid, vec=vec, vec_label=SOFTIRQS[vec])

    def add_syscall(self, pid):
        if pid not in self.calls:
            number = self.random.choice(list(SYSCALLS))
            stack = self.random.choice(STACKS)
            self.calls[pid] = number, self.add(SYS_ENTER(id=number), pid, stack, id=number)
            return
        (number, entry), ret = self.calls.pop(pid), self.random.choice([0, 5, *ERRORS])
        labels = {"id_label": SYSCALLS[number], "ret_label": ERRORS.get(ret)}
        end = self.add(SYS_EXIT(id=number, ret=ret), pid, ret=ret, **labels)
        span = {"start": entry["common_ts"], "duration": end["common_ts"] - entry["common_ts"]}
        span |= {"common_offset": entry["common_offset"], "name": SYSCALLS[number], "ret": ret}
        self.rows["span__syscall"].append(end | span)

    def plain_database(self):
        database = sqlite3.connect(":memory:")
        for table, rows in self.rows.items():
            types = {k: TYPES[type(v)] for row in rows for k, v in row.items() if v is not None}
            database.execute(f"CREATE TABLE {table}({', '.join(map(' '.join, types.items()))})")
            database.executemany(f"INSERT INTO {table} VALUES (:{', :'.join(types)})", rows)
        database.execute(VIEW)
        return database

    def columns(self):
        """Only kstrace knows the real offsets, so those serve only to join."""
        tables = {
            table: [
                Column(
                    name, list(dict.fromkeys(row[name] for row in rows))[:: 1 + len(rows) // 999]
                )
                for name in rows[0]
                if name != "common_offset"
            ]
            for table, rows in self.rows.items()
        }
        tables["some_things"] = list(tables["test__thing"])
        for table in "test__thing", "span__syscall", "test__tick":
            tables[table].append(Column("rowid", [1, 2, 9, 40]))
        return tables


def rows_of(table):
    columns = [table[name].tolist() for name in table]
    return [tuple(None if value != value else value for value in row) for row in zip(*columns)]


def differs(query, found, plain):
    expected = plain.execute(query.text, query.parameters).fetchall()
    if query.is_ordered:
        return found != expected
    if not query.unlimited:
        return Counter(found) != Counter(expected)
    allowed = Counter(plain.execute(query.unlimited, query.parameters))
    return len(found) != len(expected) or bool(Counter(found) - allowed)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("count", [200, pytest.param(4000, marks=pytest.mark.long)])
def test_random_queries(kind, count):
    warnings.simplefilter("ignore", kstrace.TraceWarning)  # a mark would import it even to skip
    twins = Twins(kind)
    arguments, plain = twins.story.write(), twins.plain_database()
    generator = Generator(f"{kind} {count}", twins.columns(), SMALL)
    wrong, with_rows = [], 0
    for number in range(count):
        query = generator.query()
        # What one query has loaded must serve the next ones, or be replaced.
        if number % 3 == 0:
            trace, has_view = kstrace.open(arguments[-1], kallsyms="".join(arguments[1:-1])), False
        if "some_things" in query.text and not has_view:
            trace.sql(VIEW)
            has_view = True
        found = rows_of(trace.sql(query.text, query.parameters))
        with_rows += bool(found)
        if differs(query, found, plain):
            wrong.append(f"{query.text} {query.parameters}")
    assert not wrong, f"{len(wrong)} differ:\n" + "\n".join(sorted(wrong, key=len)[:20])
    assert with_rows > count / 3
