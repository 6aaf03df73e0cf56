"""Random SQL over tables whose columns and values are known, for comparing two databases."""

import random
from typing import NamedTuple

ODD_VALUES = [
    *("NULL", "0", "-1", "2.0", "2.5", "-2.5", "1e30", "-1e30", "9007199254740992.0"),
    *("9223372036854775807", "-9223372036854775808", "0xffffffffffffffff", "TRUE", "x'35'"),
    *("''", "'5'", "' 5'", "'5.0'", "'x'", "'X '", "CAST('5' AS INTEGER)", "CAST(5 AS TEXT)"),
]
COMPARISONS = ["=", "=", "=", "<", "<=", ">", ">=", "!=", "IS", "IS NOT"]
BOUNDS = ("common_ts", "common_cpu", "common_pid")  # these limit what kstrace loads


class Column(NamedTuple):
    name: str
    values: list


class Query(NamedTuple):
    text: str
    parameters: dict
    is_ordered: bool = False
    unlimited: str = ""  # the text without its LIMIT, if that may take any of the rows


def literal(value) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return "NULL" if value is None else repr(value)


class Generator:
    """`tables` has each table's Columns. Only the `small` ones are joined."""

    def __init__(self, seed, tables, small):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.tables, self.small = tables, small
        self.parameters = {}

    def query(self) -> Query:
        self.parameters = {}
        shapes = [self.ordered, self.ordered, self.unordered, self.limited, self.grouped]
        shapes += [self.grouped, self.window, self.correlated, self.compound]
        return self.pick(shapes)()

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, items, most):
        return self.random.sample(items, self.random.randint(1, min(most, len(items))))

    def value(self, column):
        if self.chance(0.15):
            return self.pick(ODD_VALUES)
        value = self.pick(column.values or [0])
        if isinstance(value, int) and abs(value) < 2**53 and self.chance(0.4):
            value = self.pick([value - 1, value + 1, value + 0.5, float(value), str(value)])
        if self.chance(0.15):
            self.parameters[name := f"p{len(self.parameters)}"] = value
            return f":{name}"
        forms = ["CAST({} AS TEXT)", "CAST({} AS NUMERIC)", "(SELECT {})", "+{}", "- -({})"]
        return (self.pick(forms) if self.chance(0.1) else "{}").format(literal(value))

    def column(self, columns):
        bounds = [each for each in columns if each.name.endswith(BOUNDS)]
        return self.pick(bounds if bounds and self.chance(0.35) else columns)

    def collation(self):
        return self.pick([" COLLATE NOCASE", " COLLATE RTRIM"]) if self.chance(0.1) else ""

    def condition(self, columns, depth=0):
        a, b = self.column(columns), self.column(columns)
        name, sign = a.name + self.collation(), self.pick(COMPARISONS)
        negation = "NOT " if self.chance(0.2) else ""
        forms = [
            *[lambda: f"{name} {sign} {self.value(a)}{self.collation()}"] * 5,
            lambda: f"{self.value(a)} {sign} {name}",
            lambda: f"{name} {sign} {b.name}",
            lambda: f"{name} {negation}BETWEEN {self.value(a)} AND {self.value(a)}",
            lambda: f"{name} {negation}IN ({', '.join(self.value(a) for _ in range(3))})",
            lambda: f"{name} IS {negation}NULL",
            lambda: f"{name} {negation}{self.pick(['LIKE', 'GLOB'])} {self.pattern(a)}",
            lambda: f"({name}, {b.name}) {sign} ({self.value(a)}, {self.value(b)})",
            lambda: f"({name}, {b.name}) IN (VALUES {self.pairs(a, b)})",
        ]
        if depth < 2:
            forms += [
                *[lambda: f"{negation}({self.conditions(columns, ' OR ', depth + 1)})"] * 2,
                lambda: f"({self.conditions(columns, ' AND ', depth + 1)})",
                lambda: f"{name} {negation}IN ({self.values_like(a, depth + 2)})",
            ]
        return self.pick(forms)()

    def pairs(self, a, b):
        return ", ".join(f"({self.value(a)}, {self.value(b)})" for _ in range(3))

    def pattern(self, column):
        start = str(self.pick(column.values or [0]))[: self.random.randrange(4)]
        return literal(self.pick([start, start.upper()]) + self.pick("%%*_"))

    def conditions(self, columns, word=" AND ", depth=0):
        count = self.pick([1, 1, 2, 2, 3])
        return word.join(self.condition(columns, depth) for _ in range(count))

    def where(self, columns, depth=0):
        return f" WHERE {self.conditions(columns, depth=depth)}" if self.chance(0.75) else ""

    def partner(self, column, columns):
        """Usually one that has some of the same values."""
        alike = [each for each in columns if not set(each.values).isdisjoint(column.values)]
        return self.pick(alike if alike and self.chance(0.9) else columns)

    def values_like(self, column, depth):
        source, columns = self.table("i", self.small, plain=True)
        chosen = self.partner(column, columns).name
        return f"SELECT {chosen} FROM {source}{self.where(columns, depth)}"

    def table(self, alias, names, plain=False):
        """A table or a subquery of one, and its columns."""
        name = self.pick(list(names))
        columns = self.tables[name]
        if not plain and self.chance(0.2):
            columns = self.some(columns, 5)
            listed = ", ".join(each.name for each in columns)
            inner = f"SELECT {self.pick(['', 'DISTINCT '])}{listed} FROM {name}"
            inner += self.where(columns, 1)
            if self.chance(0.3):
                inner += f" ORDER BY {self.order(columns)}{self.limit()}"
            hint = self.pick(["", "MATERIALIZED", "NOT MATERIALIZED"])
            name = f"(WITH c AS {hint} ({inner}) SELECT * FROM c)" if hint else f"({inner})"
        return f"{name} {alias}", [Column(f"{alias}.{c.name}", c.values) for c in columns]

    def link(self, left, right):
        """A condition that relates two tables, by equality, by a range or by an overlap."""
        links = []
        for _ in range(self.pick([1, 1, 2, 3])):
            a = self.column(left)
            b = self.partner(a, right).name
            forms = [f"{b} {self.pick(COMPARISONS)} {a.name}{self.collation()}", f"{a.name} = {b}"]
            forms.append(f"{b} BETWEEN {a.name} AND {a.name} + {self.pick([1, 2.5, 300])}")
            links.append(self.pick(forms))
        if self.chance(0.4):
            links.append(self.condition(self.pick([left, right]), 1))
        return (" OR " if self.chance(0.1) else " AND ").join(links)

    def source(self):
        if self.chance(0.5):
            return self.table("x", self.tables)
        if self.chance(0.15):
            source, columns = self.table("x", ["test__thing", "span__syscall"], plain=True)
            other, more = self.table("y", ["frames", "events"], plain=True)
            join = self.pick(["JOIN", "LEFT JOIN"])
            return f"{source} {join} {other} USING (common_offset)", columns + more
        source, columns = self.table("x", self.small)
        for alias in "yz" if self.chance(0.1) else "y":
            other, more = self.table(alias, self.small)
            join = self.pick(["", "", "CROSS", "LEFT", "LEFT", "RIGHT", "FULL"])
            link = self.link(columns, more)
            if alias == "z":  # or there would be too many rows
                link = f"({link}) AND {more[0].name} = {self.partner(more[0], columns).name}"
            source += f" {join} JOIN {other} ON {link}"
            columns = columns + more
        return source, columns

    def order(self, columns):
        """Rows that it leaves tied are equal in these columns."""
        ways = self.pick([[""], [" DESC"], ["", " DESC", " NULLS LAST", " DESC NULLS FIRST"]])
        keys = [each.name + self.pick(ways) for each in columns]
        return ", ".join([columns[0].name + " COLLATE NOCASE"] * self.chance(0.1) + keys)

    def limit(self):
        offset = f" OFFSET {self.pick([0, 1, 20, 4500])}" if self.chance(0.4) else ""
        return f" LIMIT {self.pick([0, 1, 1, 3, 30, -1, 4200])}{offset}"

    def select(self):
        source, columns = self.source()
        chosen = self.some(columns, 3)
        listed = ", ".join(f"{each.name} AS c{i}" for i, each in enumerate(chosen))
        distinct = "DISTINCT " if self.chance(0.25) else ""
        return f"SELECT {distinct}{listed} FROM {source}{self.where(columns)}", chosen

    def unordered(self):
        return Query(self.select()[0], self.parameters)

    def limited(self):
        text = self.select()[0]
        return Query(text + self.limit(), self.parameters, unlimited=text)

    def ordered(self):
        text, chosen = self.select()
        limit = self.limit() if self.chance(0.6) else ""
        return Query(f"{text} ORDER BY {self.order(chosen)}{limit}", self.parameters, True)

    def aggregate(self, columns):
        forms = ["min({})", "max({})", "count({})", "count(DISTINCT {})", "sum({} % 1000)"]
        return self.pick([*forms, "count(*)"]).format(self.column(columns).name)

    def grouped(self):
        source, columns = self.source()
        keys = self.some(columns, 3) if self.chance(0.6) else []
        names = [each.name for each in keys]
        sums = [self.aggregate(columns) for _ in range(self.pick([1, 1, 3]))]
        text = f"SELECT {', '.join(names + sums)} FROM {source}{self.where(columns)}"
        if keys:
            text += f" GROUP BY {', '.join(names)}"
        if keys and self.chance(0.3):
            text += f" HAVING {self.condition(keys, 1)}"
        is_ordered = bool(keys) and self.chance(0.5)
        if is_ordered:
            text += f" ORDER BY {self.order(self.random.sample(keys, len(keys)))}"
            text += self.limit() * self.chance(0.5)
        return Query(text, self.parameters, is_ordered)

    def window(self):
        source, columns = self.source()
        part, key = self.column(columns), self.column(columns)
        ranks = ["rank()", "dense_rank()", "row_number()", f"lag({key.name})", "count(*)"]
        over = f"OVER (PARTITION BY {part.name} ORDER BY {self.order([key])})"
        text = f"SELECT {part.name} AS part, {key.name} AS key, {self.pick(ranks)} {over} AS w"
        text += f" FROM {source}{self.where(columns)}"
        if self.chance(0.3):
            outer = [Column("part", part.values), Column("key", key.values)]
            text = f"SELECT * FROM ({text}) WHERE {self.condition(outer, 1)}"
        return Query(text, self.parameters)

    def correlated(self):
        source, columns = self.table("x", self.small)
        other, more = self.table("y", self.small)
        rest, wanted = f"FROM {other} WHERE {self.link(columns, more)}", self.column(more)
        forms = [
            f"(SELECT {self.aggregate(more)} {rest})",
            f"(SELECT {wanted.name} {rest} ORDER BY {self.order([wanted])} LIMIT 1)",
            f"EXISTS (SELECT 1 {rest})",
            f"{self.column(columns).name} IN (SELECT {wanted.name} {rest})",
        ]
        text = f"SELECT {self.column(columns).name}, {self.pick(forms)} FROM {source}"
        return Query(text + self.where(columns), self.parameters)

    def compound(self):
        parts = []
        for _ in range(2):
            source, columns = self.table("x", self.tables)
            numbers = [each for each in columns if {int} == set(map(type, each.values))]
            column = self.column(numbers or [Column("1", [1])])
            parts.append(f"SELECT {column.name} AS n FROM {source}{self.where(columns)}")
        text = self.pick([" UNION ", " UNION ALL ", " EXCEPT ", " INTERSECT "]).join(parts)
        if self.chance(0.4):
            text = f"SELECT n FROM ({text}) WHERE {self.condition([column._replace(name='n')], 1)}"
        if self.chance(0.5):
            return Query(text + self.limit(), self.parameters, unlimited=text)
        return Query(f"{text} ORDER BY 1{self.limit()}", self.parameters, True)
