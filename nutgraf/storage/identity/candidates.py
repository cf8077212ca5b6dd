"""Find the records that may be versions of a given article, in bounded time."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import combinations

from nutgraf.storage.identity.signatures import Signature
from nutgraf.storage.identity.sketches import unpack_sketch
from nutgraf.storage.identity.version_records import VersionRecord

_MAX_BUCKET_SIZE = 32
_MAX_BAND_SIZE = 4
_BAND_HASH_COUNT = 5


class CandidateIndex:
    """Records by id and URL.

    A constant id or link may be shared by every record. Above `_MAX_BUCKET_SIZE` records, only the
    latest records that also share a band (title, lead or two minimal word hashes) are candidates.
    """

    def __init__(self) -> None:
        self._buckets = defaultdict[int, list[VersionRecord]](list)
        self._bands = defaultdict[tuple[int, Hashable], list[VersionRecord]](list)

    def add_record(self, record: VersionRecord) -> None:
        for digest in record.signature.link_digests:
            bucket = self._buckets[digest]
            bucket.append(record)
            if len(bucket) > _MAX_BUCKET_SIZE:
                for member in bucket if len(bucket) == _MAX_BUCKET_SIZE + 1 else [record]:
                    for band in _iter_bands(member.signature):
                        self._bands[digest, band].append(member)

    def find_candidates(self, signature: Signature) -> list[VersionRecord]:
        candidates: list[VersionRecord] = []
        for digest in signature.link_digests:
            bucket = self._buckets.get(digest, [])
            if len(bucket) <= _MAX_BUCKET_SIZE:
                candidates += bucket
            else:
                for band in _iter_bands(signature):
                    candidates += self._bands.get((digest, band), [])[-_MAX_BAND_SIZE:]
        return list(dict.fromkeys(candidates))


def _iter_bands(signature: Signature) -> Iterator[Hashable]:
    yield signature.content_digest
    yield from filter(None, (signature.title_sketch, signature.lead_sketch))
    yield from combinations(unpack_sketch(signature.text_sketch)[:_BAND_HASH_COUNT], 2)
    if signature.url_digest is not None:
        yield signature.link_digests
