"""Lists where Python would import the code of the given source folders from."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

# Projects have these too, and others that are installed may well share the name.
NOT_THE_PROJECT = {"benchmarks", "build", "docs", "examples", "scripts", "test", "tests", "tools"}
standard_library = os.path.dirname(os.__file__)

found = []
for folder in map(Path, sys.argv[1:]):
    names = {file.stem for file in folder.glob("*.py")}
    names |= {file.parent.name for file in folder.glob("*/*.py")}
    for name in filter(str.isidentifier, names - NOT_THE_PROJECT - {"__init__", "__main__"}):
        spec = find_spec(name)
        if spec:
            found += spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])

installed = [path for path in found if "-packages" in path or not path.startswith(standard_library)]
Path(__file__).with_name("installs").write_text("\n".join(installed))
