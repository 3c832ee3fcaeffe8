"""Past 4 GB a zip archive needs 64-bit fields. This takes 5 GB of disk and 9 GB of memory."""

import pytest
import torch

import tcore


@pytest.mark.parametrize(("writer", "readers"), [(tcore, [tcore, torch]), (torch, [tcore])])
def test_record_and_offset_past_four_gigabytes(writer, readers, tmp_path):
    size, path = 2**32 + 12345, tmp_path / "huge.pt"
    huge = writer.zeros(size, dtype=writer.uint8)
    huge[-2:] = 7
    writer.save([huge, writer.arange(3.0)], path)
    del huge
    try:
        for reader in readers:
            for mmap in False, True:
                huge, small = reader.load(path, mmap=mmap)
                assert (len(huge), huge[-3:].tolist(), small.tolist()) == (
                    size,
                    [0, 7, 7],
                    [0, 1, 2],
                )
                del huge
    finally:
        path.unlink()
