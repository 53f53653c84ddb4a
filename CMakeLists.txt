cmake_minimum_required(VERSION 3.25)
project(profctl VERSION 0.1.0 LANGUAGES C)

option(BUILD_TESTING "Build the tests" ON)
option(PROFCTL_WERROR "Treat compiler warnings as errors" OFF)
set(PROFCTL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-fno-semantic-interposition -ffunction-sections)
add_link_options(LINKER:--as-needed)

set(PROFCTL_WARNINGS -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wvla
    -Wno-missing-field-initializers)
if(PROFCTL_WERROR)
  list(APPEND PROFCTL_WARNINGS -Werror)
endif()
if(PROFCTL_SANITIZE)
  add_compile_definitions(PROFCTL_VALIDATES) # holds what each reader made to the invariants
  set(PROFCTL_SANITIZE_FLAGS -fsanitize=${PROFCTL_SANITIZE} -fno-sanitize-recover=all
      -fno-omit-frame-pointer)
endif()

set(GENERATED ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${GENERATED})
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

add_custom_command(
  OUTPUT ${GENERATED}/profile.pb-c.c ${GENERATED}/profile.pb-c.h
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_SOURCE_DIR}/proto --c_out=${GENERATED} profile.proto
  DEPENDS proto/profile.proto)

file(GLOB_RECURSE LIBRARY_SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER LIBRARY_SOURCES EXCLUDE REGEX "^${CMAKE_SOURCE_DIR}/src/cli/")
file(GLOB_RECURSE CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER CLI_SOURCES EXCLUDE REGEX "/main.c$")

add_library(profctl_library STATIC ${LIBRARY_SOURCES} ${GENERATED}/profile.pb-c.c)
set_target_properties(profctl_library PROPERTIES OUTPUT_NAME profctl)
target_include_directories(profctl_library PUBLIC include src)
target_include_directories(profctl_library SYSTEM PUBLIC ${GENERATED})
target_compile_options(profctl_library PRIVATE ${PROFCTL_WARNINGS} PUBLIC ${PROFCTL_SANITIZE_FLAGS})
target_link_options(profctl_library PUBLIC ${PROFCTL_SANITIZE_FLAGS})
target_link_libraries(profctl_library PUBLIC ${PROFCTL_DEPENDENCIES})

# The fuzz targets call the commands too.
add_library(profctl_commands OBJECT ${CLI_SOURCES})
target_compile_definitions(profctl_commands PUBLIC PROFCTL_VERSION="${PROJECT_VERSION}")
target_compile_options(profctl_commands PRIVATE ${PROFCTL_WARNINGS})
target_link_libraries(profctl_commands PUBLIC profctl_library)

add_executable(profctl src/cli/main.c)
target_compile_options(profctl PRIVATE ${PROFCTL_WARNINGS})
target_link_libraries(profctl PRIVATE profctl_commands)

# A folder that carries files inside the binary says so in a build.cmake of its own.
file(GLOB_RECURSE FOLDER_RULES CONFIGURE_DEPENDS src/build.cmake)
foreach(rules IN LISTS FOLDER_RULES)
  include(${rules})
endforeach()
target_include_directories(profctl_preload SYSTEM PRIVATE ${GENERATED})

include(cmake/install.cmake)

if(BUILD_TESTING)
  find_library(LIBRARY_cmocka cmocka)
endif()
if(BUILD_TESTING AND NOT LIBRARY_cmocka)
  message(STATUS "The tests are off, because cmocka was not found (libcmocka-dev on Debian)")
elseif(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

# What the CLI tests of a cross build are given as $PROFCTL.
if(CMAKE_CROSSCOMPILING_EMULATOR)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
  set(script ${CMAKE_BINARY_DIR}/profctl-emulated)
  file(WRITE ${script} "#!/bin/sh\nexec '${emulator}' '${CMAKE_BINARY_DIR}/profctl' \"$@\"\n")
  file(CHMOD ${script} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endif()
