import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eyeline import EyelineError
from eyeline.io.looks_file import read_looks
from eyeline.io.number_parsing import parse_number, parse_time


def read_text(tmp_path, text):
    (path := tmp_path / "looks.csv").write_text(text, encoding="utf-8")
    return [(look.start_s, look.end_s, look.person, look.target) for look in read_looks(path)]


@pytest.mark.parametrize(
    "text",
    [
        "start (s),end (s),target,person\n10,12.5,door,Ana",
        "start,duration,person,target\n10,2.5,Ana,door",
        "Start (ms),End (ms),Person,Target\n10000,12500,Ana,door",
        "onset_ms;duration_ms;who;what\n10000;2500;Ana;door",
        "kind,person,target,start_s,end_s\nLook,Ana,door,10,12.5\nMutual gaze,Ana,,10,11",
        "start_frame,end_frame,start,end,person,target\n300,375,10,12.5,Ana,door",
        "Coded on 3 May\n\nstart\tend\tperson\ttarget\tnotes\n0:10\t0:12,5\tAna\tdoor\tunsure, check\n\t\t\t\t",
        "start|end|person|target\n10|12.5|Ana|door",
    ],
)
def test_read_looks_takes_columns_by_name(tmp_path, text):
    assert read_text(tmp_path, text) == [(10, 12.5, "Ana", "door")]


@pytest.mark.parametrize("target", ["door|left", "door;left", "a|b|c"])
def test_read_looks_keeps_other_delimiters_in_a_name(tmp_path, target):
    assert read_text(tmp_path, f"10,12,Ana,{target}\n") == [(10, 12, "Ana", target)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start_frame,end_frame,person,target\n300,375,Ana,door", "line 1: the column 'start_frame' must be a time"),
        ("start,person,target\n10,Ana,door", "line 1: the header lacks the column end"),
        ("start,start,end,person,target\n1,2,3,Ana,door", "line 1: two columns give start"),
        ("t0,t1,subject,aoi\n10,12,Ana,door", "line 1 is neither a look nor a header"),
        ("~0:10,0:12,Ana,door\n0:13,0:14,Ana,door", "line 1: start: '~0:10' is not a time"),
        ("kind,start,end,person,target\nglance,1,2,Ana,door", "line 2: kind is 'glance'"),
        ("1,2,Ana,door\n3;4;Ana;door", "line 2"),
        ("1,5,3,Ana,door", "line 1: decimal commas need another separator"),
        ('1,2,Ana,"door\n3,4,Ana,door\n5,6,Ana,door', "line 1"),
        ("1,5,Ana,door\n0,1,Ben,door\n4,6,ana,toy", "line 1 .*line 3"),
    ],
)
def test_read_looks_refuses_ambiguous_file_with_its_line(tmp_path, text, cause):
    with pytest.raises(EyelineError, match=cause):
        read_text(tmp_path, text)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations(range(4)), st.sampled_from(",;\t"), st.lists(st.integers(1, 9999), min_size=1, max_size=5))
def test_read_looks_ignores_column_order_and_delimiter(tmp_path, order, delimiter, durations):
    expected = [(index * 1000, index * 1000 + duration / 10, "Ana", "door") for index, duration in enumerate(durations)]
    rows = [("start", "end", "person", "target"), *expected]
    text = "\n".join(delimiter.join(str(row[index]) for index in order) for row in rows)

    assert read_text(tmp_path, text.replace(".", ",") if delimiter == ";" else text) == expected


@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 599))
def test_parse_time_reads_clock_times(hours, minutes, tenths):
    expected_s = 3600 * hours + 60 * minutes + tenths / 10
    assert parse_time(f"{hours}:{minutes:02}:{tenths / 10:04.1f}") == pytest.approx(expected_s)


@pytest.mark.parametrize(("text", "decimal_mark"), [("1,234", None), ("1,234", "."), ("1.234", ","), ("1_0", None)])
def test_parse_number_refuses_possible_thousands_separator(text, decimal_mark):
    with pytest.raises(ValueError, match=text):
        parse_number(text, decimal_mark)
