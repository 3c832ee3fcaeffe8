import pytest

import tcore
import tdata


@pytest.mark.parametrize("workers", [0, 1])
def test_the_hints_have_the_time_spent_waiting_for_batches(workers):
    loader = tdata.DataLoader(tcore.ones(4, 3), batch_size=2, num_workers=workers)
    with tcore.profiler.profile() as profile:
        assert len(list(loader)) == 2
    counts = {event.key: event.count for event in profile.key_averages()}
    assert counts["enumerate(DataLoader)#__iter__"] == 1
    assert counts["enumerate(DataLoader)#__next__"] == 3
    assert "Loader: none" not in profile.key_averages().table()
