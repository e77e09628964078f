"""A dishonest publisher: edits a dataset with pyarrow and recomputes every hash, without caseforge."""

import hashlib
import json
import re
import shutil

import pyarrow as pa
import pyarrow.parquet as pq

TABLES = ("cases", "checks", "tasks")


def sha256(data):
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def content_sha256(row):
    body = {k: v for k, v in row.items() if k not in ("split", "split_group", "content_sha256")}
    return sha256(json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False))


def dataset_sha256(rows):
    lines = [f"{table} {row['content_sha256']} {row['split']}\n" for table in ("cases", "tasks") for row in rows(table)]
    return sha256("".join(sorted(lines)))


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


class Forger:
    """Holds a copy of a dataset with one shard a split. Edit its attributes, then call `publish`."""

    def __init__(self, original, folder):
        self.folder = shutil.copytree(original, folder)
        self.manifest = json.loads((folder / "manifest.json").read_text())
        self.sources = read_lines(folder / "sources.jsonl")
        self.rejected = read_lines(folder / "rejected.jsonl")
        self.lock = (folder / "splits.lock").read_text()
        self.rows, self.schemas = {}, {}
        for table in TABLES:
            for path in sorted((folder / "parquet" / table).iterdir()):
                self.rows[table, path.name.split("-")[0]] = pq.read_table(path).to_pylist()
                self.schemas[table] = pq.read_schema(path)
        self.stale = set()
        self.last_edits = []

    def table(self, table, id=None):
        return [
            row for (name, _), rows in self.rows.items() for row in rows if name == table and id in (None, row["id"])
        ]

    def case(self, id):
        return self.table("cases", id)[0]

    def task(self, id):
        return self.table("tasks", id)[0]

    def stage(self, id, name):
        return next(stage for stage in self.case(id)["stages"] if stage["stage"] == name)

    def part(self, id, column, **fields):
        """The first item with these fields in a case's `files`, `suites` or `suite_runs`."""
        return next(item for item in self.case(id)[column] if fields.items() <= item.items())

    def source(self, id):
        return next(row for row in self.sources if row["id"] == id)

    def holder(self, table, id):
        """The rows of the file that holds `id`."""
        return self.rows[table, self.case(id)["split"]]

    def set_extra(self, id, **fields):
        case = self.case(id)
        case["extra_json"] = json.dumps({**json.loads(case["extra_json"]), **fields}, sort_keys=True)

    def other_split(self, id):
        return "test" if self.case(id)["split"] == "train" else "train"

    def move(self, id, relabel=True):
        """Puts a case's rows in the other split's files."""
        old, new = self.case(id)["split"], self.other_split(id)
        for table in TABLES:
            moved = self.table(table, id)
            self.rows[table, old] = [row for row in self.rows[table, old] if row["id"] != id]
            moved = [{**row, "split": new if relabel else old} for row in moved]
            self.rows[table, new] = sorted(self.rows[table, new] + moved, key=lambda row: row["id"])

    def drop(self, id):
        self.rows = {key: [row for row in rows if row["id"] != id] for key, rows in self.rows.items()}
        self.sources.remove(self.source(id))

    def edit_lock(self, pattern, replacement):
        self.lock, count = re.subn(pattern, replacement, self.lock, count=1)
        assert count == 1

    def edit_text(self, name, old, new):
        """Edits a file after all else is written, and before the files are hashed."""
        self.last_edits.append((name, old, new))

    def publish(self):
        """Recomputes every hash that is not named in `stale`."""
        for stage in (stage for case in self.table("cases") for stage in case["stages"]):
            if "source_sha256" not in self.stale:
                stage["source_sha256"] = sha256(stage["source"])
        for row in self.table("cases") + self.table("tasks"):
            if "content_sha256" not in self.stale:
                row["content_sha256"] = content_sha256(row)
        for (table, split), rows in self.rows.items():
            name = f"{table}/{split}-00000-of-00001"
            pq.write_table(pa.Table.from_pylist(rows, self.schemas[table]), self.folder / f"parquet/{name}.parquet")
            write_lines(self.folder / f"jsonl/{name}.jsonl", rows)
        write_lines(self.folder / "sources.jsonl", self.sources)
        write_lines(self.folder / "rejected.jsonl", self.rejected)
        body = self.lock.rsplit("\nsha256 ", 1)[0]
        (self.folder / "splits.lock").write_text(f"{body}\nsha256 {sha256(body)}\n")
        self._redescribe()
        for name, old, new in self.last_edits:
            text = (self.folder / name).read_text()
            assert old in text
            (self.folder / name).write_text(text.replace(old, new, 1))
        self._seal()
        return self.folder

    def rehash_files(self):
        """After an edit to the bytes of a published table."""
        self._redescribe()
        self._seal()

    def _redescribe(self):
        old = self.manifest["dataset_sha256"]
        new = self.manifest["dataset_sha256"] = old if "dataset_sha256" in self.stale else dataset_sha256(self.table)
        card, croissant = (
            (self.folder / name).read_text().replace(old, new) for name in ("README.md", "croissant.json")
        )
        croissant = json.loads(croissant)
        parts = {table: b"" for table in TABLES}
        for item in (item for item in croissant["distribution"] if "contentUrl" in item):
            data = (self.folder / item["contentUrl"]).read_bytes()
            item.update(sha256=sha256(data), contentSize=f"{len(data)} B")
            for part in (item["contentUrl"], item["sha256"]):
                parts[item["contentUrl"].split("/")[1]] += len(part).to_bytes(8, "little") + part.encode()
        digests = iter(parts.values())
        card = re.sub(r"description: files \w+", lambda _: f"description: files {sha256(next(digests))}", card)
        (self.folder / "README.md").write_text(card)
        (self.folder / "croissant.json").write_text(json.dumps(croissant, indent=2, ensure_ascii=False) + "\n")

    def _seal(self):
        for entry in self.manifest["files"]:
            data = (self.folder / entry["path"]).read_bytes()
            entry.update(sha256=sha256(data), bytes=len(data))
        (self.folder / "manifest.json").write_text(json.dumps(self.manifest))
        names = sorted([entry["path"] for entry in self.manifest["files"]] + ["manifest.json"])
        sums = "".join(f"{sha256((self.folder / name).read_bytes())}  {name}\n" for name in names)
        (self.folder / "SHA256SUMS").write_text(sums)
