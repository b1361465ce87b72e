from xml.etree import ElementTree

import pylsl

from eyeline.io.lsl import open_outlet


def test_outlets_of_one_source_name_have_distinct_ids_and_xdf_metadata():
    with open_outlet("7"), open_outlet("7"):
        streams = pylsl.resolve_bypred("starts-with(source_id, 'eyeline 7 ')", minimum=2, timeout=30)
        description = ElementTree.fromstring(pylsl.StreamInlet(streams[0]).info(timeout=30).as_xml())

    channels = {channel.findtext("label"): channel for channel in description.iter("channel")}
    assert len({stream.source_id() for stream in streams}) == 2
    assert [channels["gaze_x"].findtext(key) for key in ("type", "eye")] == ["DirectionX", "both"]
    assert channels["left_eye_openness"].findtext("eye") == "left"
