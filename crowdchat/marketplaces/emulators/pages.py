"""An emulator's pages for workers: find a task, take it, hand it in or give it back, and see the pay."""

import re
from html import escape
from http.cookies import SimpleCookie

from crowdchat.marketplaces.emulators.books import Books, NotForYou, Place
from crowdchat.marketplaces.emulators.server import Reply, Request

_WORKER_ID = re.compile("A[A-Z0-9]{1,63}")  # good on both services
_CAN_BE_RETURNED = ("Accepted", "ACTIVE", "AWAITING REVIEW")
_RETURN = "<button>Return</button>"
_TIME_OUT = '<button name="timed_out" value="yes">Let the time run out</button>'
_WRITE = '<input name="text" aria-label="Message" required> <button>Write to the researcher</button>'
_BACK = '<p><a href="/" target="_top">Back to your tasks</a></p>'
_SIGN_IN = """<h1>Sign in</h1><p>Use any id that begins with A, and another browser profile for each.</p>
<form action="/"><label>Worker id <input name="worker" value="ANNA"></label> <button>Sign in</button></form>
"""
_STYLE = """
:root { color-scheme: light dark }
body { margin: 0; font: 1rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
header { display: flex; flex-wrap: wrap; gap: 0 1rem; padding: .5rem 1rem; background: #3b2f63; color: #fff }
header a { color: inherit } main { padding: .5rem 1rem } li { margin-bottom: 1rem } form { display: inline }
button, input { font: inherit; padding: .3rem .8rem }
iframe { width: 100%; height: 82vh; border: 1px solid #888 }
"""


def worker_pages(books: Books, request: Request) -> Reply:
    cookies = SimpleCookie(request.headers.get("Cookie", ""))
    worker = cookies["worker"].value if "worker" in cookies else ""
    try:
        return _route(books, request, worker)
    except NotForYou as problem:
        return _page(books, worker, f"<h1>That did not work</h1><p>{escape(str(problem))}</p>", 409)


def _route(books: Books, request: Request, worker: str) -> Reply:
    asked, form = f"{request.method} {request.path}", request.form()
    if asked == books.hand_in_route and books.is_framed:
        books.hand_in("", form)  # posted from the frame, so without our cookie
        return _page(books, "", f"<h1>HIT submitted</h1>{_BACK}")
    if name := request.query.get("worker", "").strip().upper():
        if not _WORKER_ID.fullmatch(name):
            raise NotForYou("A worker id is A, followed by letters and digits.")
        return Reply(303, headers={"Location": "/", "Set-Cookie": f"worker={name}; Path=/; SameSite=Lax"})
    if not _WORKER_ID.fullmatch(worker) or asked == "GET /sign-in":
        return _page(books, "", _SIGN_IN)
    if asked == books.hand_in_route:
        return _page(books, worker, _received(books.hand_in(worker, request.query)) + _BACK)
    if asked == "POST /write" and books.has_inbox:
        books.write_to_researcher(_theirs(books, worker, form.get("place", "")), form.get("text", ""))
        return Reply(303, headers={"Location": "/"})
    if asked == "POST /accept":
        place = books.accept(worker, form.get("task", ""))
        return Reply(303, headers={"Location": f"/work?place={place.id}"})
    if asked == "POST /return":
        place = _theirs(books, worker, form.get("place", ""), *_CAN_BE_RETURNED)
        books.give_up(place, timed_out="timed_out" in form)
        return Reply(303, headers={"Location": "/"})
    if asked == "GET /work":
        return _work(books, worker, _theirs(books, worker, request.query.get("place", ""), books.holding))
    task = request.query.get("task", "")
    if asked == "GET /preview" and any(each.id == task for each in books.tasks_for(worker)):
        return _page(books, worker, _accept_button(task) + _frame(books.address_of(task, None)))
    return _page(books, worker, _dashboard(books, worker), 200 if asked == "GET /" else 404)


def _theirs(books: Books, worker: str, id: str, *statuses: str) -> Place:
    place = books.places.get(id)
    if place is None or place.worker != worker or (statuses and place.status not in statuses):
        raise NotForYou("You do not hold that task.")
    return place


def _received(place: Place) -> str:
    if "return_requested" not in place.details:
        return "<h1>Submission received</h1>"
    return "<h1>The researcher asks you to return this study</h1>" + _form("return", place, _RETURN)


def _work(books: Books, worker: str, place: Place) -> Reply:
    url, give_back = books.address_of(place.listing, place), _form("return", place, _RETURN)
    give_back += " " + _form("return", place, _TIME_OUT)
    if books.is_framed:
        return _page(books, worker, give_back + _frame(url))
    link = f'<p><a id="task" href="{escape(url)}">Open the study</a></p>'
    return _page(books, worker, f"<h1>{escape(books.title_of(place.listing))}</h1>{link}{give_back}")


def _dashboard(books: Books, worker: str) -> str:
    def money(cents: int) -> str:
        return f"{cents / 100:.2f} {books.currency}"

    tasks = [
        f'<b data-task="{task.id}" data-places="{task.places}">{escape(task.title)}</b>, '
        f"{money(task.reward)}, places: {task.places}<p>{escape(task.description)}</p>"
        + _accept_button(task.id)
        + (f' <a href="/preview?task={task.id}">Preview</a>' if books.is_framed else "")
        for task in books.tasks_for(worker)
    ]
    places = [
        f"{escape(books.title_of(place.listing))}: "
        f"<b>{place.status.lower()}</b> {escape(place.details.get('feedback', ''))} "
        + (f'<a href="/work?place={place.id}">Go on</a> ' if place.status == books.holding else "")
        + (_form("return", place, _RETURN) if place.status in _CAN_BE_RETURNED else "")
        + ("<br>" + _form("write", place, _WRITE) if books.has_inbox else "")
        for place in books.places.values()
        if place.worker == worker
    ]
    sections = {
        "Tasks for you": tasks,
        "Your work": places,
        "Payments": [
            f"{each.kind.title()}: {money(each.amount)}" for each in books.payments if each.worker == worker
        ],
        "Messages": [escape(text) for to, text in books.messages if to == worker],
    }
    return "".join(
        f"<h2>{heading}</h2>"
        + (f"<ul><li>{'<li>'.join(items)}</ul>" if items else "<p>None yet. Reload to look again.</p>")
        for heading, items in sections.items()
    )


def _form(action: str, place: Place, controls: str) -> str:
    about = f'<input type="hidden" name="place" value="{place.id}">'
    return f'<form method="post" action="/{action}">{about}{controls}</form>'


def _accept_button(task: str) -> str:
    return f'<form method="post" action="/accept"><button name="task" value="{task}">Accept</button></form>'


def _frame(url: str) -> str:
    rights = "allow-scripts allow-forms allow-same-origin allow-popups"
    return f'<iframe id="task" title="The task" src="{escape(url)}" sandbox="{rights}"></iframe>'


def _page(books: Books, worker: str, body: str, status: int = 200) -> Reply:
    who = f'<a href="/">{escape(worker)}</a> <a href="/sign-in">Change worker</a>' if worker else ""
    html = (
        '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{books.label} emulator</title><link rel="icon" href="data:,"><style>{_STYLE}</style>'
        f"<header><b>{books.label} emulator: no real money</b> {who}</header><main>{body}</main></html>"
    )
    return Reply(
        status, html.encode(), {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"}
    )
