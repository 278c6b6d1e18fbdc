"""Who a link lets in."""

import re
from datetime import timedelta

import jwt
import pytest

from crowdchat.marketplaces.prolific.emulator.books import ProlificBooks
from crowdchat.studies.links import personal_path
from lobby.actions import waiting
from tests.support import world
from tests.support.markets import visit
from tests.support.processes import refusal, run_json

SIGNED = {"workspace": "emulated", "project": "emulated", "signed_url": True}


def test_only_the_exact_pair_resumes_and_a_worker_starts_once(either):
    market = either()
    worker, _ = market.chat()
    link = market.link(worker.place)
    assert visit(link)["Location"] == personal_path(worker)
    other = visit(link.replace(worker.place.id, "3OTHER"), {})
    assert (other.status_code, "already started" in other.text) == (409, True)
    assert (
        visit(f"/join/{market.study.name}/?worker={worker.name}&assignment={worker.place.id}", {}).status_code
        == 404
    )
    assert market.study.participations.count() == 2


def test_a_link_must_come_from_one_of_our_listings(either):
    market = either()
    place = market.accept()
    link = market.link(place)
    for bad in (
        re.sub("listing=\\w+", "listing=x", link),
        link.replace(place.listing, "3X"),
        link.replace(place.worker, "%00"),
    ):
        assert visit(bad, {}).status_code == 404
    assert not market.study.participations.exists()


def test_an_mturk_preview_shows_the_task_and_cannot_start_it(open_market):
    market = open_market("mturk")
    link = market.books.address_of(next(iter(market.listings)), None)
    page = visit(link)
    assert ("Accept the HIT" in page.text, "$1.00" in page.text, ">Start<" in page.text) == (
        True,
        True,
        False,
    )
    assert "X-Frame-Options" not in page
    assert (visit(link, {}).status_code, market.study.participations.count()) == (409, 0)


@pytest.mark.parametrize(
    ("site", "status"),
    [("{}", 302), ("{}/", 302), ("https://example.org", 404), ("{}.example.org", 404), ("", 404)],
)
def test_mturks_return_address_comes_from_an_allow_list(open_market, site, status):
    market = open_market("mturk")
    link = market.link(market.accept()).partition("turkSubmitTo=")[0]
    assert visit(f"{link}turkSubmitTo={site.format(market.books.worker_site)}", {}).status_code == status


def test_prolific_confirms_each_arrival_through_its_api(open_market):
    market = open_market("prolific")
    place, gone = market.accept(), market.accept()
    market.books.give_up(gone)
    assert "does not know this link" in visit(market.link(place).replace(place.worker, "AOTHER"), {}).text
    assert "has ended" in visit(market.link(gone), {}).text
    market.fail("look", *["failed"] * 5)
    unsure = visit(market.link(place), {}).text
    assert ("press Start again" in unsure, ">Start<" in unsure, market.study.participations.count()) == (
        True,
        True,
        0,
    )
    assert market.start(place).worker.marketplace == "prolific"


def test_a_signed_token_spares_the_call_and_an_old_one_falls_back_on_it(open_market):
    market = open_market("prolific", recruit__prolific=SIGNED)
    market.start()
    assert market.calls("look") == 0
    market.books.ahead = -timedelta(minutes=3)
    market.start()
    assert market.calls("look") == 1


@pytest.mark.parametrize("flaw", ["key", "unsigned", "iss", "aud", "sub", "prolific", "exp"])
def test_a_token_with_any_flaw_vouches_for_nobody(open_market, flaw):
    market = open_market("prolific", recruit__prolific=SIGNED)
    link, _, token = market.link(place := market.accept()).partition("&prolific_token=")
    del market.books.places[place.id]
    claims, key, algorithm = (
        jwt.decode(token, options={"verify_signature": False}),
        market.books.signing_key,
        "RS256",
    )
    if flaw == "key":
        key = ProlificBooks(0).signing_key
    elif flaw == "unsigned":
        key, algorithm = None, "none"
    else:
        claims[flaw] = {"prolific": claims["prolific"] | {"PROLIFIC_PID": "x"}, "exp": 1}.get(
            flaw, "https://example.org/"
        )
    flawed = jwt.encode(claims, key, algorithm, {"kid": jwt.get_unverified_header(token)["kid"]})
    assert [visit(f"{link}&prolific_token={each}", {}).status_code for each in (flawed, token)] == [409, 302]


def test_one_whose_place_lapsed_before_the_quiz_can_take_another(open_market):
    market = open_market("mturk")
    first = market.start()
    market.age(hours=3)
    market.books.ahead *= 0
    market.books.give_up(first.place)
    market.sync()
    market.accept()  # takes the returned id
    assert market.start(market.accept(first.name)).pk != first.pk


def test_a_panels_own_parameter_and_return_addresses(web_process, make_study):
    link = {
        "id_parameter": "pid",
        "require_id": True,
        "return_url": "https://panel.example/done?p={worker}&c={code}",
    }
    study = make_study(recruit__link=link | {"screened_out_url": "https://panel.example/out/{outcome}"})
    join = f"/join/{study.name}/"
    assert [
        visit(join + query, {}).status_code
        for query in ("", "?worker=1", "?pid={{%25PID%25}}", "?pid=[%25id%25]")
    ] == [404] * 4
    declined = visit(f"{join}?PID=7", {})["Location"]
    visit(declined, {"consent": "no"})
    assert 'href="https://panel.example/out/no_consent"' in visit(declined).text

    worker = world.enrol(study, worker_id='a&b/"c')
    world.admit(world.token_for(worker))
    world.rejoin(worker.pk)
    world.complete_chat(study, [worker.pk, world.arrive(study)])
    waiting.finish(worker.pk)
    worker.refresh_from_db()
    page = visit(f"{personal_path(worker)}?return_url=https://example.org").text
    assert f'href="https://panel.example/done?p=a%26b%2F%22c&amp;c={worker.completion_code}"' in page
    assert run_json("worker", "show", study.name, worker.completion_code.lower())["worker"] == 'a&b/"c'
    assert "has no worker, code or assignment" in refusal("worker", "show", study.name, "BCDFGHJKLM")


def test_a_single_use_link_admits_one_worker_and_cannot_be_made_up(make_study, tmp_path):
    study = make_study(recruit__link={"single_use": True})
    roster = (
        world.write_files(tmp_path, {"class.csv": "Class 4\n\nName;Student ID\nx;=007\ny;s 2\ny;s 2\n"})
        / "class.csv"
    )
    assert (
        run_json("study", "links", study.name, "--ids", roster, "--out", tmp_path / "links.csv")["links"] == 2
    )
    rows = [line.split(",") for line in (tmp_path / "links.csv").read_text("utf-8-sig").splitlines()[1:]]
    assert [name for name, _ in rows] == ["'=007", "s 2"]
    link = rows[1][1]
    assert visit(link, {})["Location"] == visit(link, {})["Location"]
    assert [
        visit(bad, {}).status_code
        for bad in (link.replace("s+2", "s3"), link.partition("&")[0], link.partition("?")[0])
    ] == [404] * 3
    assert study.participations.get().worker.external_id == "s 2"
