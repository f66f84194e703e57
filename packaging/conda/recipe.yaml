# For rattler-build. 'make conda' builds it from the working tree, and tests the package in a fresh environment.
package:
  name: regul
  version: ${{ env.get("REGUL_VERSION") }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    # Wrappers are built for no MPI, so that the package needs none to build.
    - make -s -j"$CPU_COUNT" install PREFIX="$PREFIX" BUILD="$SRC_DIR/conda-build" MPICC= OMPT_INCLUDE=
      CPPFLAGS="$CPPFLAGS -isystem $PREFIX/include/ncursesw" REQUIRE='jansson libdw sqlite hwloc ncurses papi libpfm libarchive'

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - binutils
    - make
    - help2man
  host:
    - elfutils
    - jansson
    - libarchive
    - libgomp
    - libhwloc
    - libsqlite
    - ncurses
    - papi

tests:
  - script: sh tests/packaging/smoke "$PREFIX"
    files:
      source:
        - tests/packaging/smoke
        - tests/cases/slots.c
    requirements:
      run:
        - ${{ compiler("c") }}
        - ${{ stdlib("c") }}

about:
  summary: Runs each OpenMP region on only as many cores as speed it up
