"""Every view of the web page, in Chromium, against live farms.

The pictures are left in pytest's temporary folder, under `pictures`.
"""

import os
from urllib.parse import urlsplit

import pytest

from tests.harness import KERNELS, ROOT, Farm, Lab, wait_until
from tests.harness.api import Api, made_up_batch
from tests.harness.kernels import CRASHES, DOUBLES, MATMUL, NAIVE, TILED, VECTORS
from tests.system.browser import Browser
from tests.web.site import WEB, answer_inputs, keep_alive, next_group, url_of

SCRIPT = "<script>"
IMAGE = '"><img src=x onerror=alert(1)>'
BOLD = "</pre><b>bold</b>&amp;"
MOST_SAMPLES = 120


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("pictures", numbered=False)) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.close_page()


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab"), *WEB) as lab:
        lab.start_worker("--label", f"rack={BOLD}", name=IMAGE)
        lab.tokens = {user: lab.grant(user) for user in ("compilers", "vision")}
        yield lab


@pytest.fixture
def new_farm(tmp_path):
    with Farm(tmp_path, *WEB) as farm:
        yield farm


def newest_batch(farm):
    return f"/batch?id={farm('jobs').expect(0)[0]['id']}"


def named_batch(names, **fields):
    request = made_up_batch(1, **fields)
    return request | {"inputs": [request["inputs"][0] | {"name": name} for name in names]}


def test_an_empty_farm_says_what_to_do_next(browser, new_farm):
    browser.open(url_of(new_farm))
    setting = f"export KDYNO_COORDINATOR={new_farm.address}\n"
    browser.await_text("No worker is connected", setting + "kdyno worker", setting + "kdyno run")
    browser.inspect("empty")
    for tab, command in [("Tuning", "kdyno tune"), ("Batches", "kdyno run")]:
        browser.click(tab)
        browser.await_text(setting + command)
        browser.inspect(f"empty-{tab.lower()}")
    browser.click("Farm")
    new_farm.start_worker(name="first")
    browser.await_text("first", "all in service")


def test_signing_in_and_out(browser, lab):
    browser.open(url_of(lab))
    browser.await_text("Sign in")
    browser.inspect("sign-in")
    for token, words in [
        ("kdyno_guess", "unknown here"),
        (lab.worker_token, "not a worker's"),
        (lab.grant("scraper", "--role", "monitor"), "not a monitor's"),
        ("naïve", "one word of ASCII"),
    ]:
        browser.sign_in(token)
        browser.await_text(words)
    token = lab.grant("brief")
    browser.sign_in(token)
    browser.await_text("brief", "Your queue")
    browser.click("Sign out")
    browser.sign_in(token)
    browser.await_text("Your queue")
    browser.driver.refresh()
    browser.await_text("Your queue")
    lab("access", "revoke", "brief").expect(0)
    browser.await_text("the token is revoked")
    assert not browser.texts("table")
    asked = browser.requests()
    assert asked
    assert not [url for url in asked if token in url]


def test_the_workers_and_the_queue_by_user(browser, lab):
    with Api(lab, lab.worker_token) as workers, Api(lab, lab.tokens["vision"]) as vision:
        hot = workers.join(name=SCRIPT, device_model=BOLD, version=IMAGE, labels={IMAGE: BOLD})
        hot.say(standing={"paused": BOLD})
        busy = workers.join(name="made-up", slots=2)
        batch = vision.Run(**made_up_batch(1200)).batch_id
        busy.say(started={"group_id": next_group(busy).id})
        keep_alive(busy), keep_alive(hot)
        browser.open(url_of(lab), lab.env["KDYNO_TOKEN"])
        browser.await_text("Queue by user", "1/2", "1 out of service", f"rack={BOLD}")
        assert browser.texts("section:first-of-type td.name") == [SCRIPT, IMAGE, "made-up"]
        assert browser.texts("td:nth-child(2) > .badge") == ["paused", "idle", "busy"]
        assert browser.texts(".cause") == [BOLD]
        running, queued, *_ = browser.texts("tr[data-key=vision] .number")
        assert (int(running) > 0, int(running) + int(queued.replace(",", ""))) == (True, 1200)
        browser.inspect("farm")
        vision.Cancel(ids=[batch])


def test_a_ranking_with_a_candidate_named_script(browser, lab):
    sources = [
        lab.write(f"{SCRIPT}.c", TILED.read_text()),
        NAIVE,
        CRASHES,
        lab.write(f"{IMAGE}.c", f"#error {BOLD}\n"),
    ]
    token = lab.tokens["compilers"]
    rows = lab("run", *sources, *MATMUL, "--reference", NAIVE, KDYNO_TOKEN=token).expect(1)
    fastest_first = sorted(
        (row for row in rows if row["status"] == "ok"), key=lambda row: row["time_s"]
    )
    browser.open(url_of(lab), token)
    browser.click("Batches")
    browser.await_text("and 3 more")
    browser.inspect("batches")
    browser.click(f"{SCRIPT}.c")
    browser.await_text("Ranking", "Failures")
    assert browser.texts("td.name") == [row["name"] for row in fastest_first]
    drawn = {row["name"]: min(len(row["samples_s"]), MOST_SAMPLES) for row in fastest_first}
    assert len(browser.texts(".strip circle")) == sum(drawn.values())
    assert browser.texts(".failures .badge") == ["build_error", "crash"]
    assert browser.texts(".failures pre") == [rows[3]["message"], rows[2]["message"]]
    assert BOLD in rows[3]["message"]
    browser.click(f"{SCRIPT}.c")
    browser.await_text("Samples in the order taken")
    assert len(browser.texts(".chart circle")) == drawn[f"{SCRIPT}.c"]
    browser.inspect("batch")

    browser.click("Sign out")
    browser.sign_in(lab.tokens["vision"])
    browser.await_text("no batch has the id")
    assert SCRIPT not in browser.texts("body")[0]


def test_a_comparison_shows_its_verdict(browser, lab):
    lab("compare", NAIVE, TILED, *MATMUL).expect(0)
    browser.open(url_of(lab), lab.env["KDYNO_TOKEN"])
    browser.go(newest_batch(lab))
    browser.await_text("tiled.c: ", "99% interval")
    browser.inspect("comparison")


def test_simulated_times_are_marked(browser, new_farm):
    new_farm.start_worker("--device", "hexagon-sim")
    new_farm("run", new_farm.write("doubles.c", DOUBLES), *VECTORS, "--target", "hexagon").expect(0)
    browser.open(url_of(new_farm))
    browser.go(newest_batch(new_farm))
    browser.click("doubles.c")
    browser.await_text("Packets", "Simulated times are no device's")
    assert browser.texts(".figures .badge, td .badge.warn") == ["simulated"] * 2
    browser.inspect("simulated")


def test_a_batch_of_50000_is_paged(browser, new_farm):
    names = [SCRIPT, *(f"tile={number}" for number in range(1, 50_000))]

    def result_of(name):
        number = 0 if name == SCRIPT else int(name[5:])
        if number % 100 == 1:
            return {"status": "STATUS_TIMEOUT", "message": BOLD, "output": IMAGE}
        time_s = 1e-6 * (1 + number)
        return {"status": "STATUS_OK", "time_s": time_s, "samples_s": [time_s, 1.1 * time_s]}

    with Api(new_farm) as api:
        batch = api.Run(**named_batch(names)).batch_id
        browser.open(url_of(new_farm))
        browser.go(f"/batch?id={batch}")
        browser.await_text("No result has come yet")
        answer_inputs(api.join(slots=8), len(names), result_of)
        browser.await_text("1–50 of 49,500", "500 timeout")  # noqa: RUF001
    assert browser.texts("td.name")[:2] == [SCRIPT, "tile=2"]
    browser.inspect("large")
    browser.click("Last")
    browser.await_text("49,451")
    assert browser.texts("td.name")[-1] == "tile=49999"


def test_a_tuning_job_converges_before_ones_eyes(browser, lab):
    token = lab.tokens["compilers"]
    network = lab.write("network.txt", "matmul:m=128,n=128,k=128\nsoftmax:m=8,n=512\n")
    job = lab.plain("tune", network, "--time", "1h", "--detach", KDYNO_TOKEN=token).stdout.strip()
    browser.open(url_of(lab), token)
    browser.click("Tuning")
    browser.await_text("running", "and 1 more")
    browser.inspect("tunings")
    browser.click(browser.texts("td.name a")[0])
    browser.await_text("of the best trial so far")

    def trials():
        return int(browser.texts(".figures dd:not(.note)")[2].replace(",", ""))

    before = trials()
    wait_until(lambda: trials() > before, "more trials")
    lab("cancel", job, KDYNO_TOKEN=token)
    browser.await_text("cancelled")
    assert browser.texts(".convergence circle")
    browser.inspect("tuning")
    first = browser.texts("td.name a")[0]
    steps = lab.plain("best", first, "--format", "steps", KDYNO_TOKEN=token).stdout
    assert browser.texts(".schedule")[0].strip() == steps.strip() != ""
    second = browser.texts("td.name a")[1]
    browser.click(second)
    wait_until(lambda: browser.texts(".chosen-task") == [second], "the second workload")


def test_a_job_that_waits_says_why(browser, lab):
    flags = ("--label", f"rack={SCRIPT}", "--queue-timeout", "600s", "--detach")
    job = lab.plain("tune", "softmax:m=2,n=16", *flags).stdout.strip()
    browser.open(url_of(lab), lab.env["KDYNO_TOKEN"])
    browser.go(f"/tuning?id={job}")
    browser.await_text("waiting", f"label rack={SCRIPT}", "No trial has given a time yet")
    browser.inspect("tuning-waits")
    lab("cancel", job)


def test_a_refresh_or_an_outage_keeps_the_selection_and_the_scroll(browser, new_farm):
    new_farm.serve_flags = ("--web", urlsplit(url_of(new_farm)).netloc)
    with Api(new_farm) as api:
        for number in range(40):
            api.Run(**named_batch([f"old-{number}"]))
        browser.open(url_of(new_farm))
        browser.click("Batches")
        browser.await_text("old-0")
        browser.run("getSelection().selectAllChildren(document.querySelectorAll('td.name a')[20])")
        browser.run("document.body.style.overflowAnchor = 'none'; scrollTo(0, 300)")
        api.Run(**named_batch(["new"]))
    browser.await_text("new")
    new_farm.coordinator.stop()
    browser.await_text("The coordinator is unreachable", "old-0")
    browser.driver.save_screenshot(browser.pictures / "unreachable.png")
    new_farm.start_coordinator()
    wait_until(lambda: browser.texts("#trouble") == [""], "the page to recover")
    assert browser.run("return [String(getSelection()), scrollY]") == ["old-19", 300]


def test_the_readme_screenshot(browser, new_farm):
    """With KDYNO_UPDATE_DOCS=1 it replaces docs/web.png."""
    new_farm.start_worker(name="bench-1")
    sources = [*sorted(ROOT.glob("examples/matmul/*.c")), TILED, KERNELS / "drops_last_term.c"]
    new_farm("run", *sources, *MATMUL, "--reference", NAIVE).expect(1)
    browser.open(url_of(new_farm))
    browser.go(newest_batch(new_farm))
    browser.click("blocked.c")
    browser.await_text("Samples in the order taken", "wrong_result")
    browser.run("document.activeElement.blur()")
    path = (ROOT / "docs" if os.environ.get("KDYNO_UPDATE_DOCS") else browser.pictures) / "web.png"
    browser.photograph(path, "light", 1160)
    assert path.stat().st_size < 150_000
