"""A real Prometheus scrapes a live farm as docs/monitoring.md says, and answers the dashboard."""

import http.client
import json
import math
import re
import shutil
import subprocess
from urllib.parse import urlencode, urlsplit

import psutil
import pytest

from tests.harness import ROOT, Lab, Process, statuses, wait_until
from tests.harness.kernels import CRASHES, MATMUL, NAIVE
from tests.harness.manual import block_with
from tests.web.site import WEB, get, url_of

DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]


class Prometheus(Process):
    def __init__(self, lab):
        shutil.copy(lab.ca, lab.folder / "ca.crt")
        lab.write("monitor.token", lab.monitor_token + "\n")
        scrapes = block_with("docs/monitoring.md", "scrape_configs")
        scrapes = scrapes.replace("farm.example.org:8080", urlsplit(url_of(lab)).netloc)
        lab.write("prometheus.yml", "global: {scrape_interval: 1s}\n" + scrapes)
        flags = ["--web.listen-address=127.0.0.1:0", "--storage.tsdb.path=series"]
        super().__init__(["prometheus", *flags], lab.folder)

    def ask(self, path, **parameters):
        self.await_condition(lambda: "Server is ready" in self.errors(), "Prometheus to be ready")
        sockets = psutil.Process(self.pid).net_connections()
        (address,) = (one.laddr for one in sockets if one.status == psutil.CONN_LISTEN)
        connection = http.client.HTTPConnection(*address)
        connection.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
        answer = json.load(connection.getresponse())
        connection.close()
        assert (answer["status"], answer.get("warnings")) == ("success", None), answer
        return answer["data"]

    def values(self, query):
        return [float(series["value"][1]) for series in self.ask("query", query=query)["result"]]

    def await_value(self, query, value):
        wait_until(lambda: self.values(query) == [value], f"{query} to be {value}")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab"), *WEB) as lab:
        lab.monitor_token = lab.grant("prometheus", "--role", "monitor")
        yield lab


@pytest.fixture(scope="module")
def prometheus(lab):
    """It has watched a run wait for the farm's first worker, and then end."""
    prometheus = Prometheus(lab)
    try:
        prometheus.await_value('up{job="kdyno"}', 1)
        prometheus.await_value('kdyno_queued_inputs{target="llvm"}', 0)
        run = lab.start("run", NAIVE, CRASHES, *MATMUL, "--queue-timeout", "600s", "--json")
        prometheus.await_value('kdyno_queued_inputs{target="llvm"}', 1)
        lab.start_worker()
        assert run.wait() == 1
        assert statuses(map(json.loads, run.output().splitlines())) == ["ok", "crash"]
        prometheus.await_value("sum(kdyno_results_total)", 2)
        yield prometheus
    finally:
        prometheus.stop()


def test_it_sees_what_the_farm_did(prometheus):
    for query, value in {
        'kdyno_results_total{status="ok"}': 1,
        'kdyno_results_total{status="crash"}': 1,
        'kdyno_workers{target="llvm",state="idle"}': 1,
        "sum(kdyno_queued_inputs)": 0,
        "kdyno_wait_seconds_count": 2,
        "count(kdyno_device_seconds_total > 0)": 1,
    }.items():
        prometheus.await_value(query, value)


def test_promtool_finds_no_fault(lab, prometheus):
    text = get(lab, "/metrics", lab.monitor_token).text
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)


@pytest.mark.parametrize("query", QUERIES)
def test_every_query_of_the_dashboard_has_numbers(prometheus, query):
    values = prometheus.values(query.replace("$job", "kdyno").replace("$__rate_interval", "10m"))
    assert values
    assert all(math.isfinite(value) for value in values)


def test_the_dashboards_menu_finds_the_farm(prometheus):
    (menu,) = (one for one in DASHBOARD["templating"]["list"] if one["type"] == "query")
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", menu["query"]).groups()
    assert prometheus.ask(f"label/{label}/values", **{"match[]": metric}) == ["kdyno"]
