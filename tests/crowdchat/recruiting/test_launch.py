"""The checks before any money is spent, against a real server."""

import pytest
from django.apps import apps

from crowdchat.errors import InputError
from crowdchat.marketplaces.emulators.books import ApiError
from crowdchat.marketplaces.errors import MarketplaceError
from crowdchat.recruiting.actions.launching import plan_launch
from crowdchat.recruiting.site_check import check_site
from crowdchat.studies.links import personal_path
from crowdchat.studies.models import Study
from tests.support import world
from tests.support.markets import visit
from tests.support.processes import Server, refusal, run, run_json

SMALL = {"chat__target_conversations": 10, "chat__chats_per_worker": 2, "pay__budget": 100}


def stored():
    """Every row, apart from the clock's."""
    models = [model for model in apps.get_models() if model._meta.app_label != "crowdchat_runtime"]
    return {model._meta.label: list(model.objects.order_by("pk").values()) for model in models}


def test_launch_shows_the_cost_asks_and_lists_once(served_market):
    market = served_market(listed=False, **SMALL)
    name, before = market.study.name, stored()
    plan = run_json("study", "launch", name, "--dry-run")["plan"]
    [stage] = plan["stages"]
    if market.name == "mturk":  # twenty seats at 0.60, filled by ten or by twenty workers at 1.00 each
        expected = [2640, 3840, [220 * 3600 // 720, 160 * 3600 // 420]]
    else:  # twenty stays at 1.00, and a wave more that may be cut short
        expected = [20 * 140, 28 * 140, [100 * 3600 // 420] * 2]
    assert [stage["least_cost"], stage["most_cost"], stage["hourly"]] == expected

    declined = run("study", "launch", name, answer="n\n")
    for words in (
        "30 September 2026",
        "Prolific is the",
        "emulators only",
        "with fees of",
        "an hour",
        "[y/N]",
    ):
        assert words in declined.stderr
    assert "add --yes" in refusal("study", "launch", name)
    assert stored() == before
    assert set(market.emulator.calls) <= {"GetAccountBalance", "balance", "cost", "count_eligible"}

    assert run("study", "launch", name, answer="y\n").returncode == 0
    [listing] = run_json("study", "launch", name, "--yes")["recruiting"]["listings"]
    assert (list(market.listings), market.free) == ([listing["id"]], 8)
    market.server.stop()
    assert f"run `crowdchat study pause {name}`" in market.server.output
    run_json("study", "close", name)
    assert market.free == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pay__base": 0}, r"base reward of at least \$0\.(01|34)"),
        ({"pay__budget": "unlimited"}, r"needs a budget .* may cost \$(38\.40|39\.20)"),
        ({"pay__budget": 2}, r"\$2.00 left, and starting reserves"),
        ({"balance": 3000}, r"balance is \$30.00, and this launch can cost"),
    ],
)
def test_what_would_go_wrong_later_stops_the_launch(either, settings, message):
    market = either(listed=False, **(SMALL | settings))
    with pytest.raises(InputError, match=message):
        plan_launch(market.study)


def test_a_prolific_account_in_another_currency_stops_the_launch(open_market):
    market = open_market("prolific", listed=False, pay__currency="GBP")
    with pytest.raises(InputError, match=r'set pay\.currency = "USD"'):
        plan_launch(market.study)


@pytest.mark.parametrize(
    "url", ["http://chat.example.org", "https://127.0.0.1:8000", "https://192.168.1.4", "https://lab.local"]
)
def test_a_real_marketplace_needs_a_public_https_address(make_study, url):
    class Real:
        label, endpoint = "Prolific", "https://api.prolific.com"

    with pytest.raises(InputError, match="needs a public https address"):
        check_site(url, make_study(), Real())


def test_another_server_at_our_address_stops_the_launch(either, monkeypatch):
    market = either(listed=False, **SMALL)
    monkeypatch.setattr("crowdchat.recruiting.actions.launching.site_url", lambda: market.emulator.endpoint)
    with pytest.raises(InputError, match="is not this crowdchat"):
        plan_launch(market.study)


def test_a_server_without_the_credentials_stops_the_launch(open_market, tmp_path):
    market = open_market("prolific", listed=False, **SMALL)
    with Server("serve", log=tmp_path / "log", CROWDCHAT_PROLIFIC_TOKEN=""):
        message = refusal("study", "launch", market.study.name, "--yes")
    assert "could not pay anyone: CROWDCHAT_PROLIFIC_TOKEN is not set" in message
    assert (market.listings, Study.objects.get(pk=market.study.pk).state) == ({}, "draft")


def test_a_study_is_never_carried_over_to_another_endpoint(either, open_market):
    market = either()
    open_market(market.name, listed=False)  # the environment now names a second emulator
    assert "This study was launched at" in str(market.sync())


def test_a_credential_that_the_service_echoes_is_stored_and_shown_nowhere(either, monkeypatch, caplog):
    market = either()
    worker, _ = market.worked()
    answer = market.emulator.api.answer

    def echo(request):
        if market.emulator.api.operation_of(request) == market.emulator.api.paying:
            raise ApiError(f"No: {request.headers['Authorization']}", "InvalidParameterValue")
        return answer(request)

    monkeypatch.setattr(market.emulator.api, "answer", echo)
    market.sync(2)
    paying = run("pay", market.study.name, "--yes")
    seen = [paying.stdout, paying.stderr, repr(stored()), visit(personal_path(worker)).text, caplog.text]
    assert "[hidden]" in seen[0] and "[hidden]" in seen[2]
    assert not any(market.books.secret in text for text in seen)


def test_wrong_credentials_are_named_and_not_tried_again(either):
    market = either(listed=False, **SMALL)
    market.books.secret = "changed"
    with pytest.raises(MarketplaceError, match=r"check (CROWDCHAT_PROLIFIC_TOKEN|AWS_ACCESS_KEY_ID)"):
        plan_launch(market.study)
    assert market.emulator.calls.total() == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recruit__marketplace": "crowdflower"}, "recruit.marketplace"),
        ({"recruit__marketplace": "MTurk", "pay__currency": "EUR"}, "cannot pay EUR"),
        ({"recruit__link": {"return_url": "javascript:alert(1)"}}, "must begin with https://"),
        ({"recruit__link": {"return_url": "https://{worker}.example.org/"}}, "must begin with https://"),
        (
            {"recruit__link": {"return_url": "https://example.org/?id={pid}"}},
            "{pid}, which is no placeholder",
        ),
        ({"recruit__link": {"id_parameter": "Assignment"}}, "an id alone would open"),
        ({"recruit__mturk": {"countries": ["USA"]}}, "two-letter"),
        ({"recruit__mturk": {"qualifications": [{"id": "A", "comparator": "equal to"}]}}, "one number"),
        ({"recruit__mturk": {"qualifications": [{"id": "A"}] * 10}}, "room for 9"),
        ({"recruit__prolific": {"filters": [{"filter_id": "age"}]}}, "selected_values or selected_range"),
        ({"recruit__prolific": {"devices": ["phone"]}}, '"desktop" or "tablet" or "mobile"'),
        ({"recruit__prolific": {"content_warning_details": "Blood"}}, "shown only with a warning"),
        ({"recruit__prolific": {"token": "secret"}}, "token"),
        ({"pay__budget": "1.234"}, "2 decimal places"),
    ],
)
def test_a_mistake_in_the_study_file_is_named(make_study, settings, message):
    with pytest.raises(InputError, match=message):
        make_study(**settings)


def test_the_marketplace_cannot_change_once_workers_are_recruited(either):
    with pytest.raises(InputError, match="marketplace cannot change"):
        world.change(either().study, recruit__marketplace="link")
