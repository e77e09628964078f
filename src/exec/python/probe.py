"""Describes the interpreter that runs it, as one line of JSON."""

import os
import site
import sys


def editable_packages() -> "list[str]":
    """Where editable installs keep the packages that an import hook finds, rather than `sys.path`."""
    names = []
    for folder in filter(os.path.isdir, sys.path):
        for info in (os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".dist-info")):
            if '"editable"' in read(os.path.join(info, "direct_url.json")):
                names += read(os.path.join(info, "top_level.txt")).split() or [os.path.basename(info).split("-")[0]]
    places: list[str] = []
    for name in names:
        from importlib.util import find_spec

        try:
            spec = find_spec(name)
        except Exception:
            continue
        if spec is not None:
            places += spec.submodule_search_locations or [spec.origin or ""]
    return places


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def main() -> None:
    sys.path[:] = [entry for entry in sys.path if entry]
    loaded = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
    loaded += ["/" + line.partition("/")[2] for line in read("/proc/self/maps").splitlines() if ".so" in line]
    import json
    import sysconfig

    description = {
        "implementation": sys.implementation.name,
        "version": sys.version_info[:3],
        "build": sys.version,
        "is_free_threaded": "t" in sys.abiflags,
        "time_zones": (sysconfig.get_config_var("TZPATH") or "").split(os.pathsep),
        "executable": sys.executable,
        "prefixes": [sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix],
        "stdlib": os.path.dirname(os.path.dirname(json.__file__)),
        "path": sys.path,
        "user_base": site.USER_BASE if site.USER_SITE in sys.path else None,
        "loaded": sorted({path for path in loaded if isinstance(path, str) and os.path.isabs(path)}),
        "editable": [path for path in editable_packages() if os.path.exists(path)],
    }
    # `sitecustomize` may have printed, and may print again at exit.
    print("\ncaseforge-probe " + json.dumps(description))


main()
