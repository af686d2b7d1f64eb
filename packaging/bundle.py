"""Makes an installation of Weir portable: bundle.py PREFIX.

Copies in the shared libraries that another machine may lack, with their licences, and prints the platform tag that
the result deserves.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Every Linux with glibc has these. Users' libraries run in weir's process, and may need a later libstdc++ than ours.
BASE_LIBRARY = re.compile(r"(libc|libm|libdl|librt|libpthread|libresolv|libgcc_s|libstdc\+\+)\.so")

# The last GLIBCXX_3.4.N that manylinux_2_35 promises.
GLIBCXX_OF_MANYLINUX_2_35 = 30


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed_libraries(program: Path) -> dict[str, Path]:
    listing = output("ldd", program)
    if "not found" in listing:
        sys.exit(f"{program} lacks a library:\n{listing}")
    found = re.findall(r"^\s*(\S+) => (.+) \(0x", listing, re.MULTILINE)
    return {name: Path(path).resolve() for name, path in found if not BASE_LIBRARY.match(name)}


def owners(libraries: list[Path]) -> set[str]:
    # dpkg knows some by /lib and some by /usr/lib.
    listing = output("dpkg-query", "--search", *(f"*/{path.parent.name}/{path.name}" for path in libraries))
    return {line.split(":")[0] for line in listing.splitlines()}


def write_notices(folder: Path, packages: set[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for package in packages:
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / f"{package}.txt")
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    sources = output("dpkg-query", "--show", "--showformat=${Package}: ${source:Package}=${source:Version}\n",
                     *packages)
    (folder / "README.txt").write_text(
        "Weir holds code of these Debian packages: unchanged libraries in lib/weir, and headers in bin/weir.\n"
        "Each has its notice here. The licences that those refer to are in common-licenses.\n"
        f"`apt-get source`, with what follows the colon, gets a package's sources.\n\n{sources}")


def platform_tag(binaries: list[Path]) -> str:
    needs = output("objdump", "--private-headers", *binaries)
    glibc = max(int(minor) for minor in re.findall(r"\bGLIBC_2\.(\d+)", needs))
    glibcxx = max(int(patch) for patch in re.findall(r"\bGLIBCXX_3\.4\.(\d+)", needs))
    own_glibc = int(str(os.confstr("CS_GNU_LIBC_VERSION")).split(".")[1])
    floor = 35 if glibcxx <= GLIBCXX_OF_MANYLINUX_2_35 else own_glibc
    return f"manylinux_2_{max(glibc, floor)}_{platform.machine()}"


def main() -> None:
    prefix = Path(sys.argv[1])
    program, folder = prefix / "bin/weir", prefix / "lib/weir"
    libraries = needed_libraries(program)
    folder.mkdir(parents=True, exist_ok=True)
    for name, path in libraries.items():
        shutil.copyfile(path, folder / name)
    # Unlike RUNPATH, RPATH also holds for the libraries' own needs, so they stay as they are. It also comes before
    # LD_LIBRARY_PATH.
    output("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib/weir", program)
    compiled_in = (Path(__file__).parent / "header-only.txt").read_text().split()
    write_notices(prefix / "share/doc/weir/third-party", owners(list(libraries.values())) | set(compiled_in))
    print(platform_tag([program, *folder.iterdir()]))


if __name__ == "__main__":
    main()
