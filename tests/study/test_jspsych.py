"""How the server gets jsPsych. The registry here is a stand-in on loopback, filled from `node_modules`."""

import io
import json
import os
import shutil
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest

from ponder.errors import PonderError
from ponder.study.server import jspsych as pins
from tests.conftest import missing


def packed(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=1) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


@pytest.fixture
def registry(jspsych, tmp_path, monkeypatch):
    """Each package's files, which a test may change. npm knows no other registry, and the cache is empty."""
    shutil.which("npm") or missing("npm is not installed")
    packages = {}
    for asset in pins.ASSETS:
        for name in ("package.json", asset.file):
            packages.setdefault(asset.package, {})[name] = (jspsych / asset.package / name).read_bytes()

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            name = unquote(self.path[1:]).removesuffix(".tgz")
            if name not in packages:
                return self.send_error(404)
            manifest = json.loads(packages[name]["package.json"]) | {"dist": {"tarball": f"{url}{name}.tgz"}}
            listing = json.dumps({"name": name, "versions": {manifest["version"]: manifest}}).encode()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(packed(packages[name]) if self.path.endswith(".tgz") else listing)

    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        url = f"http://127.0.0.1:{server.server_port}/"
        for name in [
            name for name in os.environ if name.lower().startswith("npm_") or "proxy" in name.lower()
        ]:
            monkeypatch.delenv(name)
        for name in ("cache", "userconfig", "globalconfig"):
            monkeypatch.setenv(f"npm_config_{name}", str(tmp_path / f"npm-{name}"))
        monkeypatch.setenv("npm_config_registry", url)
        monkeypatch.setenv("npm_config_update_notifier", "false")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield packages
        server.shutdown()


def test_npm_is_needed_once_and_again_only_for_a_damaged_cache(
    registry, jspsych, folder, run_ponder, tmp_path, monkeypatch
):
    assert pins.read_cached() == pins.read_installed(jspsych)
    monkeypatch.setenv("PATH", "")
    assert pins.read_cached() == pins.read_installed(jspsych)
    next(tmp_path.glob("cache/**/*.js")).write_text("alert()")
    pytest.importorskip("fastapi")
    outcome = run_ponder("study", "serve", folder, "--port", 0)
    assert outcome.status and "is not installed" in outcome.err and "--jspsych" in outcome.err


def test_a_registry_that_lacks_or_alters_a_file_is_refused(registry, tmp_path):
    original = registry.pop("jspsych")
    with pytest.raises(PonderError, match=r"could not be fetched.*404"):
        pins.read_cached()
    registry["jspsych"] = original | {"css/jspsych.css": b"body {}"}
    with pytest.raises(PonderError, match=r"jspsych\.css does not have the pinned hash"):
        pins.read_cached()
    assert not (tmp_path / "cache").exists()


def test_the_integrity_hashes_are_those_of_the_npm_packages(jspsych, tmp_path):
    manifest = json.loads((Path(__file__).parents[2] / "package.json").read_text())
    assert manifest["dependencies"] == {asset.package: asset.version for asset in pins.ASSETS}
    assert len(pins.read_installed(jspsych)) == len(pins.ASSETS)
    (tmp_path / "jspsych/css").mkdir(parents=True)
    (tmp_path / "jspsych/css/jspsych.css").write_text("body {}")
    with pytest.raises(PonderError, match=r"(?s)not the file of version 8.*npm install jspsych@8"):
        pins.read_installed(tmp_path)
