"""Reads a report without a browser, its packs included."""

import base64
import html
import json
import re
import zlib


def unpacked(script):
    """The bytes of each entry of a pack, by its path."""
    pack = json.loads(script.removeprefix(b"const casePack = ").removesuffix(b";\n"))
    index, rest = zlib.decompress(base64.b64decode(pack["deflated"]), wbits=-15).split(b"\n", 1)
    entries, start = {}, 0
    for path, length in json.loads(index):
        entries[path] = rest[start : start + length]
        start += length
    return entries


def packed(site):
    return {path: entry for pack in (site / "packs").iterdir() for path, entry in unpacked(pack.read_bytes()).items()}


def without_tags(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


def section_text(site, page, section):
    """The text of one section of `index`, or of the page of a case."""
    markup = (site / "index.html").read_text() if page == "index" else packed(site)[f"{page}.html"].decode()
    return without_tags(markup.split(f'<section id="{section}">')[1].split("</section>")[0].replace("<td", " <td"))


def all_text(site):
    """Every file and every packed entry, as it is and without tags, since colours and marks divide words."""
    files = [path.read_bytes() for path in site.rglob("*") if path.is_file() and path.parent.name != "packs"]
    texts = [data.decode() for data in [*files, *packed(site).values()]]
    return "\n".join([*texts, *map(without_tags, texts)])
