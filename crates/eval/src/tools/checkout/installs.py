"""Lists the folders that Python imports from, with those of its editable installs."""

import json
import os
import sys
from importlib.metadata import distributions
from urllib.parse import urlparse
from urllib.request import url2pathname

folders = list(sys.path)
for distribution in distributions():
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        folders.append(url2pathname(urlparse(origin["url"]).path))

with open(os.path.join(os.path.dirname(__file__), "installs"), "w") as log:
    log.write("\n".join(folders))
