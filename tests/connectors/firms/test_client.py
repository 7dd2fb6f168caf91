import logging
import traceback
from dataclasses import replace

import pytest
import shapely

from firesift.connectors.firms.client import PRODUCTS, Firms, FirmsQuotaError, transactions
from firesift.connectors.services.countries import Country
from firesift.core.errors import RefusedKeyError, ServiceError, TransientError
from firesift.core.region import Box
from firesift.core.settings import Settings
from firesift.demo.firms import KEY, QUOTA_WORDINGS, FirmsStandIn
from firesift.demo.server import Response
from tests.support import days, detections, moment

FAULTS = {
    "503": lambda _: Response(b"<html>busy</html>", 503),
    "429": lambda _: Response(b"slow down", 429, {"Retry-After": "0"}),
    "cut connection": lambda good: replace(good, cut_after=len(good.body) - 20),
    "cut body": lambda good: replace(good, body=good.body[:-20]),
    "breaks into a page": lambda good: replace(good, body=good.body + b"<html>504</html>\n"),
    "empty": lambda _: Response(b""),
    "silence": lambda good: replace(good, delay_seconds=1.5),
}


@pytest.fixture
def service():
    with FirmsStandIn(detections({}, {"latitude": 39.6}), moment("2025-08-14T03:00")) as stand_in:
        yield stand_in


def pull(service, **settings):
    values = service.settings(with_key=True) | {"timeout_seconds": 0.7, "attempts": 2} | settings
    firms = Firms(Settings(**values))
    return firms.area("VIIRS_NOAA20_NRT", Box(20, 38, 24.001, 40), days("2025-08-13", "2025-08-14"))


@pytest.fixture(autouse=True)
def _addresses(service, configure):
    configure(service.settings(with_key=False))


def test_the_request_has_literal_commas_and_the_first_day(service):
    assert len(pull(service).detections) == 2
    assert service.requests[0].path.endswith("/VIIRS_NOAA20_NRT/20,38,24.01,40/2/2025-08-13")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(service, fault):
    service.tamper = lambda _, good: FAULTS[fault](good) if len(service.requests) == 1 else good
    assert len(pull(service).detections) == 2


@pytest.mark.parametrize("status", [200, 400, 404])
def test_a_lasting_error_is_quoted_and_not_retried(service, status):
    service.tamper = lambda *_: Response(b"Invalid latitude value.", status)
    with pytest.raises(ServiceError, match="Invalid latitude value"):
        pull(service)
    assert len(service.requests) == 1


def test_a_bad_key_stops(service):
    with pytest.raises(RefusedKeyError, match=r"Invalid MAP_KEY.*firms_key"):
        pull(service, firms_key="f" * 32)


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("wording", QUOTA_WORDINGS)
def test_each_wording_of_the_quota_is_told_from_a_bad_key(service, wording, status):
    service.quota_wording, service.quota_status, service.quota_limit = wording, status, 3
    with pytest.raises(FirmsQuotaError):
        pull(service)


def test_five_days_cost_what_firms_charges():
    usa, canada, world = Box(-125, 24, -66, 50), Box(-141, 41, -52, 84), Box(-180, -90, 180, 90)
    assert [transactions(box, 5) for box in (usa, canada, world)] == [10, 20, 180]


@pytest.mark.parametrize("fault", [*FAULTS, "echo", "redirect loop"])
def test_the_key_reaches_no_log_or_exception(service, caplog, fault):
    caplog.set_level(logging.DEBUG)
    service.tamper = lambda request, good: {
        "echo": lambda _: Response(f"No page at {request.path}".encode(), 404),
        "redirect loop": lambda _: Response(b"", 302, {"Location": request.path}),
        **FAULTS,
    }[fault](good)
    with pytest.raises(ServiceError) as caught:
        pull(service)
    chain, error = [], caught.value
    while error:
        chain += traceback.format_exception(error)
        error = error.__context__
    assert KEY not in "".join(chain) + caplog.text


def test_an_index_that_names_no_file_is_an_error(service):
    service.tamper = lambda *_: Response(b"<html>Maintenance</html>")
    with pytest.raises(ServiceError, match="Maintenance"):
        Firms(Settings()).archive_index()


def test_a_feed_is_read_without_a_key(service):
    assert len(Firms(Settings()).feed(PRODUCTS[0], "24h").detections) == 2
    assert service.requests[0].path.endswith("noaa-20-viirs-c2/csv/J1_VIIRS_C2_Global_24h.csv")


def test_a_malformed_address_is_no_outage(configure):
    with pytest.raises(ServiceError, match="malformed") as caught:
        Firms(configure(firms_url="http://127.0.0.1:99999").settings).archive_index()
    assert not isinstance(caught.value, TransientError)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("ALD", "Aland_Islands"),
        ("BRN", "Brunei_Darussalam"),
        ("COG", "Republic_of_Congo"),
        ("HMD", "Heard_I_and_McDonald_Islands"),
    ],
)
def test_archives_that_match_no_spelling_of_natural_earth_are_found(code, name):
    country = Country("", code, frozenset(), shapely.Point())
    assert country.archive_names([name, "Democratic_Republic_of_the_Congo"]) == [name]
