"""Every task of the project. `nox --list` describes them.

All sessions share one environment, .venv, where the packages are installed editable. Their build
folders are kept, so only the first session compiles everything.
"""

import functools
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import nox

nox.needs_version = ">=2025.2.9"
nox.options.sessions = ["tests", "lint", "docs"]
nox.options.default_venv_backend = "none"

ROOT = Path(__file__).resolve().parent
SHARED = ROOT / ".venv"
NAMES = ("tcore", "tautograd", "tnn", "tdata", "thub", "tcuda")  # each after those that it needs
PACKAGES = [ROOT / "packages" / name for name in NAMES]
ON_THE_CPU = PACKAGES[:3]  # whose tests exercise the C++ that runs without a GPU
IN_PARALLEL = ("-n", "logical", "--maxprocesses", "8")
CONFORMANCE = "tests/conformance/conformance.py"
COMPARE = "benchmarks/compare.py"
# Arguments for Python. Each command fails if its target is missed.
SPEED_TARGETS = [
    "benchmarks/report.py",
    f"{COMPARE} overhead/* --at-least 4 --floor 2.5",
    f"{COMPARE} --workloads benchmarks/long_tail.py op/* layer/* --at-least 1.3 --floor 0.6",
    f"{COMPARE} loader/* --at-least 1.5 --floor 1.0",
    f"{COMPARE} model/* --peer onnxruntime --subject tcore-frozen --at-least 1.05 --floor 0.9",
    *(f"benchmarks/{name}.py" for name in ("halves", "sharing", "memory")),
    *(f"benchmarks/{name}.py" for name in ("data_parallel", "generation")),
    *(f"-m tcore.compat benchmarks/{name}.py" for name in ("fusion", "profiled", "steady_memory")),
]
# Ways to run all of PyTorch's dense tensor ops, and the share of them that must pass.
DENSE_TARGETS = {
    **{f"--dtypes {name}": 0.95 for name in ("float32", "int64", "bfloat16", "complex64")},
    "--grad --dtypes float32,float64,complex128": 0.95,
    "--noncontiguous": 0.95,
    **{f"--variant {name}": 0.95 for name in ("method", "out", "jvp", "inplace --grad")},
    "--variant layout": 0.9,
    "--inputs error": 0.9,
}
LAYER_TARGETS = ["modules", "optimizers", "ops --only nn.functional.* --grad"]

if shutil.which("ccache"):
    os.environ.setdefault("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
    # With relative paths, builds in different folders share their objects.
    os.environ.setdefault("CCACHE_BASEDIR", str(ROOT / "packages"))
    os.environ.setdefault("CCACHE_NOHASHDIR", "1")


class Environment:
    """A virtual environment that is made on first use and then kept."""

    def __init__(self, session: nox.Session, folder: Path = SHARED) -> None:
        self.session = session
        self.bin = folder / "bin"
        self.variables: dict[str, str] = {}  # for every program that it runs
        if not (self.bin / "python").exists():
            session.run(sys.executable, "-m", "venv", folder)

    def run(self, program: str, *arguments: str | Path, silent: bool = False, **env: str) -> str:
        env = self.variables | env
        env["PATH"] = f"{self.bin}{os.pathsep}{os.environ['PATH']}"
        command = shutil.which(program, path=env["PATH"]) or program
        return str(self.session.run(command, *arguments, env=env, silent=silent))

    def pip(self, *arguments: str | Path) -> None:
        self.run("python", "-m", "pip", *arguments, "--disable-pip-version-check", silent=True)

    def install(self, *groups: str) -> None:
        """Install dependency groups of pyproject.toml."""
        self.pip("install", *nox.project.dependency_groups(nox.project.load_toml(), *groups))

    def pytest(self, *arguments: str, **env: str) -> None:
        self.run("python", "-m", "pytest", "-q", *arguments, **env)

    def instruction_sets(self) -> list[str]:
        """List those that the installed tcore can run here, starting with the one it chooses."""
        code = "from tcore.backends import cpu; print(cpu.isa_name(), *cpu.available_isas())"
        last_line = self.run("python", "-c", code, silent=True).splitlines()[-1]
        return list(dict.fromkeys(last_line.split()))

    def test_tcore(self, instruction_sets: Iterable[str], *options: str) -> None:
        for name in instruction_sets:
            self.session.log(f"TCORE_CPU={name}")
            self.pytest("packages/tcore/tests", *options, TCORE_CPU=name)


@functools.cache
def build_requirements() -> list[str]:
    """What pip would install for isolated builds, and what the backends would then ask for."""
    files = [nox.project.load_toml(package / "pyproject.toml") for package in PACKAGES]
    declared = {requirement for file in files for requirement in file["build-system"]["requires"]}
    return [*sorted(declared), "cmake", "ninja", "editables"]


def outside_dependencies() -> list[str]:
    """What the packages need besides each other."""
    projects = [nox.project.load_toml(p / "pyproject.toml")["project"] for p in PACKAGES]
    needed = {requirement for project in projects for requirement in project["dependencies"]}
    return sorted(requirement for requirement in needed if not requirement.startswith(NAMES))


built: set[Path] = set()


def prepared(session: nox.Session, *groups: str) -> Environment:
    """Return the shared environment, with `groups` and an up-to-date build of every package."""
    shared = Environment(session)
    shared.install(*groups)
    if not built:
        shared.pip("install", *outside_dependencies(), *build_requirements())
        session.log("Compiling what has changed. The first time, that takes several minutes.")
        for package in PACKAGES:
            shared.pip("install", "--no-build-isolation", "--no-deps", "--editable", package)
            built.add(package)
    return shared


@nox.session
def example(session: nox.Session) -> None:
    """Train a convolutional network on handwritten digits."""
    prepared(session, "example").run("python", "examples/digits.py", *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests, tcore's under each instruction set. Arguments go to one run of pytest."""
    shared = prepared(session, "tests")
    shared.pytest(*session.posargs or IN_PARALLEL)
    if not session.posargs:
        shared.test_tcore(shared.instruction_sets()[1:], *IN_PARALLEL)
        shared.run("python", "-m", "tcore.compat", "-m", "pytest", "-q", "tests/faults")


@nox.session
def integration(session: nox.Session) -> None:
    """Test with MPI, ONNX Runtime, TensorBoard and a C++ extension. Arguments go to pytest."""
    shared = prepared(session, "integration")
    if session.posargs:
        shared.pytest(*session.posargs)
        return
    folders = ("extension", "graphs", "sparse", "tensorboard")
    shared.pytest(*(f"tests/{name}" for name in folders), *IN_PARALLEL)
    shared.pytest("tests/distributed")  # each of these starts several processes


@nox.session(name="tests-cuda")
def tests_cuda(session: nox.Session) -> None:
    """Compare tcuda with the CPU, on a GPU or else the simulator. Arguments go to pytest."""
    prepared(session, "tests").run("python", "packages/tcuda/tests/suite.py", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, types and the imports between packages. Compiles nothing."""
    shared = Environment(session)
    shared.install("lint")
    shared.pip("install", *outside_dependencies())
    shared.run("ruff", "check")
    shared.run("ruff", "format", "--check")
    parts = ("include", "native", "src", "tests")
    files = [path for package in PACKAGES for part in parts for path in (package / part).rglob("*")]
    native = sorted(path for path in files if path.suffix in (".h", ".hpp", ".c", ".cpp", ".cuh"))
    listing = ROOT / "build" / "native-files.txt"
    listing.parent.mkdir(exist_ok=True)
    listing.write_text("".join(f"{path}\n" for path in native))
    shared.run("clang-format", "--dry-run", "--Werror", f"--files={listing}")
    shared.run("python", "-m", "codegen", "stubs", "build/stubs")
    shared.run("mypy")
    shared.run("lint-imports", PYTHONPATH=os.pathsep.join(str(p / "src") for p in PACKAGES))


@nox.session
def docs(session: nox.Session) -> None:
    """Build the documentation into build/docs/html, and run its examples."""
    shared = prepared(session, "docs")
    for builder in ("html", "doctest"):
        shared.run("python", "-m", "sphinx", "-M", builder, "docs", "build/docs", "-W", "-q")


@nox.session
def benchmark(session: nox.Session) -> None:
    """Check the speed targets against PyTorch. Arguments go to benchmarks/compare.py."""
    shared, missed = prepared(session, "benchmark"), []
    if session.posargs:
        shared.run("python", COMPARE, *session.posargs)
        return
    for target in SPEED_TARGETS:
        try:
            shared.run("python", *target.split())
        except nox.command.CommandFailed:
            missed.append(target)
    if missed:
        session.error(f"missed: {'; '.join(missed)}")


@nox.session
def wheels(session: nox.Session) -> None:
    """Build an sdist and a wheel of each package into dist/; the native ones are manylinux."""
    shared = Environment(session)
    shared.install("wheels")
    shared.pip("install", *build_requirements())
    shared.run("python", "tools/build_wheels.py")


@nox.session
def conformance(session: nox.Session) -> None:
    """Run tests/oracle and a fixed sample; `--record` raises its bar. Or pass a suite to run."""
    is_sample = session.posargs in ([], ["--record"])
    script = "tests/conformance/sample.py" if is_sample else CONFORMANCE
    shared = prepared(session, "oracle")
    if not session.posargs:
        shared.pytest("tests/oracle", *IN_PARALLEL)
    shared.run("python", script, *session.posargs)


def check_shipped_ops(session: nox.Session) -> None:
    """The parts `dense` and `layers` cover the instruction set that tcore chooses."""
    shared = prepared(session, "oracle")
    names = ",".join((ROOT / "tests/conformance/shipped_ops.txt").read_text().split())
    for isa in shared.instruction_sets()[1:]:
        for options in ([], ["--grad"], ["--noncontiguous"]):
            session.log(f"TCORE_CPU={isa}")
            arguments = ["ops", *options, "--min-pass", "0.9", "--only", names]
            shared.run("python", CONFORMANCE, *arguments, TCORE_CPU=isa)


def check_dense_api(session: nox.Session) -> None:
    shared = prepared(session, "oracle")
    for options, share in DENSE_TARGETS.items():
        arguments = ["ops", "--skip", "nn.functional.*", *options.split(), f"--min-pass={share}"]
        shared.run("python", CONFORMANCE, *arguments)


def check_layers(session: nox.Session) -> None:
    shared = prepared(session, "oracle")
    for arguments in LAYER_TARGETS:
        shared.run("python", CONFORMANCE, *arguments.split(), "--min-pass=0.97")


def check_examples(session: nox.Session) -> None:
    prepared(session, "integration").pytest("tests/examples")


def check_cuda_in_full(session: nox.Session) -> None:
    shared = prepared(session, "tests", "nvidia")
    shared.pytest("tests/headers")
    shared.run("python", "packages/tcuda/tests/suite.py", TCUDA_TEST_DTYPES="all")


def built_apart(
    session: nox.Session, name: str, *options: str, packages: Sequence[Path] = ON_THE_CPU
) -> Environment:
    """Return an environment with a build of its own, in build/NAME, and the tools for tests."""
    shared, wheels = Environment(session), ROOT / "build" / name / "wheels"
    shared.pip("install", *build_requirements())
    shutil.rmtree(wheels, ignore_errors=True)
    options = ("--no-build-isolation", "--no-deps", f"-Cbuild-dir=build/{name}", *options)
    shared.pip("wheel", *options, "-w", wheels, *packages)
    apart = Environment(session, wheels.with_name("venv"))
    apart.install("tests")
    apart.pip("install", "--force-reinstall", "--no-deps", *sorted(wheels.iterdir()))
    return apart


def check_libraries(session: nox.Session) -> None:
    """Run other people's libraries in an environment that has never had PyTorch."""
    apart = built_apart(session, "libraries", packages=PACKAGES[:5])
    apart.pip("install", *outside_dependencies())
    apart.run("python", "-m", "tcore.compat", "--install")
    apart.pip("install", "-r", "tests/programs/requirements.txt")
    apart.pip("install", "--no-deps", "-r", "tests/programs/requirements-no-deps.txt")
    apart.pytest("tests/programs", "tests/graphs/test_transformers_graphs.py", *IN_PARALLEL)


def check_every_vector_width(session: nox.Session) -> None:
    """Test a build that has every width compiled for the baseline, so that any machine runs it."""
    emulated = built_apart(session, "emulated", "-Ccmake.define.TCORE_EMULATE_ISAS=ON")
    emulated.test_tcore(emulated.instruction_sets(), *IN_PARALLEL)


def sanitizer_variables(environment: Environment) -> dict[str, str]:
    """What an uninstrumented Python needs in order to load an instrumented extension."""
    compiler, libraries = os.environ.get("CXX", "c++").split(), []
    # ASan must be loaded first, and looks for the C++ runtime's __cxa_throw only as it starts.
    for name in ("libasan.so", "libstdc++.so"):
        path = environment.run(*compiler, f"-print-file-name={name}", silent=True).strip()
        if not Path(path).is_absolute():
            environment.session.error(f"the compiler has no {name}: install it, or use GCC")
        libraries.append(path)
    return {
        "LD_PRELOAD": ":".join(libraries),
        # Python frees little at exit, and tests ask for more memory than there is.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
        "PYTHONMALLOC": "malloc",  # or tensor objects would hide in Python's own pools
    }


def check_under_sanitizers(session: nox.Session, *arguments: str) -> None:
    variables = sanitizer_variables(Environment(session))
    defines = ["-Ccmake.define.TCORE_SANITIZE=ON", "-Ccmake.define.TCORE_WERROR=OFF"]
    symbols = ["-Ccmake.build-type=RelWithDebInfo", "-Cinstall.strip=false"]
    sanitized = built_apart(session, "sanitize", *defines, *symbols)
    sanitized.variables = variables
    # A report ends the process, and would be lost with pytest's capture of the file descriptors.
    sanitized.variables["PYTEST_ADDOPTS"] = "--capture=sys"
    sanitized.pytest(*arguments or [str(package / "tests") for package in ON_THE_CPU])
    if not arguments:
        sanitized.test_tcore(sanitized.instruction_sets()[1:])


@nox.session
def sanitize(session: nox.Session) -> None:
    """Run the packages' tests under ASan and UBSan. Arguments go to one run of pytest."""
    check_under_sanitizers(session, *session.posargs)


def check_installs(session: nox.Session) -> None:
    wheels(session)
    prepared(session, "tests").pytest("tests/install")


SLOW_CHECKS = {
    "example": check_examples,
    "conformance": check_shipped_ops,
    "dense": check_dense_api,
    "layers": check_layers,
    "pretrained": lambda session: prepared(session, "pretrained").pytest("tests/pretrained"),
    "libraries": check_libraries,
    "cuda": check_cuda_in_full,
    "widths": check_every_vector_width,
    "sanitize": check_under_sanitizers,
    "installs": check_installs,
}


@nox.session
@nox.parametrize("part", list(SLOW_CHECKS), ids=list(SLOW_CHECKS))
def full(session: nox.Session, part: str) -> None:
    """The slow checks. `nox -s full` runs them all."""
    SLOW_CHECKS[part](session)
