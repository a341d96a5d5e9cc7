"""Runs the commands that a page of the docs gives."""

import os
import re
import subprocess
import sys
from pathlib import Path


def blocks(page, language):
    return re.findall(rf"^```({language})\n(.*?)^```", page.read_text(), flags=re.M | re.S)


def script(page):
    """The page's commands as one script, which stops at a status that the page does not give."""
    lines = ["set -e"]
    for language, block in blocks(page, "sh|python"):
        if language == "python":
            lines += ["python3 - <<'END'", block, "END"]
            continue
        for line in block.splitlines():
            command, _, comment = line.partition("  #")
            status = 3 if "exits 3" in comment else 0
            lines.append(f"status=0; {command} || status=$?; test $status = {status}")
    return "\n".join(lines)


def shell(text, folder, stdin=""):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    result = subprocess.run(
        ["sh", "-xc", text],
        cwd=folder,
        env=os.environ | {"PATH": path},
        input=stdin,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-1500:] + result.stderr[-1500:]
    return result.stdout
