# Cross-builds for AArch64 with Debian's gcc-aarch64-linux-gnu, against the libraries in a root:
#   cmake -S . -B build/aarch64 --toolchain cmake/aarch64.cmake -DCMAKE_SYSROOT=ROOT
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc CACHE FILEPATH "")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)

# The root's own loader starts each program, so that qemu redirects none of the files that it opens.
set(libraries ${CMAKE_SYSROOT}/lib/aarch64-linux-gnu:${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu)
find_program(LOADER ld-linux-aarch64.so.1 PATHS ${CMAKE_SYSROOT}/lib ${CMAKE_SYSROOT}/usr/lib
             NO_DEFAULT_PATH)
find_program(QEMU qemu-aarch64)
if(QEMU)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${QEMU} -cpu max,pauth-impdef=on
      -E GCONV_PATH=${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/gconv # for UTF-16
      ${LOADER} --library-path ${libraries})
endif()
