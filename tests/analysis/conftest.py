import pytest

import ponder


@pytest.fixture
def lamps():
    """A fault and two lamps that show it."""
    return ponder.parse("""
        F ~ chance(1/5)
        L ~ chance(3/4 if F else 1/8)
        M ~ chance(3/4 if F else 1/8)
    """)


@pytest.fixture
def gate():
    return ponder.parse("""
        A ~ chance(1/4)
        B ~ chance(1/3)
        C := A or B
        D ~ chance(4/5 if C else 1/10)
    """)


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return str(tmp_path / name)

    return written
