import pytest
from jobs import Jobs

collect_ignore = ["ranks"]  # the programs that the tests start


@pytest.fixture
def jobs(tmp_path):
    started = Jobs(tmp_path)
    yield started
    assert not started.clean_up(), "the job left processes behind"
