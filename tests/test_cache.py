import os

from textattack_cf.cache import cache_path, write_atomically


def test_a_cache_that_cannot_be_made_is_done_without(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TEXTATTACK_CF_CACHE", str(tmp_path / "file" / "cache"))
    write_atomically(cache_path("words", "a"), b"new")
    assert cache_path("words", "a").read_bytes() == b"new"
    assert caplog.text.count("TEXTATTACK_CF_CACHE") == 1


def test_a_read_only_cache_is_still_read(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTATTACK_CF_CACHE", str(tmp_path))
    stored = cache_path("words", "a")
    stored.write_bytes(b"old")
    # Permissions would not hold back root.
    real = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and real(path, mode))
    assert cache_path("words", "a").read_bytes() == b"old"
    for name in "ab":
        write_atomically(cache_path("words", name), b"new")
        assert cache_path("words", name).read_bytes() == b"new"
    assert [(path, path.read_bytes()) for path in stored.parent.iterdir()] == [(stored, b"old")]
