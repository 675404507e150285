"""deploy/helm on a real kube-apiserver, and its pods' commands as local processes."""

import contextlib
import json
import os
import re
import signal
import ssl
import time

import pytest
import yaml

from tests.cuda import driver_double
from tests.cuda.simulated import LAUNCH, TWICE, tensors
from tests.harness import ROOT, Cli, Outcome, statuses, wait_until
from tests.harness.kernels import MATMUL, NAIVE, TILED
from tests.harness.manual import block_with
from tests.system.image import Image
from tests.system.kubernetes import ApiServer, Pod, fetch
from tests.system.network import own_network
from tests.system.root import first_process, packed_archive

PLACEMENT = {
    "flags": ["--json"],
    "env": {"TZ": "UTC"},
    "podAnnotations": {"team": "kernels"},
    "nodeSelector": {"pool": "bench"},
    "tolerations": [{"key": "bench", "operator": "Exists"}],
    "affinity": {"podAntiAffinity": {}},
}
POOL = PLACEMENT | {
    "enabled": True,
    "labels": {"rack": "a: b"},
    "runtimeClassName": "nvidia",
    "autoscaling": {"maxReplicas": 8, "queuedPerWorker": 200},
}
EVERYTHING = {
    "image": {"tag": "nightly", "pullPolicy": "Always", "pullSecrets": ["registry"]},
    "logFormat": "text",
    "tls": {"hosts": ["farm.example.org", "192.0.2.1"]},
    "coordinator": PLACEMENT
    | {
        "storage": {"size": "1Ti", "className": "fast"},
        "service": {"type": "LoadBalancer", "annotations": {"internal": "true"}},
    },
    "workers": {"cpu": POOL, "gpu": POOL | {"gpus": 4}, "hexagon": POOL},
}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    packed_archive(tmp_path_factory)
    with own_network(), ApiServer(tmp_path_factory.mktemp("kubernetes")) as api:
        yield api


def restricted_namespace(api, name):
    """The server then warns of a workload whose pods it would refuse."""
    levels = " ".join(f"pod-security.kubernetes.io/{how}=restricted" for how in ("enforce", "warn"))
    api.run(f"kubectl create namespace {name} && kubectl label namespace {name} {levels}")
    api.run(f"kubectl --namespace {name} create serviceaccount default")


def helm(api, verb, namespace, values):
    (api.folder / "values.json").write_text(json.dumps(values))
    return f"helm {verb} kdyno deploy/helm --namespace {namespace} --values values.json"


def test_the_chart_is_clean_and_has_the_projects_version(api):
    api.run("helm lint --strict deploy/helm")
    version = yaml.safe_load((ROOT / "deploy/helm/Chart.yaml").read_text())["appVersion"]
    assert f'\nversion = "{version}"\n' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize(
    ("name", "values", "pods"), [("plain", {}, 2), ("full", EVERYTHING, 4)], ids=["plain", "full"]
)
def test_the_server_admits_every_pod_as_restricted_with_whole_cpus(api, name, values, pods):
    restricted_namespace(api, name)
    kubectl = f"kubectl --namespace {name} apply --dry-run=server --validate=strict"
    api.run(f"{helm(api, 'template', name, values)} | {kubectl} --filename -")
    api.run(helm(api, "install", name, values))
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "nvidia"}
    api.run(f"kubectl apply -f - <<< '{json.dumps(runtime | {'metadata': {'name': 'nvidia'}})}'")

    workloads = api.get(name, "statefulsets,deployments")["items"]
    assert len(workloads) == pods
    for workload in workloads:
        pod = {"apiVersion": "v1", "kind": "Pod", **workload["spec"]["template"]}
        pod["metadata"]["name"] = "pod"
        for claim in workload["spec"].get("volumeClaimTemplates", []):
            volume = {
                "name": claim["metadata"]["name"],
                "persistentVolumeClaim": {"claimName": "a"},
            }
            pod["spec"]["volumes"].append(volume)
        (api.folder / "pod.json").write_text(json.dumps(pod))
        admitted = json.loads(api.run(f"{kubectl} --filename pod.json --output json"))
        assert admitted["status"]["qosClass"] == "Guaranteed"
        limits = admitted["spec"]["containers"][0]["resources"]["limits"]
        assert limits["cpu"].isdigit()
        is_gpu = workload["metadata"]["name"] == "kdyno-gpu"
        assert limits.get("nvidia.com/gpu") == ("4" if is_gpu else None)


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"workers": {"cpu": {"cpus": 1.5}}}, "cpus"),
        ({"workers": {"cpu": {"replica": 3}}}, "replica"),
        ({"workers": {"tpu": {"enabled": True}}}, "device"),
        ({"workers": {"cpu": POOL | {"replicas": 0}}}, "from 1 to maxReplicas"),
    ],
)
def test_bad_values_are_refused_by_name(api, values, complaint):
    outcome = api.attempt(helm(api, "template", "default", values))
    assert outcome.code != 0
    assert complaint in outcome.stderr


def test_secrets_outlast_upgrades_and_new_hosts_keep_the_authority(api):
    def secrets():
        return [api.secret("kept", f"kdyno-{name}") for name in ("tokens", "ca", "tls")]

    api.run(helm(api, "install", "kept", {}) + " --create-namespace")
    tokens, authority, certificate = first = secrets()
    assert len(set(tokens.values())) == 3
    api.run(helm(api, "upgrade", "kept", {"logFormat": "text"}))
    assert secrets() == first

    api.run(helm(api, "upgrade", "kept", {"tls": {"hosts": ["farm.example.org"]}}))
    *rest, renewed = secrets()
    assert rest == [tokens, authority]
    assert renewed["ca.crt"] == certificate["ca.crt"]
    (api.folder / "renewed.crt").write_text(renewed["tls.crt"])
    assert "DNS:farm.example.org" in api.run("openssl x509 -text -in renewed.crt")


def test_with_the_users_own_secrets_it_makes_none(api):
    own = {"tokens": {"existingSecret": "my-tokens"}, "tls": {"existingSecret": "my-tls"}}
    text = api.run(helm(api, "template", "default", own | {"serviceMonitor": {"enabled": True}}))
    assert "Secret" not in [one["kind"] for one in yaml.safe_load_all(text) if one]
    assert set(re.findall(r"\w+-(?:tokens|tls)\b", text)) == {"my-tokens", "my-tls"}


class Release:
    """The farm that docs/deploy.md installs, with a client that is set up as the notes say."""

    def __init__(self, api, image, stack):
        self._api, self._image, self._stack = api, image, stack
        notes = api.run(block_with("docs/deploy.md", "helm install"))
        api.run(block_with("docs/deploy.md", "helm upgrade"))
        image.resolve("kdyno.kdyno.svc")
        self.coordinator = self.start("statefulset/kdyno")

        # The pods are on this loopback already, which is where port-forward would put them.
        setup = re.findall(r"^  (kubectl .* get .*|export .*)", notes, re.M)
        variables = api.run("\n".join([*setup, "env | grep ^KDYNO_"])).splitlines()
        self.cli = stack.enter_context(Cli(image.folder / "client"))
        self.cli.env.update(line.split("=", 1) for line in variables)

    def start(self, workload, *mounts, **variables):
        pod = Pod(self._api, self._image, "kdyno", workload, mounts, **variables)
        self._stack.callback(pod.kill)
        pod.await_ready()
        return pod


@pytest.fixture(scope="module")
def release(api, tmp_path_factory):
    image = Image(tmp_path_factory.mktemp("image"), packed_archive(tmp_path_factory).parent)
    with contextlib.ExitStack() as stack:
        yield Release(api, image, stack)


def stop(pod):
    os.kill(first_process(pod.process), signal.SIGTERM)
    assert Outcome.of(pod.process).code == 0


@pytest.mark.parametrize(("pool", "target"), [("cpu", "llvm"), ("hexagon", "hexagon")])
def test_a_workers_pod_measures_in_a_sandbox(release, pool, target):
    pod = release.start(f"deployment/kdyno-{pool}")
    assert {path.name for path in pod.volumes["/etc/kdyno"].glob("[!.]*")} == {"ca.crt", "token"}
    (row,) = release.cli("run", TILED, *MATMUL, "--reference", NAIVE, "--target", target).expect(0)
    assert (row["checked"], row["method"]["sandboxed"]) == (True, True)
    stop(pod)
    assert "connected" in [json.loads(line)["event"] for line in pod.process.errors().splitlines()]


def test_the_gpus_pod_measures_over_the_drivers_double(release, tmp_path):
    driver = "/usr/local/nvidia/lib64"
    variables = driver_double.environment(tmp_path / "driver", [TWICE])
    del variables["LD_LIBRARY_PATH"]
    variables["CUDA_DOUBLE_FOLDER"] = driver
    pod = release.start("deployment/kdyno-gpu", (tmp_path / "driver", driver, "ro"), **variables)
    rows = release.cli("run", TWICE, "--entry", "twice", *LAUNCH, *tensors()).expect(0)
    assert statuses(rows) == ["ok"]
    stop(pod)


def test_the_probes_tell_the_truth_and_the_volume_keeps_results(release):
    worker, coordinator = release.start("deployment/kdyno-cpu"), release.coordinator
    (row,) = release.cli("run", NAIVE, *MATMUL).expect(0)
    kinds = ("startup", "readiness", "liveness")
    assert all(map(coordinator.passes, kinds))
    stop(coordinator)
    assert not any(map(coordinator.passes, kinds))
    wait_until(lambda: not worker.passes("readiness"), "the worker to be unready")
    assert worker.passes("liveness")

    coordinator.start()
    worker.await_ready()
    assert release.cli("wait", row["id"]).expect(0)[0]["time_s"] == row["time_s"]

    def fails_once_its_file_is_old():
        os.utime(worker.volumes["/tmp"] / "status", (time.time() - 180,) * 2)
        return not worker.passes("liveness")

    os.kill(first_process(worker.process), signal.SIGSTOP)
    wait_until(fails_once_its_file_is_old, "the frozen worker's probe to fail")
    os.kill(first_process(worker.process), signal.SIGCONT)
    wait_until(lambda: worker.passes("liveness"), "the worker to be alive")
    stop(worker)


def test_the_service_monitor_scrapes_what_the_autoscalers_read(api, release):
    values = EVERYTHING | {"serviceMonitor": {"enabled": True}}
    objects = list(
        filter(None, yaml.safe_load_all(api.run(helm(api, "template", "kdyno", values))))
    )
    (monitor,) = (one["spec"] for one in objects if one["kind"] == "ServiceMonitor")
    service = api.get("kdyno", "service/kdyno")
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()

    def read(reference):
        return api.secret("kdyno", reference["name"])[reference["key"]]

    (endpoint,) = monitor["endpoints"]
    (port,) = (one["port"] for one in service["spec"]["ports"] if one["name"] == endpoint["port"])
    metrics = fetch(
        f"{endpoint['scheme']}://localhost:{port}{endpoint['path']}",
        ssl.create_default_context(cadata=read(endpoint["tlsConfig"]["ca"]["secret"])),
        Authorization=f"Bearer {read(endpoint['authorization']['credentials'])}",
    )
    scalers = [one["spec"] for one in objects if one["kind"] == "HorizontalPodAutoscaler"]
    wanted = [scaler["metrics"][0]["external"]["metric"] for scaler in scalers]
    series = {f'{m["name"]}{{target="{m["selector"]["matchLabels"]["target"]}"}} 0' for m in wanted}
    assert len(series) == 3
    assert series <= set(metrics.splitlines())
