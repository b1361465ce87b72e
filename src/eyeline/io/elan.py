"""ELAN's annotation format, EAF 3.0. Its times count from the media's start, as a player does."""

import mimetypes
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from eyeline.errors import EyelineError
from eyeline.structures.annotations import LookAnnotation
from eyeline.utils.files import get_relative_path, write_atomically

SUFFIX = ".eaf"
LOOKS_TYPE = "looks"
"""The linguistic type of a tier that is named after the person who looks."""
OTHER_TYPE = "other episodes"
SCHEMA_ATTRIBUTES = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
INVALID_XML_CHARACTER = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")

type Tiers = Mapping[tuple[str, str], Iterable[tuple[float, float, str]]]
"""Spans in seconds with their values, by the tier's name and linguistic type."""


def write_tiers(path: Path, tiers: Tiers, *, media: Path | None, media_start_s: float) -> None:
    """Write an EAF file. `media_start_s` is the time of the spans at which a player of `media` shows 0:00."""
    date = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", SCHEMA_ATTRIBUTES, AUTHOR="", DATE=date, FORMAT="3.0", VERSION="3.0")
    header = SubElement(root, "HEADER", TIME_UNITS="milliseconds")
    if media:
        SubElement(header, "MEDIA_DESCRIPTOR", _describe_media(media, path.parent))
    time_order = SubElement(root, "TIME_ORDER")
    for (name, linguistic_type), spans in tiers.items():
        tier = SubElement(root, "TIER", TIER_ID=_check_text(path, name), LINGUISTIC_TYPE_REF=linguistic_type)
        for *times_s, value in spans:
            slot_ids = {f"TIME_SLOT_REF{end}": f"ts{len(time_order) + end}" for end in (1, 2)}
            for slot_id, time_s in zip(slot_ids.values(), times_s, strict=True):
                time_ms = max(round(1000 * (time_s - media_start_s)), 0)
                SubElement(time_order, "TIME_SLOT", TIME_SLOT_ID=slot_id, TIME_VALUE=str(time_ms))
            attributes = slot_ids | {"ANNOTATION_ID": f"a{len(time_order) // 2}"}
            annotation = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", attributes)
            SubElement(annotation, "ANNOTATION_VALUE").text = _check_text(path, value)
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(time_order) // 2)
    for type_id in (LOOKS_TYPE, OTHER_TYPE):
        SubElement(
            root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=type_id, TIME_ALIGNABLE="true", GRAPHIC_REFERENCES="false"
        )
    with write_atomically(path) as temporary:
        ElementTree.ElementTree(root).write(temporary, "UTF-8", xml_declaration=True)


def read_annotations(path: Path, *, media_name: str, media_start_s: float) -> list[LookAnnotation]:
    """Return each annotation that has a value. A reference annotation takes the times of the one it refers to."""
    try:
        root = ElementTree.parse(path).getroot()
        return _read_document(path, root, _read_time_origin_s(root, media_name) + media_start_s)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise EyelineError(f"{path} cannot be read as an ELAN file: {cause}") from error


def _describe_media(media: Path, directory: Path) -> dict[str, str]:
    attributes = {"MEDIA_URL": media.resolve().as_uri(), "MIME_TYPE": "video/*"}
    if (mime_type := mimetypes.guess_file_type(media)[0]) in ("video/mp4", "video/mpeg", "video/quicktime"):
        attributes["MIME_TYPE"] = str(mime_type)
    relative_path = get_relative_path(media, directory)
    if not relative_path.is_absolute():
        url = quote(os.fsencode(relative_path.as_posix()))
        attributes["RELATIVE_MEDIA_URL"] = url if url.startswith("../") else f"./{url}"
    return attributes


def _check_text(path: Path, text: str) -> str:
    if match := INVALID_XML_CHARACTER.search(text):
        raise EyelineError(f"{path}: XML cannot hold the character U+{ord(match[0]):04X} in {text!a}; use another name")
    return text


def _read_time_origin_s(root: Element, media_name: str) -> float:
    """Return the media time of the annotations' time 0, for the named media file or else the master one."""
    for header in root.iter("HEADER"):
        if header.get("TIME_UNITS", "milliseconds") != "milliseconds":
            raise ValueError(f"its TIME_UNITS are {header.get('TIME_UNITS')}, not milliseconds")
    descriptors = list(root.iter("MEDIA_DESCRIPTOR"))
    named = [media for media in descriptors if PurePosixPath(unquote(media.get("MEDIA_URL", ""))).name == media_name]
    return next((int(media.get("TIME_ORIGIN", 0)) / 1000 for media in named or descriptors), 0.0)


def _read_document(path: Path, root: Element, offset_s: float) -> list[LookAnnotation]:
    times_ms = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    parent_ids = {tier.get("PARENT_REF") for tier in root.iter("TIER")}
    annotations = [(tier, annotation) for tier in root.iter("TIER") for annotation in tier.iterfind("ANNOTATION/*")]
    annotation_by_id = {annotation.get("ANNOTATION_ID"): annotation for _, annotation in annotations}
    reference_counts = Counter((tier, annotation.get("ANNOTATION_REF")) for tier, annotation in annotations)
    looks = []
    for tier, annotation in annotations:
        value = annotation.findtext("ANNOTATION_VALUE", "").strip()
        if not value or tier.get("LINGUISTIC_TYPE_REF") == OTHER_TYPE:
            continue
        tier_id = tier.attrib["TIER_ID"]
        location = f"{path}, tier {tier_id}, annotation {annotation.get('ANNOTATION_ID')}"
        aligned = annotation
        for _ in parent_ids:  # No chain of references is longer, and a cycle ends here.
            if aligned.tag == "REF_ANNOTATION":
                aligned = annotation_by_id[aligned.attrib["ANNOTATION_REF"]]
        start_ms, end_ms = (times_ms[aligned.attrib[f"TIME_SLOT_REF{end}"]] for end in (1, 2))
        is_subdivision = aligned is not annotation and reference_counts[tier, annotation.get("ANNOTATION_REF")] > 1
        aliases = [tier.get("PARTICIPANT", "")]
        if "PARENT_REF" in tier.attrib:  # Below an annotation with a value, it may be a comment on that look.
            is_comment = bool(aligned.findtext("ANNOTATION_VALUE", "").strip())
            aliases = [] if is_comment else [*aliases, tier.attrib["PARENT_REF"]]
        if start_ms is None or end_ms is None or is_subdivision:
            raise EyelineError(f"{location}: {value!r} has no times of its own; align it, or delete its tier")
        looks.append(
            LookAnnotation(
                location,
                int(start_ms) / 1000 + offset_s,
                int(end_ms) / 1000 + offset_s,
                tier_id,
                value,
                person_aliases=tuple(filter(None, aliases)),
                is_optional="PARENT_REF" in tier.attrib or tier_id in parent_ids,
            )
        )
    return looks
