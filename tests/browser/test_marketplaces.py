"""From the marketplace's own pages to its payments, with only the server doing the researcher's part."""

from playwright.sync_api import expect

from crowdchat.recruiting.lock import holding
from tests.support.pages import DESKTOP, PHONE, button, enter, get_ready, heading, pick, say
from tests.support.processes import run_json
from tests.support.world import eventually


def accept(page, market):
    """Returns what holds the task: a frame on MTurk, and the window itself on Prolific."""
    if market.name == "prolific":
        button(page, "Accept").click()
        page.get_by_role("link", name="Open the study").click()
        return page
    page.get_by_role("link", name="Preview").click()
    preview = page.frame_locator("#task")
    expect(preview.get_by_text("This is a preview")).to_be_visible()
    expect(button(preview, "Start")).to_have_count(0)
    button(page, "Accept").click()
    page.wait_for_url("**/work?*")
    return page.frame_locator("#task")


def test_two_browsers_accept_chat_submit_and_are_approved_with_their_bonus(served_market, window):
    market = served_market(listed=False, chat__target_conversations=1, chat__ask_for_rating=False)
    run_json("study", "launch", market.study.name, "--yes")
    site = market.books.worker_site
    windows = [window(f"{site}/?worker={name}", size) for name, size in (("ANNA", DESKTOP), ("ALI", PHONE))]
    tasks = [accept(page, market) for page in windows]
    # The chat meets the target, so a round of the server's would withdraw the HIT that is accepted again.
    with holding(market.study.pk):
        for task in tasks:
            enter(task)
        opener, responder = get_ready(*tasks)
        pick(opener)
        say(opener, "My favourite place.")
        (page := windows[tasks.index(responder)]).reload()  # on MTurk this opens the HIT's own address again
        if market.name == "mturk":  # they return the HIT in mid-chat, and accept one with another id
            button(page, "Return").click()
            expect(button(page, "Accept")).to_be_visible()
            [hit] = market.listings.values()
            hit.returned_ids.clear()
            button(page, "Accept").click()
            button(responder, "Continue where you left off").click()
    say(responder, "Where is it?")

    bonus = 60 if market.name == "mturk" else 0  # Prolific's reward includes the chat
    for page, task in zip(windows, tasks, strict=True):
        expect(task.get_by_text(f"Earned $1.{bonus:02}")).to_be_visible()
        task.get_by_role("button", name="Finish").click()
        expect(
            task.get_by_text("$0.60 that follows as a bonus" if bonus else "You earned $1.00.")
        ).to_be_visible()
        assert page.context.cookies(market.server.url) == []
        task.get_by_text("Submit the HIT" if market.name == "mturk" else "Return to Prolific").click()
        expect(
            heading(task, "HIT submitted" if market.name == "mturk" else "Submission received")
        ).to_be_visible()

    eventually(lambda: market.money["paid"] == 2 * (100 + bonus))
    for page in windows:
        page.goto(site)
        expect(page.get_by_role("listitem")).to_contain_text(
            ["approved", "Reward: 1.00", "Bonus: 0.60"][: 2 + bool(bonus)]
        )
    assert market.books.received() == {"ANNA": 100 + bonus, "ALI": 100 + bonus}
    assert run_json("audit", market.study.name)["differences"] == []
    assert market.books.secret not in market.server.output
