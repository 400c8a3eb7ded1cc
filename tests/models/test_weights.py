"""Downloads, from a server that the test runs itself."""

import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from posepick import PosepickError, listening
from posepick.models.weights import Weights

CONTENT = bytes(range(256)) * 10_000


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.delenv("POSEPICK_MODELS")
    monkeypatch.setenv("POSEPICK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "net.bin").write_bytes(CONTENT)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield Weights(
            "net.bin", f"http://127.0.0.1:{hub.server_port}/net.bin", hashlib.sha256(CONTENT).hexdigest()
        )
        hub.shutdown()


def test_it_is_downloaded_once_with_progress_and_again_if_damaged(file):
    heard = []
    with listening(lambda *report: heard.append(report)):
        path = file.path()
        assert heard[0] == ("Downloading net.bin", 1024, 2500)
        assert heard[-1] == ("Downloading net.bin", 2500, 2500)
        heard.clear()
        assert file.path() == path and not heard
    path.write_bytes(CONTENT[:-1])
    assert file.path().read_bytes() == CONTENT


@pytest.mark.parametrize(("fault", "cause"), [("sha256", "arrived damaged"), ("url", "404")])
def test_a_failed_download_gives_the_remedy_and_leaves_nothing(file, tmp_path, fault, cause):
    with pytest.raises(PosepickError, match=f"{cause}.*fetch-models"):
        replace(file, **{fault: getattr(file, fault)[:-4] + "0000"}).path()
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_chosen_folder_is_checked_and_nothing_is_downloaded(file, tmp_path, monkeypatch):
    monkeypatch.setenv("POSEPICK_MODELS", str(tmp_path))
    assert file.path() == tmp_path / "net.bin"
    with pytest.raises(PosepickError, match=r"has no other\.bin"):
        replace(file, name="other.bin").path()
    (tmp_path / "net.bin").write_bytes(b"a page that asks for a login")
    with pytest.raises(PosepickError, match="damaged"):
        file.path()
