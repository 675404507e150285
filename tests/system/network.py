"""A network of a test's own, where servers may take their usual ports and reach nothing else."""

import contextlib
import os
import subprocess


@contextlib.contextmanager
def own_network(*addresses):
    """Moves this thread, and so whatever it starts, to a new loopback with further `addresses`."""
    assert os.geteuid() == 0, "this test needs root, for namespaces and to change users"
    with open("/proc/thread-self/ns/net") as original:
        os.unshare(os.CLONE_NEWNET)
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            for address in addresses:
                subprocess.run(["ip", "address", "add", address, "dev", "lo"], check=True)
            yield
        finally:
            os.setns(original, os.CLONE_NEWNET)
