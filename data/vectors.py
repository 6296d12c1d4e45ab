"""Features that were computed elsewhere: a row of numbers for each record."""

import io
from typing import TYPE_CHECKING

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
