"""What can be tested of deploy/Containerfile with no container engine."""

import pytest

from tests.harness import Outcome
from tests.system.image import Image
from tests.system.network import own_network
from tests.system.root import packed_archive


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    context = packed_archive(tmp_path_factory).parent
    with own_network():
        yield Image(tmp_path_factory.mktemp("image"), context)


def run(image, *arguments):
    """As an engine would, whose root can be written where the image's owners allow it."""
    mounts = [(image / folder, folder, "rw") for folder in (image.env["KDYNO_DATA"], "/tmp")]
    command = [*image.entrypoint, *(arguments or image.cmd)]
    return Outcome.of(image.start(command, image.env, image.user, mounts))


def test_with_no_arguments_it_prints_the_help(image):
    outcome = run(image)
    assert outcome.code == 0
    assert "worker" in outcome.stdout


def test_it_tunes_for_hexagon_as_a_user_that_is_not_root(image):
    assert 0 not in image.user
    workload = "matmul:m=8,n=128,k=16,dtype=i16"
    flags = ("--target", "hexagon", "--trials", "2", "--json")
    assert run(image, "tune", workload, *flags).expect(0)[-1]["packets"] > 0
