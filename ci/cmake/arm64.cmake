# Cross-builds for arm64 with Debian's compiler, against the packages that ci/arm64 unpacks.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(BELAY_ARM64_ROOT $ENV{HOME}/.cache/belay/arm64)
if(DEFINED ENV{XDG_CACHE_HOME})
  set(BELAY_ARM64_ROOT $ENV{XDG_CACHE_HOME}/belay/arm64)
endif()
set(CMAKE_FIND_ROOT_PATH ${BELAY_ARM64_ROOT})
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${BELAY_ARM64_ROOT}/lib/aarch64-linux-gnu)

# Pointer authentication with the architecture's own cipher is ten times slower to emulate.
set(BELAY_EMULATOR qemu-aarch64-static -cpu max,pauth-impdef=on)
set(CMAKE_CROSSCOMPILING_EMULATOR ${BELAY_EMULATOR} -L ${BELAY_ARM64_ROOT})
# With -L, a program that opens "/" gets that folder. One that is linked in this way does not need it.
set(BELAY_EMULATED_LINKING LINKER:--dynamic-linker=${BELAY_ARM64_ROOT}/lib/ld-linux-aarch64.so.1,--disable-new-dtags
  LINKER:-rpath,${BELAY_ARM64_ROOT}/lib/aarch64-linux-gnu:${BELAY_ARM64_ROOT}/usr/lib/aarch64-linux-gnu)
