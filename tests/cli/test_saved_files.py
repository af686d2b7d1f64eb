"""However an ordinary file was saved, it gives the clean file's rows, and `weir init` writes a job for it."""

import gzip
import json
import subprocess

import pytest
from harness import canonical, eventually

ROWS = [
    {"shop": "Zoë", "n": 1, "ts": "2026-01-01T10:00:00.000Z"},
    {"shop": "a b", "n": None, "ts": "2026-01-01T10:01:00.000Z"},
]
CSV = "shop,n,ts\nZoë,1,2026-01-01 10:00\na b,,2026-01-01 10:01\n"
JSON = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
JOB = """
sources: {src: {connector: file, path: "${FILE}", schema: {shop: string, n: int, ts: timestamp}, %s}}
sinks: {out: {from: src, connector: file, path: out}}
"""


def zstd(data):
    return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout


FOR_ANY_FORMAT = {
    "bom and crlf": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines and no last end": lambda text: ("\n" + text.replace("\n", "\n\n").rstrip()).encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian with no mark": lambda text: text.encode("utf-16-be"),
    "two gzip members of utf-16": lambda text: b"".join(
        gzip.compress(part) for part in (text.encode("utf-16")[:9], text.encode("utf-16")[9:])),
    "zstd": lambda text: zstd(text.encode()),
}
SAVED = {f"{name}.{kind}": save(text) for name, save in FOR_ANY_FORMAT.items()
         for kind, text in [("csv", CSV), ("jsonl", JSON)]}
SAVED |= {
    "semicolons.csv": "sep=;\n" + CSV.replace(",", ";"),
    "space after each comma.csv": "n, shop, ts\n1, Zoë, 2026-01-01 10:00\n, a b, 2026-01-01 10:01\n",
    "from.json.csv": CSV,
    "many blank lines first.csv": "\n" * 1500 + CSV,
    "tabs.tsv": CSV.replace(",", "\t"),
    "title and empty rows.csv": "Sales,,\n,,\n" + CSV + ",,\n",
    "all quoted.csv": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "header case and spaces.csv": CSV.replace("shop,n,ts", "Shop , N,TS"),
    "index column.csv": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CSV.splitlines())),
    "quoted numbers and other fields.jsonl": JSON.replace('"n": 1', '"x": {"n": [2]}, "n": "1.0"'),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_file_reads_as_the_clean_one(weir, name):
    weir.write(name, SAVED[name])
    weir.run(JOB % "", "--set", f"FILE={name}")
    assert weir.table("out") == canonical(ROWS)
    assert weir.json("run", weir.json("init", name)["path"])["ledger"]["counts"]["windowed"] == 2


@pytest.mark.parametrize("name, content, cause", [
    ("windows.csv", CSV.encode("cp1252"), "windows.csv:2: the text is not UTF-8"),
    ("comma.csv", CSV.replace(",", ";").replace(";1;", ";1,5;"), '"1,5" is not a number'),
    ("dates.csv", CSV.replace("2026-01-01", "01/02/2026"), "format"),
    ("array.json", json.dumps(ROWS), "jq -c '.[]'"),
    ("cut.jsonl.zst", zstd(JSON.encode())[:-5], "cut off"),
    ("book.csv", b"PK\x03\x04 and so on", "an Excel workbook"),
    ("table.csv", b"PAR1\x15\x04 and so on", 'set "format: parquet"'),
])
def test_ambiguous_or_damaged_file_is_refused_with_the_cause(weir, name, content, cause):
    weir.write(name, content)
    assert cause in weir.run(JOB % "", "--set", f"FILE={name}", expect=1)["error"]


def test_declared_encoding_null_words_and_zone_apply(weir):
    weir.write("in.csv", CSV.replace(",,", ",NA,").replace(" 10:", " 11:").encode("cp1252"))
    weir.run(JOB % "encoding: windows-1252, null_values: [NULL, NA], timezone: Europe/Paris", "--set", "FILE=in.csv")
    assert weir.table("out") == canonical(ROWS)


def test_header_is_found_far_below_a_line_that_names_some_columns(weir):
    weir.write("in.csv", "shop,n\n" + ("x" * 200 + "\n") * 900 + CSV)
    weir.run(JOB % "", "--set", "FILE=in.csv")
    assert weir.table("out") == canonical(ROWS)


@pytest.mark.parametrize("encoding, word", [("windows-1255", "שלום"), ("windows-1258", "abc"), ("utf-32le", "Zoë")])
def test_declared_encoding_is_read_to_the_last_letter(weir, encoding, word):
    weir.write("in.csv", f"n,ts,shop\n,,{word}".encode(encoding))
    weir.run(JOB % f"encoding: {encoding}", "--set", "FILE=in.csv")
    assert [row["shop"] for row in weir.rows("out")] == [word]


def test_null_values_hold_for_numbers_in_json_and_are_refused_where_they_would_not(weir):
    weir.write("in.jsonl", JSON.replace("null", "-999"))
    weir.run(JOB % "null_values: [-999]", "--set", "FILE=in.jsonl")
    assert weir.table("out") == canonical(ROWS)
    refused = weir.run(JOB % "null_values: [NA], format: parquet", "--set", "FILE=in.jsonl", expect=2)
    assert "this is for CSV and JSON" in refused["error"]


def test_watched_file_with_carriage_returns_is_read_while_it_is_short(weir):
    weir.write("in.csv", CSV.replace("\n", "\r"))
    weir.start("run", weir.write("job.yaml", JOB % "watch: true"), "--set", "FILE=in.csv")
    eventually(lambda: weir.table("out") == canonical(ROWS))


def test_watched_file_with_a_mistake_in_its_header_fails_at_once(weir):
    weir.write("in.csv", CSV.replace("shop", "shpo"))
    assert 'did you mean "shpo"?' in weir.run(JOB % "watch: true", "--set", "FILE=in.csv", expect=1)["error"]


@pytest.mark.parametrize("name, content, lines", [
    ("in.csv", "a,\n1,2\n3,4\n", ["a: bigint", "2 rows"]),
    ("in.csv", "name\nSmith, John\nBob\nAl\n", ["name: string", "as 1 more row cannot be read"]),
    ("in.csv", "id\n-12345678901234567890\n", ["id: string"]),
    ("in.csv", "country,n\nNA,1\nDE,NA\n", ["country: string  # null_values makes NA NULL here too"]),
    ("in.jsonl", '{"a":1}\n{"a":NaN}\n', ["the file's 1 row.", "# on_malformed: skip"]),
    ("in.jsonl", '{"m":{"created":1700000000123,"date":"1700000000"}}\n', ["created bigint", "date string"]),
], ids=range(6))
def test_init_keeps_values_as_they_are_or_says_that_it_does_not(weir, name, content, lines):
    job = weir("init", weir.write(name, content), "--output", "-").stdout
    assert [line for line in lines if line not in job] == []


def test_init_finds_types_and_a_time_inside_a_row_and_overwrites_nothing(weir):
    rows = [{"zip": "01234", "price": 1.5, "created": 1767225600000, "tags": ["a"], "meta": {"at": f"2026-01-0{day}"}}
            for day in (1, 3, 2)]
    weir.write("data/my events.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    done = weir("init", "data/my events.jsonl")
    job = done.stdout
    assert "weir run 'my events.yaml'" in done.stderr
    for line in ["zip: string", "price: double", "format: epoch_millis", "column: meta_at", "out_of_orderness: 1d"]:
        assert line in job
    assert weir("run", "my events.yaml").stdout.count('"row_count":1') == 3
    assert "is there already" in weir("init", "data/my events.jsonl", expect=2).stderr


def test_init_does_not_guess_between_day_and_month(weir):
    weir.write("in.csv", "when,n\n01/02/2026,NA\n03/04/2026,1\n")
    job = weir("init", "in.csv", "--output", "-").stdout
    assert "when: string  # day or month first?" in job and "null_values: [NA]" in job
