"""Features that were computed elsewhere: a row of numbers for each record."""

import io
import zlib
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def to_npz(vectors: "csr_array") -> bytes:
    from scipy.sparse import save_npz

    content = io.BytesIO()
    save_npz(content, vectors)
    return content.getvalue()


def from_npz(content: bytes) -> "csr_array":
    from scipy.sparse import csr_array, load_npz

    return csr_array(load_npz(io.BytesIO(content)))


def row_checksums(vectors: "csr_array") -> NDArray[np.uint32]:
    """A number for each row that depends on its content alone."""
    columns, values = vectors.indices.astype("<i4"), vectors.data.astype("<f4")
    sums = [
        zlib.crc32(values[start:end], zlib.crc32(columns[start:end]))
        for start, end in pairwise(vectors.indptr.tolist())
    ]
    return np.array(sums, np.uint32)
