"""Reading and writing the JSONL files of the conformance runs."""

import gzip
import json


def read(path):
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in data.splitlines()]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def table(dataset, name):
    return [row for path in sorted((dataset / "jsonl" / name).glob("*.jsonl")) for row in read(path)]
