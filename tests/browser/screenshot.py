"""The README's picture: the examples, once the log agent has grown."""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from devtools import ROOT
from tests.browser.browsers import launched, opened
from tests.commands import poolfit

if __name__ == "__main__":
    # The page names its files, so their paths are relative.
    with chdir(ROOT / "deploy/examples"):
        daemons = Path("daemonsets.yaml").read_text().replace("memory: 512Mi", "memory: 4Gi")
        files = ("-f", "nodepools.yaml", "-f", "nodes.yaml", "-f", "-")
        result = poolfit("report", "-o", "html", *files, stdin=daemons)
    with tempfile.TemporaryDirectory() as folder, launched() as browser:
        (path := Path(folder) / "report.html").write_text(result.stdout)
        with opened(browser, path, viewport={"width": 1180, "height": 300}) as page:
            box = page.locator("#pool-general .types").bounding_box()
            clip = {"x": 0, "y": 0, "width": 1180, "height": box["y"] + box["height"] + 8}
            page.screenshot(path=sys.argv[1], full_page=True, clip=clip)
