import pytest
from harness import Weir


@pytest.fixture
def weir(tmp_path):
    weir = Weir(tmp_path)
    yield weir
    weir.close()
