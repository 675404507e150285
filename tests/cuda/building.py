"""`kdyno build` for a GPU, and what it leaves."""

SM_80 = ("--target", "cuda -arch=sm_80")


def request(cli, *arguments, code=0):
    [built] = cli("build", *arguments, "--out=f32:32", "--artifact-dir=built").expect(code)
    return built


def build(cli, *arguments, code=0):
    return [one["kernel"] for one in request(cli, *arguments, code=code)["inputs"]]


def machine_code(cli, kernel, field="artifact"):
    return (cli.folder / "built" / kernel[field]).read_bytes()
