from nutgraf.storage import leases
from nutgraf.storage.backends.factory import open_backend


def test_hold_serve_lease_succeeds_after_lease_of_killed_process_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "_SERVE_RENEWAL_INTERVAL_SECONDS", 0.1)
    blobs, expired_key = open_backend(tmp_path), "leases/serve-0-1-host"
    blobs.write(expired_key, b"")
    with leases.hold_serve_lease(blobs):
        assert len(blobs.list_keys("leases")) == 2
    assert blobs.list_keys("leases") == [expired_key]
