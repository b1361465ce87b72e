import pytest
from samples import ANA, BEN, looking, write_conversation

import eyeline
from eyeline.io.table_writer import open_table


def test_pooled_kappa_is_zero_when_each_persons_looks_are_at_chance(tmp_path):
    with open_table(table := tmp_path / "table.csv") as writer:
        for frame in range(60):
            moment = {"frame": frame, "time_s": frame / 10}
            writer.write_rows(
                [looking(ANA, BEN, name="Ana", **moment), looking(BEN, ANA, track=2, name="Ben", **moment)]
            )
    (coding := tmp_path / "looks.csv").write_text("0,6,Ana,Ben\n0,5,Ben,Ana\n5,6,Ben,none\n")

    agreements = eyeline.looks(table).against(coding)

    assert agreements["Ben"].kappa == pytest.approx(0)
    assert (agreements[""].frames, agreements[""].share) == (120, pytest.approx(11 / 12))
    assert agreements[""].kappa == pytest.approx(0)


def test_against_refuses_overlap_under_two_names_of_one_person(tmp_path):
    (coding := tmp_path / "looks.csv").write_text("0,3,Ana,track 2\n2,4,track 1,none\n")
    with pytest.raises(eyeline.EyelineError, match=r"line 1 .*line 2"):
        eyeline.looks(write_conversation(tmp_path / "table.csv")).against(coding)


@pytest.mark.parametrize("options", [{"merge": {2: 1}}, {"names": {2: "ana"}}, {"merge": {2: 3, 3: 1}}])
def test_looks_refuses_one_person_in_two_concurrent_tracks(tmp_path, options):
    with pytest.raises(eyeline.EyelineError, match=r"tracks 1 and 2 .* 55 frames, from 0.00 to 5.40 s"):
        eyeline.looks(write_conversation(tmp_path / "table.csv"), **options)
