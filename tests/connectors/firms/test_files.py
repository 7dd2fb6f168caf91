import io
import json
import zipfile

import geopandas as gpd
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firesift.connectors.firms import files
from firesift.connectors.firms.files import read_download
from firesift.connectors.firms.records import csv_parts, joined
from firesift.core.errors import InputError
from tests.support import detections, firms_text, moment

THREE = ({}, {"latitude": -5.12345, "frp": 1234.5}, {"longitude": -70.0, "acq_time": "1405"})
CLEAN = firms_text(*THREE)


def read_text(text, encoding="utf-8"):
    setting = encoding if encoding.startswith("cp") else "utf-8"
    return joined(csv_parts("f.csv", lambda: io.BytesIO(text.encode(encoding)), setting))


def test_values_and_id():
    row = detections({}).iloc[0]
    assert row["id"] == "NOAA20-202508140039-3950000N-2210000E"
    assert row["acquired_at"] == moment("2025-08-14T00:39")
    assert (row["bright_ti4"], row["bright_ti5"], row["frp"]) == (330.5, 290.25, 3.5)
    assert (row["instrument"], row["confidence"], row["processing"]) == ("VIIRS", "nominal", "nrt")


@pytest.mark.parametrize(
    "change",
    [
        *(
            {"acq_time": t}
            for t in ("39", "39.0", "00:39", "0:39:00", "12:39:00 AM", "0.0270833", "0,0271")
        ),
        *({"satellite": s} for s in ("1", "1.0", "n20", "NOAA-20", " J1 ")),
        *({"confidence": c} for c in ("nominal", "N")),
        *({"latitude": d} for d in ("39.5°", "39.5 N", "39°30'N", "39 30")),
        *(
            {"acq_date": d}
            for d in (
                *("20250814", "2025/08/14", "14/08/2025", "8/14/25", "14.08.2025", "14-Aug-2025"),
                *("August 14, 2025", "45883", "2025-08-14 00:00:00", "1755129600000"),
            )
        ),
    ],
    ids=str,
)
def test_each_spelling_gives_the_same_detection(change):
    pd.testing.assert_frame_equal(detections(change), detections({}))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "cp1252"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        ("sep=;\r\n" + CLEAN.replace(",", ";"), "cp1253"),
        (CLEAN.upper(), "utf-8-sig"),
        (CLEAN.replace(",", ", "), "utf-8"),
        (CLEAN.replace("\n", ",\n\n,,,,,,,,,,,,\n"), "utf-8"),
        (CLEAN.replace("1234.5", '"1,234.5"').rstrip(), "utf-8"),
        ("Incendies, été 2025\n\n" + CLEAN, "cp1252"),
        (CLEAN.replace("bright_ti4", "brightness").replace("bright_ti5", "bright_t31"), "utf-8"),
        (CLEAN.replace("acq_date", "Acq Date").replace("frp", "FRP (MW)"), "utf-8"),
    ],
)
def test_untidy_files_read_like_the_clean_one(text, encoding):
    download = read_text(text, encoding)
    pd.testing.assert_frame_equal(download.detections, detections(*THREE))
    assert download.bad_rows == []


def test_json_shapefile_and_zip_read_like_the_csv(tmp_path):
    table = pd.read_csv(io.StringIO(CLEAN), dtype={"acq_time": str})
    (tmp_path / "f.JSON").write_text(json.dumps(table.to_dict("records")))
    points = gpd.points_from_xy(table.longitude, table.latitude)
    shapes = gpd.GeoDataFrame(table.rename(columns=str.upper), geometry=points, crs=4326)
    shapes.to_file(tmp_path / "f.shp")
    shapes.to_file(tmp_path / "f.geojson")
    with zipfile.ZipFile(tmp_path / "f.zip", "w") as archive:
        archive.writestr("Readme.txt", "Thank you for your order.")
        archive.writestr("__MACOSX/._f.csv", "\0")
        archive.writestr("folder/f.csv", CLEAN)
    for name in ("f.JSON", "f.shp", "f.geojson", "f.zip"):
        pd.testing.assert_frame_equal(read_download(tmp_path / name).detections, detections(*THREE))


def test_empty_rows_do_not_outvote_the_decimal_comma():
    text = firms_text({"frp": 3.125}).replace(",", ";").replace(".", ",") + ";;;;;;;;;;;;\n" * 3
    assert read_text(text).detections["frp"].tolist() == [3.125]


@pytest.mark.parametrize("record", [{"\ud800": 1}, {"frp": "\ud800"}], ids=["key", "value"])
def test_half_a_character_in_json_is_refused(tmp_path, record):
    (tmp_path / "f.json").write_text(json.dumps([record]))
    with pytest.raises(InputError, match="broken text"):
        read_download(tmp_path / "f.json")


def test_a_join_of_two_forms_keeps_both_spellings_of_a_column():
    rows = detections({"brightness": ""}, {"latitude": 1, "bright_ti4": "", "brightness": 301})
    assert rows["bright_ti4"].tolist() == [330.5, 301]


def test_a_short_year_is_not_taken_for_a_day():
    with pytest.raises(InputError, match="could start with its year"):
        detections({"acq_date": "25-08-14"}, {"acq_date": "25-08-15"})
    rows = detections({"acq_date": "14-08-25"}, {"acq_date": "15-08-25"})
    assert rows["acquired_at"].dt.day.tolist() == [14, 15]


def test_an_ambiguous_date_names_its_line():
    with pytest.raises(InputError, match=r"line 2: the date '03/04/2025'.*YYYY-MM-DD"):
        detections({"acq_date": "03/04/2025"})
    rows = detections({"acq_date": "03/04/2025"}, {"acq_date": "13/04/2025"})
    assert rows["acquired_at"].dt.month.tolist() == [4, 4]


@pytest.mark.parametrize(
    "change",
    [
        *({"latitude": value} for value in ("", "91", "north", "nan")),
        *({"acq_time": value} for value in ("2460", "", "9.5")),
        *({"acq_date": value} for value in ("2025-02-30", "2025-08", "1905-01-01")),
        *({"frp": "inf"}, {"satellite": "L9"}, {"confidence": "sure"}),
    ],
    ids=str,
)
def test_a_bad_row_is_skipped_and_reported_with_its_line(change):
    text = "A title\n" + firms_text(
        {"note": "two\nlines"}, {"longitude": 3} | change, {"latitude": 2}
    )
    download = read_text(text)
    assert download.detections["latitude"].tolist() == [39.5, 2]
    (bad,) = download.bad_rows
    assert bad.place == "line 5"
    assert next(iter(change)) in bad.cause
    assert "330.5" in bad.text


def test_an_empty_measure_keeps_its_detection():
    rows = detections({"frp": "", "confidence": "NA", "scan": -2.26})
    assert rows[["frp", "confidence", "scan"]].isna().all(axis=None)


@pytest.mark.parametrize(
    "text", ["Invalid MAP_KEY.", "Invalid latitude value.", "<html>404</html>"]
)
def test_error_prose_is_not_taken_for_no_fires(text):
    with pytest.raises(InputError, match=f"not FIRMS data.*{text}"):
        read_text(text)


def test_a_header_alone_is_a_valid_empty_result():
    assert read_text(firms_text()).detections.empty


def test_copies_and_versions_of_one_observation_are_one_detection():
    for order in (("2.0URT", "2.0NRT", "2.0NRT"), ("2.0NRT", "2.0NRT", "2.0URT")):
        rows = detections(*({"version": version} for version in order))
        assert rows["version"].tolist() == ["2.0NRT"]
    assert detections({"version": "2.0URT"})["id"][0] == rows["id"][0]


def test_an_archive_with_modis_column_names_is_still_viirs():
    text = firms_text({"version": "2", "instrument": "VIIRS", "type": 2})
    row = read_text(text.replace("bright_ti4", "brightness").replace("ti5", "t31")).detections.iloc[
        0
    ]
    assert (row["instrument"], row["bright_ti4"], row["bright_ti5"]) == ("VIIRS", 330.5, 290.25)
    assert (row["processing"], row["type"]) == ("standard", 2)
    with pytest.raises(InputError, match=r"lacks.*: acq_time, frp"):
        read_text(text.replace("acq_time", "x").replace("frp", "y"))


@given(st.integers(0, len(CLEAN) - 2))
def test_a_cut_file_is_refused_or_gives_only_whole_rows(length):
    try:
        download = read_text(CLEAN[:length])
    except InputError:
        return
    assert not download.bad_rows
    pd.testing.assert_frame_equal(
        download.detections, detections(*THREE)[: len(download.detections)]
    )


def test_other_forms_cut_short_are_refused(data, tmp_path):
    labelled = data / "firms/labelled"
    with zipfile.ZipFile(labelled / "UK_DL_FIRE_SV-C2_332307.zip") as archive:
        archive.extractall(tmp_path)
    dbf = tmp_path / "fire_nrt_SV-C2_332307.dbf"
    for source in (dbf, *labelled.glob("UK*"), *labelled.glob("Sweden*SV*")):
        target = tmp_path / source.name
        target.write_bytes(source.read_bytes()[:200_000])
        with pytest.raises(InputError, match=r"cut.short"):
            read_download(target.with_suffix(".shp") if source == dbf else target)


def test_a_zip_that_expands_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "f.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("f.csv", CLEAN * 100)
    with pytest.raises(InputError, match="unpacks to over"):
        read_download(tmp_path / "f.zip")


def test_every_real_text_file_reads_whole(data):
    paths = [p for p in (data / "firms").glob("*/*") if p.suffix in (".csv", ".txt")]
    assert len(paths) > 40
    for path in (p for p in paths if p.name != "landsat.csv"):
        download, plain = read_download(path), pd.read_csv(path)
        assert not download.bad_rows, path
        assert download.detections["frp"].sum() == pytest.approx(plain["frp"].sum()), path


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("labelled/UK_DL_FIRE_SV-C2_332307.zip", 18198, "SNPP-202001010218"),
        ("nrt/UK_DL_FIRE_J1V-C2_332306.zip", 18754, "NOAA20-202001010306"),
        ("labelled/Sweden_fire_archive_J1V-C2_675226.json", 1630, "NOAA20-201807051139"),
        ("forms/through_excel.csv", 200, "Terra-202001240222"),
        ("forms/through_pandas.csv", 200, "SNPP-202410130926"),
    ],
)
def test_real_forms(data, name, count, first):
    rows = read_download(data / "firms" / name).detections
    assert (len(rows), rows["id"][0][: len(first)]) == (count, first)


@pytest.mark.parametrize(("name", "word"), [("landsat.csv", "Landsat"), ("*.kml", "KML")])
def test_other_products_are_refused_by_name(data, name, word):
    with pytest.raises(InputError, match=word):
        read_download(next((data / "firms/forms").glob(name)))


def test_a_stray_quote_spoils_only_its_own_line():
    download = read_text(CLEAN.replace("\n39.5,22.1", '\n"39.5,22.1'))
    assert len(download.detections) == 2
    assert [str(row) for row in download.bad_rows] == ["f.csv, line 2: a quote is out of place"]
