"""A real kube-apiserver with no nodes, and pods run as local processes. Both need own_network()."""

import base64
import json
import os
import secrets
import ssl
import tempfile
import urllib.request
from pathlib import Path

from tests.harness import ROOT, Outcome, Process
from tests.system.root import run_beside


class ApiServer:
    def __init__(self, folder):
        self.folder = folder
        self._token = secrets.token_hex()
        (folder / "tokens.csv").write_text(f"{self._token},admin,1,system:masters\n")
        (folder / "deploy").symlink_to(ROOT / "deploy")
        self.env = os.environ | {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}
        self._daemons = []

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for daemon in reversed(self._daemons):
            daemon.kill()
            daemon.wait()

    def _start(self):
        self.run(f"""
            openssl genrsa -out accounts.key 2048
            kubectl config set-cluster test --server https://127.0.0.1:6443 \
              --certificate-authority certificates/apiserver.crt
            kubectl config set-credentials admin --token {self._token}
            kubectl config set-context test --cluster test --user admin
            kubectl config use-context test
        """)
        for command in (
            "etcd --data-dir etcd --unsafe-no-fsync",
            """kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certificates
               --bind-address 127.0.0.1 --advertise-address 127.0.0.1
               --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24
               --token-auth-file tokens.csv --service-account-issuer test
               --service-account-key-file accounts.key
               --service-account-signing-key-file accounts.key""",
        ):
            self._daemons.append(Process(command.split(), self.folder, self.env))
        self._daemons[-1].await_condition(
            lambda: self.attempt("kubectl get --raw /readyz").code == 0, "the API"
        )

    def attempt(self, script):
        return Outcome.of(Process(["bash", "-eo", "pipefail", "-c", script], self.folder, self.env))

    def run(self, script):
        """Returns what a shell script printed. It must draw no warning from the server."""
        outcome = self.attempt(script)
        assert outcome.code == 0, outcome.stderr
        assert "Warning" not in outcome.stderr
        return outcome.stdout

    def get(self, namespace, what):
        return json.loads(self.run(f"kubectl --namespace {namespace} get {what} --output json"))

    def secret(self, namespace, name):
        data = self.get(namespace, f"secret/{name}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}


class Pod:
    """The one container of a stored Deployment or StatefulSet, as a process in an Image."""

    def __init__(self, api, image, namespace, workload, mounts=(), **variables):
        self._api, self._image, self._namespace = api, image, namespace
        stored = api.get(namespace, workload)["spec"]
        pod = stored["template"]["spec"]
        (self._container,) = pod["containers"]
        self._user = (pod["securityContext"]["runAsUser"], pod["securityContext"]["runAsGroup"])
        self._group = pod["securityContext"]["fsGroup"]
        self._env = image.env | {one["name"]: one["value"] for one in self._container["env"]}
        self._env |= variables

        volumes = [
            *pod["volumes"],
            *(c["metadata"] for c in stored.get("volumeClaimTemplates", [])),
        ]
        folders = {volume["name"]: self._make_volume(volume) for volume in volumes}
        self.volumes = {m["mountPath"]: folders[m["name"]] for m in self._container["volumeMounts"]}
        self._mounts = [
            (folders[mount["name"]], mount["mountPath"], "ro" if mount.get("readOnly") else "rw")
            for mount in self._container["volumeMounts"]
        ] + list(mounts)
        self.start()

    def start(self):
        """A later call restarts the container, with its volumes as they were."""
        command = self._container["command"] + self._container["args"]
        self.process = self._image.start(command, self._env, self._user, self._mounts)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def passes(self, kind):
        probe = self._container[f"{kind}Probe"]
        if "exec" in probe:
            return run_beside(self.process, probe["exec"]["command"], self._env, self._user) == 0
        request = probe["httpGet"]
        ports = {port["name"]: port["containerPort"] for port in self._container["ports"]}
        url = f"{request['scheme']}://127.0.0.1:{ports[request['port']]}{request['path']}"
        # A kubelet checks no certificate either.
        try:
            return bool(fetch(url, ssl._create_unverified_context()))
        except OSError:
            return False

    def await_ready(self):
        self.process.await_condition(lambda: self.passes("readiness"), "it to be ready")

    def _make_volume(self, volume):
        folder = Path(tempfile.mkdtemp(dir=self._image.folder))
        if secret := volume.get("secret"):
            files = self._api.secret(self._namespace, secret["secretName"])
        else:
            files = {
                item["path"]: self._api.secret(self._namespace, source["secret"]["name"])[
                    item["key"]
                ]
                for source in volume.get("projected", {}).get("sources", [])
                for item in source["secret"]["items"]
            }
        # As a kubelet lays them out: behind links, and root's but for the group.
        for name, text in files.items():
            (folder / "..data").mkdir(exist_ok=True)
            (folder / name).symlink_to(f"..data/{name}")
            (folder / name).write_text(text)
            (folder / name).chmod((secret or volume["projected"])["defaultMode"])
            os.chown(folder / name, 0, self._group)
        os.chown(folder, 0, self._group)
        folder.chmod(0o2775)
        return folder


def fetch(url, context, **headers):
    """The body of a successful answer, got with no proxy."""
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    request = urllib.request.Request(url, headers=headers)
    with urllib.request.build_opener(*handlers).open(request, timeout=60) as answer:
        return answer.read().decode()
