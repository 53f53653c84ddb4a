# Sets PROFCTL_DEPENDENCIES and PROTOC_C. scripts/packages/build.txt lists the Debian packages.
find_package(Threads REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)

set(PROFCTL_DEPENDENCIES Threads::Threads m ${CMAKE_DL_LIBS})
foreach(name elf dwarf protobuf-c isal deflate zstd lzma cjson pcre2-8 iberty)
  find_library(LIBRARY_${name} ${name})
  if(NOT LIBRARY_${name})
    message(FATAL_ERROR "lib${name} was not found; run scripts/install-deps build")
  endif()
  list(APPEND PROFCTL_DEPENDENCIES ${LIBRARY_${name}})
endforeach()
