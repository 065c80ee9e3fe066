"""Results as JSON."""

import orjson

from mien.results import Result


def encode_result(result: Result) -> bytes:
    return orjson.dumps(result.to_dict(lists=False), option=orjson.OPT_SERIALIZE_NUMPY)
