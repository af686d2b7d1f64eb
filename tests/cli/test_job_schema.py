"""Holds docs/job.schema.json to the planner. `weir check` connects to nothing, so no service is needed."""

import copy
import json
import re
from collections import defaultdict
from functools import reduce
from operator import getitem

import pytest
import yaml
from harness import ROOT
from jsonschema import Draft7Validator

SCHEMA = json.loads((ROOT / "docs" / "job.schema.json").read_text())
VALIDATOR = Draft7Validator(SCHEMA)
EXAMPLES = sorted(str(path.relative_to(ROOT)) for path in (ROOT / "examples").rglob("*.yaml"))

# It is far from every real word, so Weir lists the choices rather than suggest one.
UNKNOWN = "qqqqqq"


class EditorLoader(yaml.SafeLoader):
    """Editors read YAML 1.2, in which `on` and dates are text."""

    yaml_implicit_resolvers = {
        first: [(tag, re.compile("(?i)(true|false)$") if tag.endswith(":bool") else pattern)
                for tag, pattern in resolvers if not tag.endswith(":timestamp")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def load(text):
    return json.loads(json.dumps(yaml.load(text, EditorLoader)))


def job(source="connector: datagen", operator="filter: n > 0", sink="connector: blackhole", more="", columns=""):
    time = "" if "time:" in source else ", time: {column: ts}"
    return load(f"""{{
        sources: {{s: {{{source}{time}, schema: {{n: int, word: string, ts: timestamp, {columns}}}}}}},
        operators: {{p: {{from: s, {operator}}}}},
        sinks: {{o: {{from: p, {sink}}}}}, {more}}}""")


URL = "'http://127.0.0.1:1'"
AWS = f"endpoint: {URL}, region: r, credentials: {{access_key_id: a, secret_access_key: b}}"
KAFKA = "connector: kafka, brokers: '127.0.0.1:1', topic: t"
POSTGRES = "url: 'postgresql://127.0.0.1:1/d', table: t"
LOGIN = "auth: {user: u, password: p}"
COUNT = "aggregate: {rows: 'count(*)'}"
SOURCE, OPERATOR, SINK = ("sources", "s"), ("operators", "p"), ("sinks", "o")

# Valid jobs that between them hold every map of the schema, each with the part of it to examine.
SAMPLES = [
    ((), job(more="checkpoint: {}, restart: {}, autoscale: {max: 4}")),
    *((SOURCE, job(source=source, columns=columns)) for source, columns in [
        (f"connector: file, path: 's3://b/k.csv', {AWS}", ""),
        ("connector: stdin", "a: {type: date}, e: {expr: n}"),
        ("connector: datagen, delays: {up_to: 1s}, fields: {n: {}}", ""),
        ("connector: nexmark", "m: {metadata: file}"),
        (f"{KAFKA}, tls: {{}}, {LOGIN}, key_columns: n, format: avro, schema_registry: {{url: {URL}}}",
         "m: {metadata: offset}"),
        (f"connector: postgres, {POSTGRES}, slot: s, primary_key: n, cache: {{}}", "m: {metadata: timestamp}"),
        (f"connector: kinesis, stream: s, {AWS}", "m: {metadata: shard}"),
        (f"connector: dynamodb_streams, stream: s, primary_key: n, {AWS}", "m: {metadata: shard}"),
    ]),
    *((OPERATOR, job(operator=operator)) for operator in [
        "deduplicate: {key: n}",
        f"window: {{sliding: {{size: 2s, every: 1s}}, {COUNT}}}",
        f"lookup: {{{POSTGRES}, on: {{id: n}}, schema: {{name: string}}}}",
        f"http: {{url: {URL}, schema: {{score: int}}}}",
        f"lambda: {{function: f, schema: {{score: int}}, {AWS}}}",
    ]),
    *((SINK, job(sink=sink)) for sink in [
        "connector: file, path: out, roll: {}, success_file: {time: ts}",
        "connector: print",
        f"{KAFKA}, partition_key: n, auth: {{mechanism: aws_msk_iam, region: r}}",
        f"connector: postgres, {POSTGRES}",
        f"connector: kinesis, stream: s, {AWS}",
        f"connector: firehose, stream: s, {AWS}",
        f"connector: opensearch, hosts: {URL}, index: i, {LOGIN}, tls: {{ca: ca.pem}}",
        f"connector: opensearch, hosts: {URL}, index: i, auth: {{mechanism: aws, region: r}}",
        f"connector: http, url: {URL}",
    ]),
]

# Weir reads the keys before it runs a library, so an empty file will do for one.
LIBRARY = "library: empty.so"
SAMPLES_WITH_CODE = [
    (("functions",), job(more=f"functions: {{f: {{{LIBRARY}}}}}")),
    (SOURCE, job(source=f"connector: custom, {LIBRARY}, time: ingestion")),
    (OPERATOR, job(operator=f"process: {{{LIBRARY}, connect: {{from: s}}}}")),
    (SINK, job(sink=f"connector: custom, {LIBRARY}")),
]


def at(sample, path):
    return reduce(getitem, path, sample)


def changed(sample, path, value):
    sample = copy.deepcopy(sample)
    at(sample, path[:-1])[path[-1]] = value
    return sample


def branches(rule, value):
    """The rule and those within it that an editor draws on at this value."""
    if "$ref" in rule:
        return branches(at(SCHEMA, rule["$ref"].split("/")[1:]), value)
    within = rule.get("allOf", []) + rule.get("anyOf", [])
    if "if" in rule and isinstance(value, dict):
        within = within + [rule.get("then" if Draft7Validator(rule["if"]).is_valid(value) else "else", {})]
    return [rule] + [branch for each in within for branch in branches(each, value)]


def offered(rules):
    return {key for rule in rules for key in rule.get("properties", {})}


def places(value, rules=(SCHEMA,), path=()):
    """Yields the path and rules of each value, and of each key that an editor would offer beside it."""
    rules = [branch for rule in rules for branch in branches(rule, value)]
    yield path, rules
    for key in sorted(offered(rules) | set(value)) if isinstance(value, dict) else []:
        inner = [rule.get("properties", {}).get(key, rule.get("additionalProperties")) for rule in rules]
        yield from places(value.get(key), [rule for rule in inner if rule], path + (key,))


PLACES = [(sample, path, rules) for part, sample in SAMPLES + SAMPLES_WITH_CODE
          for path, rules in places(sample) if path[:len(part)] == part]


def is_closed(rule):
    return rule.get("additionalProperties") is False


def is_map(sample, path):
    return not path or isinstance(at(sample, path[:-1]).get(path[-1]), dict)


def every_rule(rule=SCHEMA):
    if isinstance(rule, dict):
        yield rule
    for inner in rule.values() if isinstance(rule, dict) else rule if isinstance(rule, list) else []:
        yield from every_rule(inner)


def complaint(weir, sample):
    """What `weir check` has against a job, if anything."""
    weir.write("empty.so", "")
    weir.write("job.yaml", json.dumps(sample))
    done = weir("check", "job.yaml", expect=None)
    assert done.returncode in (0, 2), done.stderr
    return done.stderr.strip() if done.returncode else ""


def listed(error):
    found = re.search(f'unknown (?:key|value) "{UNKNOWN}"; the choices are (.*)', error)
    found = found or re.search("expected (.*), or a time such", error)
    return set(found[1].split(", ")) if found else set()


def keys_taken(weir, sample, path, expected):
    def refusal(keys):
        odd = copy.deepcopy(sample)
        at(odd, path).update({**keys, **at(sample, path), UNKNOWN: 1})
        return complaint(weir, odd)

    error = refusal({})
    assert f'unknown key "{UNKNOWN}"' in error, (path, error)
    if listed(error):
        return listed(error)
    # Weir leaves out a long list. It names the first unknown key, so try each that the connector's code could mean.
    assert UNKNOWN in refusal(dict.fromkeys(expected, 1)), path
    words = set()
    for file in (ROOT / "operators").rglob("*.cc"):
        start = r"AllowOnly\(|Keys\(\) \{" if file.parent.name == at(sample, path)["connector"] else r"Keys\(\) \{"
        words.update(re.findall(r'"(\w+)"', "".join(re.findall(f"(?:{start})[^;]*", file.read_text()))))
    assert words >= expected
    return expected | {word for word in words - expected if UNKNOWN in refusal({word: 1})}


def test_it_is_a_schema_whose_defaults_and_examples_fit_it():
    Draft7Validator.check_schema(SCHEMA)
    for rule in every_rule():
        for value in rule.get("examples", []) + ([rule["default"]] if "default" in rule else []):
            Draft7Validator({**rule, "definitions": SCHEMA["definitions"]}).validate(value)


def test_the_examples_pass():
    assert EXAMPLES
    faults = {name: [error.message for error in VALIDATOR.iter_errors(load((ROOT / name).read_text()))]
              for name in EXAMPLES}
    assert faults == dict.fromkeys(EXAMPLES, [])


def test_the_samples_are_valid(weir):
    for _, sample in SAMPLES:
        VALIDATOR.validate(sample)
        assert complaint(weir, sample) == ""
    for _, sample in SAMPLES_WITH_CODE:
        VALIDATOR.validate(sample)


def test_a_custom_source_alone_needs_no_schema():
    for connector, passes in [({"connector": "custom", "library": "a.so"}, True), ({"connector": "datagen"}, False)]:
        assert VALIDATOR.is_valid(changed(job(), SOURCE, connector)) == passes


def test_each_map_has_the_planners_keys(weir):
    # Some maps take other keys by what they hold, as auth does by its mechanism, so the samples add up.
    ours, theirs, names = {}, defaultdict(set), {}
    for sample, path, rules in PLACES:
        for rule in filter(is_closed, rules if is_map(sample, path) else []):
            name = names.setdefault(id(rule), f"{'.'.join(path)} ({len(names)})")
            ours[name] = offered(rules)
            theirs[name] |= keys_taken(weir, sample, path, ours[name])
            by_pattern = {key for keys in rule.get("patternProperties", {}) for key in re.findall(r"\w+", keys)}
            assert offered([rule]) | by_pattern == ours[name], f"{name} admits other keys than it offers"
    assert ours == theirs
    assert [rule for rule in every_rule() if is_closed(rule) and id(rule) not in names] == [], "add a sample"


def test_each_value_has_the_planners_choices(weir):
    seen = set()
    for sample, path, rules in PLACES:
        # Connectors share a rule for `format`, but each has its own list in the planner.
        if not path or seen >= set(map(id, rules)) and path[-1] != "format":
            continue
        seen |= set(map(id, rules))
        odd = changed(sample, path, UNKNOWN)
        error = complaint(weir, odd)
        ours = {json.dumps(choice).strip('"') for rule in rules for choice in rule.get("enum", [])}
        # Snappy is listed only for Parquet, which needs a module.
        assert ours == listed(error) | ({"snappy"} if path[-1] == "compression" else set()), (path, error)
        if ours or not error or "expected keys and values" in error:
            assert VALIDATOR.is_valid(odd) == (not error), (path, error)
    assert [rule for rule in every_rule() if "enum" in rule and id(rule) not in seen] == [], "add a sample"


def test_each_key_has_hover_text():
    for _, path, rules in PLACES:
        for key in offered(rules):
            inner = [rule["properties"][key] for rule in rules if key in offered([rule])]
            assert any("description" in branch for rule in inner for branch in branches(rule, None)), (path, key)


def test_whatever_is_not_a_map_may_be_a_variable():
    for _, path, rules in PLACES:
        for key, rule in (entry for rule in rules for entry in rule.get("properties", {}).items()):
            faults = [error.message for error in VALIDATOR.evolve(schema=rule).iter_errors("${NAME:-1}")]
            assert not faults or any("is not of type 'object'" in fault for fault in faults), (path, key, faults)


@pytest.mark.parametrize("parts", [
    {"more": "name: 2026, parallelism: '4', batch_rows: 2.0, restart: {max_delay: 0, outage: 1h 30 minutes}"},
    {"source": "connector: '${KIND:-datagen}', rows: '${ROWS:-5}', rate: 1e3, time: ingestion"},
    {"source": "connector: datagen, start: 2026-01-01, fields: {n: {values: 1}, word: {values: [true, 1.5]}}"},
    {"source": "connector: file, path: '-', format: csv, header: No, null_values: [NA, null, -1], delimiter: 1"},
    {"source": "connector: file, path: '*.csv', watch: 'true', header: 0"},
    {"source": f"{KAFKA}, tls: yes, start: {{0: 5}}, stop: 2026-01-01 10:00, properties: {{fetch.min.bytes: 1}}"},
    {"source": f"{KAFKA}, format: avro, schema_registry: {URL}, discover_every: 0"},
    {"sink": "connector: file, path: out, partition_by: {day: cast(ts as date)}, success_file: true"},
    {"operator": "filter: true"},
    {"operator": "select: {one: 1, on: word}"},
    {"operator": "sql: SELECT n FROM s"},
    {"operator": "deduplicate: {key: [n, word], keep: forever}"},
    {"operator": f"window: {{tumbling: .5s, offset: -5h, key: [], {COUNT}}}"},
    {"operator": f"window: {{global: T, {COUNT}}}"},
], ids=str)
def test_unusual_spellings_pass(weir, parts):
    assert complaint(weir, job(**parts)) == ""
    VALIDATOR.validate(job(**parts))


@pytest.mark.parametrize("operators", [None, {}, {"p": {"sql": "SELECT n FROM s"}}], ids=str)
def test_operators_may_be_empty_and_a_query_needs_no_from(weir, operators):
    sample = changed(changed(job(), ("operators",), operators), SINK + ("from",), ["s"])
    assert complaint(weir, sample) == ""
    VALIDATOR.validate(sample)


@pytest.mark.parametrize("sample", [
    job(more="paralelism: 2"),
    job(more="parallelism: 0"),
    job(more="parallelism: 1.5"),
    job(more="name: a/b"),
    job(more="checkpoint: {interval: 10}"),
    job(more="checkpoint: {interval: soon}"),
    job(source="connector: file"),
    job(source="connector: datagen, topic: t"),
    job(source="connector: datagen, rate: fast"),
    job(source="connector: datagen, start: today"),
    job(source="connector: datagen, time: {out_of_orderness: 1s}"),
    job(source=f"{KAFKA}, discover_every: 5"),
    job(columns="m: {metadata: offset}"),
    job(columns="m: [int]"),
    job(operator=""),
    job(operator="filter: n > 0, select: {n: n}"),
    job(operator="select: {}"),
    job(operator=f"window: {{{COUNT}}}"),
    job(operator=f"window: {{tumbling: 1s, session: 1s, {COUNT}}}"),
    job(sink="path: out"),
    job(sink="connector: print, path: out"),
    job(sink="connector: file, path: out, format: csv, header: maybe"),
    changed(job(), ("sinks",), {}),
    changed(job(), ("sinks", "a.b"), {"from": "s", "connector": "print"}),
    changed(job(), OPERATOR, {"filter": "n > 0"}),
])
def test_wrong_jobs_fail(weir, sample):
    assert complaint(weir, sample) != ""
    assert not VALIDATOR.is_valid(sample)
