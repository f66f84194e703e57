"""The Spack recipe. regul has no download site, so it builds a checkout: spack dev-build regul@0.1.0"""

from spack.package import MakefilePackage, Prefix, Spec, depends_on, make, requires, variant, version


class Regul(MakefilePackage):  # type: ignore[misc]
    """Runs each OpenMP region on only as many cores as speed it up."""

    has_code = False
    version("0.1.0")
    requires("platform=linux")

    variant("mpi", default=True, description="Record MPI calls")
    variant("otf2", default=True, description="Write and analyse traces")
    variant("papi", default=True, description="Count PAPI's events, and name the CPU's own")

    depends_on("c", type="build")
    depends_on("help2man", type="build")
    depends_on("elfutils")
    depends_on("hwloc@2.1:2")
    depends_on("jansson@2.13:")
    depends_on("libarchive@3.1:3")
    depends_on("ncurses")
    depends_on("sqlite@3.24:")
    depends_on("mpi", when="+mpi")
    depends_on("otf2@3:", when="+otf2")
    depends_on("papi", when="+papi")

    def settings(self) -> list[str]:
        required, unwanted = ["jansson", "libdw", "sqlite", "hwloc", "ncurses", "libarchive"], ["zydis", "inih"]
        for name, features in {"otf2": ["otf2"], "papi": ["papi", "libpfm"]}.items():
            (required if self.spec.satisfies(f"+{name}") else unwanted).extend(features)
        mpicc = self.spec["mpi"].mpicc if self.spec.satisfies("+mpi") else ""
        return [f"PREFIX={self.prefix}", f"MPICC={mpicc}", "REQUIRE=" + " ".join(required),
                "WITHOUT=" + " ".join(unwanted)]

    def build(self, spec: Spec, prefix: Prefix) -> None:
        make(*self.settings())

    def check(self) -> None:
        make("smoke", *self.settings())

    def install(self, spec: Spec, prefix: Prefix) -> None:
        make("install", *self.settings())
