"""caseforge.toml, the publisher's own files, compression and attestations."""

import base64
import json
import logging
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from offline import mlcroissant
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import CryptoSigner, SSlibKey
from small_records import record

SETTINGS = """
[dataset]
name = "Bugs: --- \\"dates\\" <b>"
description = "# Not a heading\\n\\nCalendar <script>faults</script>."
citation = "@misc{bugs, note = {```}}"
url = "https://example.org/bugs"
date_published = 2026-01-31
files = ["LICENSE", "docs/CITATION.cff"]
[build]
splits = {fit = 1, held = 1}
seed = 3
assign = ["held:id=A"]
"""


@pytest.fixture
def run(caseforge, tmp_path):
    for folder in ("records", "docs"):
        (tmp_path / folder).mkdir()
    records = [record(id, stages=["fixed"], license="GPL-3.0-only") for id in "ABCD"]
    (tmp_path / "records/all.jsonl").write_text("".join(json.dumps(it) + "\n" for it in records))
    (tmp_path / "LICENSE").write_text("Terms\n")
    (tmp_path / "docs/CITATION.cff").write_text("cff-version: 1.2.0\n")
    return lambda *args, code=0: caseforge(*args, code=code, cwd=tmp_path)


def reasons(done):
    return {finding["reason"] for finding in json.loads(done.stdout)["findings"]}


def test_the_settings_name_the_dataset_and_add_files_to_it(run, tmp_path):
    (tmp_path / "caseforge.toml").write_text(SETTINGS)
    dataset = tmp_path / "out/dataset"
    run("build")
    run("build")
    run("audit", dataset)
    card = (dataset / "README.md").read_text()
    front = yaml.safe_load(card.split("---")[1])
    assert (front["pretty_name"], front["license"]) == ('Bugs: --- "dates" <b>', ["gpl-3.0"])
    assert "\n\\# Not a heading\n" in card and "<script>" not in card and "````bibtex\n@misc{bugs" in card
    subprocess.run(["sha256sum", "--check", "--strict", "SHA256SUMS"], cwd=dataset, check=True)
    assert "  CITATION.cff\n" in (dataset / "SHA256SUMS").read_text()
    run("report", dataset)
    assert "Calendar &lt;script&gt;" in (tmp_path / "out/report/index.html").read_text()

    (dataset / "LICENSE").write_text("Other terms\n")
    assert reasons(run("audit", dataset, "--json", code=1)) == {"file_hash_mismatch"}
    assert "LICENSE was edited" in run("build", code=2).stderr
    (dataset / "LICENSE").unlink()
    (tmp_path / "caseforge.toml").write_text(SETTINGS.replace('"LICENSE", "docs/CITATION.cff"', ""))
    run("build")
    assert not (dataset / "CITATION.cff").exists() and sorted(path.name for path in dataset.parent.iterdir()) == [
        "dataset",
        "report",
    ]


def test_a_flag_wins_over_the_file(run, tmp_path):
    (tmp_path / "caseforge.toml").write_text(SETTINGS)
    run("build", "--folds", 2, "--assign", "fold_2:id=B", "--", "records")
    options = json.loads((tmp_path / "out/dataset/manifest.json").read_text())["options"]
    assert (options["seed"], options["assign"], options["splits"][0]["name"]) == (3, ["fold_2:id=B"], "fold_1")


@pytest.mark.parametrize(
    "settings, message",
    [
        *((f'[build]\n{key} = "x"', "--config") for key in "sandbox python tier engine scheduler cache out".split()),
        ('[build]\nlock = "../splits.lock"', "--config"),
        ('[dataset]\nfiles = ["link"]', "--config"),
        ('[dataset]\nfiles = [".env"]', "--config"),
        ('[dataset]\nfiles = ["records/README.md"]', "another meaning"),
        ('[dataset]\ntitle = "x"', "`title`"),
        ('[dataset]\nurl = "javascript:x"', "`url`"),
        ("[build]\nsead = 1", "`seed`"),
        ('[build]\nseed = "x"', "caseforge.toml: [build]"),
        ('[build]\nconfig = "x"', "unknown key"),
        ("\n[bild]", "caseforge.toml:2"),
    ],
)
def test_a_found_file_is_held_to_its_limits(run, tmp_path, settings, message):
    (tmp_path / "link").symlink_to(sys.executable)
    for name in (".env", "records/README.md"):
        (tmp_path / name).touch()
    (tmp_path / "caseforge.toml").write_text(settings)
    assert message in run("build", code=2).stderr
    assert not (tmp_path / "out").exists()


def test_paths_of_a_named_file_start_from_its_folder(run, tmp_path):
    (tmp_path / "docs/own.toml").write_text('[build]\nout = "../built"\nlock = "pins.lock"\ncompress = true')
    run("build", "--config", "docs/own.toml")
    assert (tmp_path / "docs/pins.lock").exists() and list((tmp_path / "built/jsonl/cases").glob("*.zst"))


@pytest.mark.parametrize(
    "settings", [SETTINGS, '[dataset]\nurl = "https://example.org"\ndate_published = "2026-01-31"']
)
def test_croissant_validates_without_a_warning(run, tmp_path, caplog, settings):
    (tmp_path / "caseforge.toml").write_text(settings)
    run("build")
    with caplog.at_level(logging.WARNING):
        metadata = mlcroissant.Dataset(tmp_path / "out/dataset/croissant.json").metadata
    assert not metadata.issues.warnings and not caplog.records
    assert metadata.license == ["https://spdx.org/licenses/GPL-3.0-only.html"]


@pytest.mark.parametrize("name", ["हिंदी", "Ⓐ", "テスト", "prüfung"])
def test_a_split_name_is_warned_of_exactly_if_datasets_refuses_it(run, name):
    assert ("cannot load" in run("build", "--splits", f"{name}=1").stderr) == (not re.fullmatch(r"\w+", name))


def test_more_splits_than_the_viewer_takes_are_warned_of(run, tmp_path):
    (tmp_path / "records/all.jsonl").write_text(
        "".join(json.dumps(record(f"C{n}", ["fixed"])) + "\n" for n in range(31))
    )
    assert "viewer" in run("build", "--folds", 31).stderr
    assert "viewer" not in run("build", "--folds", 30, "--resplit").stderr


def test_compressed_tables_have_the_same_digest(run, tmp_path):
    digest = json.loads(run("build", "--json").stdout)["dataset_sha256"]
    assert json.loads(run("build", "--compress", "--json").stdout)["dataset_sha256"] == digest
    dataset = tmp_path / "out/dataset"
    assert {path.name.split(".", 1)[1] for path in dataset.glob("jsonl/*/*")} == {"jsonl.zst"}
    run("audit", dataset, "--expect", digest)
    recipe = re.findall(r"```python\n(.*?)```", (dataset / "README.md").read_text(), re.S)[-1]
    assert subprocess.check_output([sys.executable, "-c", recipe], cwd=dataset, text=True).strip() == digest
    first, second = sorted(dataset.glob("jsonl/cases/*"))[:2]
    shutil.copy(first, second)
    assert "formats_differ" in reasons(run("audit", dataset, "--json", code=1))


def write_key(path, form="OpenSSH", protection=None):
    key = Ed25519PrivateKey.generate()
    is_ssh = form == "OpenSSH"
    private = forms.PrivateFormat.OpenSSH if is_ssh else forms.PrivateFormat.PKCS8
    public = forms.PublicFormat.OpenSSH if is_ssh else forms.PublicFormat.SubjectPublicKeyInfo
    path.write_bytes(key.private_bytes(forms.Encoding.PEM, private, protection or forms.NoEncryption()))
    path.with_suffix(".pub").write_bytes(key.public_key().public_bytes(getattr(forms.Encoding, form), public))
    return key


@pytest.mark.parametrize("form", ["OpenSSH", "PEM"])
def test_an_attestation_is_accepted_by_securesystemslib_and_by_the_audit(run, tmp_path, form):
    key, other = write_key(tmp_path / "key", form), write_key(tmp_path / "other", form)
    digest = json.loads(run("build", "--json").stdout)["dataset_sha256"]
    run("attest", "out/dataset", "--key", "key", "--out", "signed.json")
    run("audit", "out/dataset", "--attestation", "signed.json", "--key", "key.pub")
    envelope = Envelope.from_dict(json.loads((tmp_path / "signed.json").read_text()))
    assert envelope.verify([SSlibKey.from_crypto(key.public_key())], 1)
    with pytest.raises(VerificationError):
        envelope.verify([SSlibKey.from_crypto(other.public_key())], 1)

    statement = json.loads(envelope.payload)
    sums, records = subprocess.check_output(
        ["sha256sum", "out/dataset/SHA256SUMS", "records/all.jsonl"], cwd=tmp_path, text=True
    ).split()[::2]
    definition = statement["predicate"]["buildDefinition"]
    assert [subject["digest"]["sha256"] for subject in statement["subject"]] == [sums, digest]
    assert definition["resolvedDependencies"] == [{"name": "all.jsonl", "digest": {"sha256": records}}]
    assert definition["internalParameters"]["toolchains"][0].startswith("Python 3.")


def test_the_audit_of_an_attestation_fails_closed(run, tmp_path):
    key, _ = write_key(tmp_path / "key"), write_key(tmp_path / "other")
    run("build")
    run("build", "--out", "another", "--compress")
    run("attest", "out/dataset", "--key", "key", "--out", "signed.json")
    signed = json.loads((tmp_path / "signed.json").read_text())
    edited = base64.b64decode(signed["payload"]).replace(b'"seed":0', b'"seed":1')
    signed_again = Envelope(edited, signed["payloadType"], {})
    signed_again.sign(CryptoSigner(key))
    attempts = [
        ("out/dataset", signed, "other.pub"),
        ("another", signed, "key.pub"),
        ("out/dataset", {**signed, "payload": base64.b64encode(edited).decode()}, "key.pub"),
        ("out/dataset", signed_again.to_dict(), "key.pub"),
        ("out/dataset", {**signed, "signatures": []}, "key.pub"),
        ("out/dataset", {**signed, "payloadType": "text/plain"}, "key.pub"),
        ("out/dataset", [], "key.pub"),
    ]
    for dataset, envelope, public in attempts:
        (tmp_path / "tried.json").write_text(json.dumps(envelope))
        done = run("audit", dataset, "--attestation", "tried.json", "--key", public, "--json", code=1)
        assert reasons(done) == {"bad_attestation"}
    run("audit", "out/dataset", "--attestation", "signed.json", code=2)


def test_attest_refuses_what_it_should_not_sign_or_overwrite(run, tmp_path):
    write_key(tmp_path / "key")
    write_key(tmp_path / "locked", "PEM", forms.BestAvailableEncryption(b"word"))
    run("build")
    refusals = [
        ("locked", "a", "passphrase"),
        ("key.pub", "a", "public key"),
        ("key", "key", "is the key"),
        ("key", "out/dataset/a", "inside"),
    ]
    for key, out, message in refusals:
        assert message in run("attest", "out/dataset", "--key", key, "--out", out, code=2).stderr
    (tmp_path / "out/dataset/rejected.jsonl").write_text("\n")
    run("attest", "out/dataset", "--key", "key", "--out", "a", code=1)
    assert not (tmp_path / "a").exists()


def test_an_input_that_withholds_something_is_no_extra_file(run, tmp_path):
    (tmp_path / "records/secret.jsonl").write_text(json.dumps(record("S", visibility="member")))
    (tmp_path / "caseforge.toml").write_text('[dataset]\nfiles = ["records/secret.jsonl"]')
    assert "would be published" in run("build", code=2).stderr
