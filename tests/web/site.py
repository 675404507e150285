"""The port of `serve --web` as a script would call it, and made-up workers to watch there."""

import http.client
import json
import re
import ssl
import threading
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.harness.api import results_for

WEB = ("--web", "127.0.0.1:0")


def url_of(farm):
    """Of a Farm that was started with WEB."""
    coordinator = farm.coordinator
    found = coordinator.await_condition(
        lambda: re.search(r"^web page at (\S+)\n", coordinator.output(), re.M), "its web page"
    )
    return found[1]


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str


def get(farm, path, token=None, method="GET", **headers):
    url = urlsplit(url_of(farm))
    if url.scheme == "https":
        context = ssl.create_default_context(cafile=farm.env["KDYNO_CA"])
        connection = http.client.HTTPSConnection(url.netloc, context=context)
    else:
        connection = http.client.HTTPConnection(url.netloc)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


def view(farm, path, token=None):
    answer = get(farm, f"/api/{path}", token)
    assert answer.status == 200, answer.text
    return json.loads(answer.text)["view"]


def metrics(farm, token=None):
    """Each series' value, by its name and labels as they are spelled."""
    answer = get(farm, "/metrics", token)
    assert answer.status == 200, answer.text
    lines = (line.rsplit(" ", 1) for line in answer.text.splitlines() if line[0] != "#")
    return {series: float(value) for series, value in lines}


def keep_alive(stream):
    """Sends a made-up worker's heartbeats until its stream ends."""
    ended = threading.Event()
    stream.add_done_callback(lambda _: ended.set())

    def beat():
        while not ended.wait(1):
            stream.say(heartbeat={})

    threading.Thread(target=beat, daemon=True).start()


def next_group(stream):
    """Of a made-up worker."""
    return next(message.group for message in stream if message.HasField("group"))


def answer_inputs(stream, count, result_of):
    """Has a made-up worker give so many inputs the results whose fields `result_of(name)` gives."""
    while count > 0:
        group = next_group(stream)
        results = [result_of(one.name) for one in group.inputs]
        stream.say(finished=results_for(group) | {"results": results})
        count -= len(results)
