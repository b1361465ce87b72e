import pytest

from eyeline.errors import format_causes, format_error, format_names


@pytest.mark.parametrize(
    "message",
    ["plugin.cpp:84:\ncan't alloc\n", "plugin.cpp:84:\nResource temporarily unavailable", "std::bad_alloc"],
)
def test_format_error_recognizes_native_allocation_failures(message):
    assert format_error(RuntimeError(message)).startswith("out of memory")


def test_long_lists_are_cut_after_five_items():
    assert format_names(list("abcde")) == "a, b, c, d, e"
    assert format_names(list("abcdefg")) == "a, b, c, d, e and 2 more"
    assert format_causes(list("abcdef")) == "a; b; c; d; e; and 1 more"
