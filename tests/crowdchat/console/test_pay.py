import io

from crowdchat.payments.adjustments import grant
from tests.support import world
from tests.support.console import Console
from tests.support.markets import BASE, CHAT


def test_a_pay_run_sends_what_was_shown_once(either):
    market = either(recruit__approval="manual")
    console, first = Console(market.study), market.worked()
    market.sync()
    shown = console.post("pay/send/").context["digest"]
    second = market.worked()
    market.sync()
    assert "changed while you were reading" in console.post("pay/send/", confirmed=shown).text
    market.sync(3)
    assert market.received(*first) == [0, 0]
    assert "$6.40 in 4 payments" in console.confirm("pay/send/")
    market.sync(3)
    assert console.do("pay/send/") == "There is nothing to send."
    assert market.received(*first, *second) == [BASE + CHAT] * 4


def test_a_payment_in_doubt_is_listed_until_a_person_settles_it(open_market):
    market = open_market("prolific")
    console = Console(market.study)
    market.fail("pay", "request_lost")
    [worker] = market.hand_in(market.chat()[0])
    market.sync(3)
    market.age(days=2)
    market.sync(2)
    reference = console.soup("pay/").select_one("#to-settle [name=reference]")["value"]
    console.do("pay/settle/", reference=reference, outcome="resend")
    assert "Settled" not in console.do("pay/settle/", reference=reference, outcome="resend")
    market.sync(3)
    assert market.received(worker) == [BASE + CHAT]
    assert console.soup("pay/").select("#to-settle [name=reference]") == []


def test_a_sheet_goes_out_and_comes_back_marked(web_process, make_study):
    study = make_study(pay__per_minute_waiting=0)
    console = Console(study)
    assert "Nobody is owed" in console.do("pay/sheet/")
    _, worker, _ = world.chat_saying(study)
    data = console.post("pay/sheet/").content
    assert "on a sheet, and not marked as paid" in console.read(f"workers/{worker.pseudonym}/")
    for expected in ("Marked 2 payouts as paid, $1.20", "Marked 0 payouts"):
        sheet = io.BytesIO(data)
        sheet.name = "paid.csv"
        assert expected in console.do("pay/mark-paid/", sheet=sheet, all="on")
    reference = console.soup("pay/").select_one("[name=unmark]")["value"]
    assert "$0.60 is owed again" in console.do("pay/unmark/", unmark=reference)
    assert reference in console.post("pay/sheet/").text


def test_the_payouts_table_has_the_ids_that_the_sheet_has(web_process, make_study):
    study = make_study()
    grant(worker := world.enrol(study, worker_id="<ann>"), key="work", kind="bonus", amount=5)
    study.participations.filter(pk=worker.pk).update(assignment_id="KEY7", completion_code="BCDFG")
    console = Console(study)
    row = console.post("pay/sheet/").text.splitlines()[1].split(",")
    assert set(row[:5]) <= set(console.read("pay/").split())


def test_a_workers_unread_message_is_shown_as_text_and_can_be_answered(open_market):
    market = open_market("prolific")
    console, worker = Console(market.study), market.start()
    market.books.write_to_researcher(worker.place, "<b>It froze</b>")
    market.sync()
    assert "1 unread message from workers" in console.read()
    assert "<b>It froze</b>" in console.read("workers/messages/")
    console.do("workers/act/", verb="message", who=worker.name, message="Sorry")
    assert market.books.messages == [(worker.name, "Sorry")]
    market.fail("list_unread", *["failed"] * 5)
    assert "could not be fetched" in console.read("workers/messages/")
