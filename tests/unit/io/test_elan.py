from xml.etree import ElementTree

import pytest

from eyeline import EyelineError
from eyeline.io import elan

DOCUMENT = """<ANNOTATION_DOCUMENT>
<HEADER TIME_UNITS="milliseconds">
  <MEDIA_DESCRIPTOR MEDIA_URL="file:///data/front.mp4" TIME_ORIGIN="2000"/>
  <MEDIA_DESCRIPTOR MEDIA_URL="file:///data/side%20view.mp4" TIME_ORIGIN="500"/>
</HEADER>
<TIME_ORDER>
  <TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="3000"/>
</TIME_ORDER>
<TIER TIER_ID="segments"><ANNOTATION>
  <ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2"><ANNOTATION_VALUE/>
  </ALIGNABLE_ANNOTATION>
</ANNOTATION></TIER>
<TIER TIER_ID="Ana" PARENT_REF="segments"><ANNOTATION>
  <REF_ANNOTATION ANNOTATION_ID="a2" ANNOTATION_REF="a1"><ANNOTATION_VALUE>door</ANNOTATION_VALUE></REF_ANNOTATION>
</ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>"""


@pytest.mark.parametrize(
    ("media_name", "media_start_s", "expected_start_s"),
    [("front.mp4", 0, 3), ("side view.mp4", 0, 1.5), ("renamed.ts", 1.4, 4.4)],
)
def test_read_annotations_applies_time_origin_to_references(tmp_path, media_name, media_start_s, expected_start_s):
    (path := tmp_path / "a.eaf").write_text(DOCUMENT)

    (look,) = elan.read_annotations(path, media_name=media_name, media_start_s=media_start_s)

    assert (look.person, look.target) == ("Ana", "door")
    assert (look.start_s, look.end_s) == pytest.approx((expected_start_s, expected_start_s + 2))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (' TIME_VALUE="3000"', "", "has no times of its own"),
        ("milliseconds", "PAL-frames", "TIME_UNITS"),
        ('ANNOTATION_REF="a1"', 'ANNOTATION_REF="a2"', "cannot be read"),
        ("</HEADER>", "", "cannot be read"),
    ],
)
def test_read_annotations_refuses_unusable_times(tmp_path, old, new, cause):
    (path := tmp_path / "a.eaf").write_text(DOCUMENT.replace(old, new))
    with pytest.raises(EyelineError, match=cause):
        elan.read_annotations(path, media_name="", media_start_s=0)


def test_write_tiers_links_media_and_counts_from_its_start(tmp_path):
    media = tmp_path / "videos/day 1.ts"
    path = tmp_path / "out/a.eaf"

    elan.write_tiers(path, {("李", elan.LOOKS_TYPE): [(1.4, 3.4, "door")]}, media=media, media_start_s=1.4)

    root = ElementTree.parse(path).getroot()
    descriptor = root.find("HEADER/MEDIA_DESCRIPTOR").attrib
    assert (descriptor["MEDIA_URL"], descriptor["RELATIVE_MEDIA_URL"]) == (media.as_uri(), "../videos/day%201.ts")
    assert [slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")] == ["0", "2000"]


@pytest.mark.parametrize("name", ["a\ufffe", "a\x01", "a\udc80"], ids=ascii)
def test_write_tiers_refuses_characters_that_xml_forbids(tmp_path, name):
    with pytest.raises(EyelineError, match="XML cannot hold"):
        elan.write_tiers(tmp_path / "a.eaf", {(name, elan.LOOKS_TYPE): []}, media=None, media_start_s=0)
    assert list(tmp_path.iterdir()) == []
