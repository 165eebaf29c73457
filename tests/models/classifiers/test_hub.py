"""A classifier that is named by its hub id, against a hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import pytest
from tiny_models import own_logits, random_model, save, word_tokenizer

from textattack_cf.models.classifiers.loading import load_classifier

TEXT = "a good film"


class Hub(BaseHTTPRequestHandler):
    """Serves the folder `server.pushed`, whose name is the commit."""

    def do_GET(self):
        folder, (_, is_file, name) = self.server.pushed, self.path.partition("/resolve/main/")
        about = {"id": "me/mine", "sha": folder.name, "siblings": []}
        body = b"[]" if "/tree/" in self.path else json.dumps(about).encode()
        is_missing = is_file and not (folder / name).is_file()
        if is_file and not is_missing:
            body = (folder / name).read_bytes()
        self.send_response(404 if is_missing else 200)
        if is_missing:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", folder.name)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_GET

    def log_message(self, *unused):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        constants, cache = huggingface_hub.constants, str(tmp_path / "cache")
        monkeypatch.setattr(constants, "ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        for module in (constants, huggingface_hub.file_download):
            monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", cache)
        monkeypatch.setattr("transformers.utils.hub.TRANSFORMERS_CACHE", cache)
        assert huggingface_hub.hf_hub_url("me/mine", "config.json").startswith(address)
        yield server
        server.shutdown()


def test_a_model_that_was_pushed_again_is_fetched_and_does_offline(hub, tmp_path, caplog):
    def loaded():
        classifier = load_classifier("me/mine")
        return classifier.probabilities([{"text": TEXT}])[0], classifier.fingerprint

    fingerprints = set()
    for commit, spread in ("a", 0.3), ("b", 0.6):
        model, hub.pushed = random_model("bert", initializer_range=spread), tmp_path / (commit * 40)
        save(hub.pushed, model, word_tokenizer())
        scores, fingerprint = loaded()
        assert scores == pytest.approx(own_logits(model, word_tokenizer(), TEXT).softmax(0).numpy())
        fingerprints.add(fingerprint)
    assert len(fingerprints) == 2
    assert "Cannot ask" not in caplog.text

    hub.shutdown()
    hub.server_close()
    assert loaded()[1] == fingerprint
    assert "Cannot ask the hub for a newer me/mine" in caplog.text
