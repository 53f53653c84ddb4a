# Each test_*.c is a cmocka program. The CLI tests are pytest's, in cli/.
add_library(test_support STATIC support.c random_profile.c)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC SOURCE_ROOT="${CMAKE_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC profctl_library ${LIBRARY_cmocka})

file(GLOB_RECURSE TEST_SOURCES CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(source IN LISTS TEST_SOURCES)
  string(REGEX REPLACE "/test_(.*)\\.c$" "_\\1" name ${source})
  string(REPLACE "/" "_" name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# libdwarf is the independent reader that this test compares with.
find_library(LIBRARY_dwarf dwarf REQUIRED)
target_link_libraries(symbolize_inline_trees PRIVATE ${LIBRARY_dwarf})
target_compile_definitions(symbolize_inline_trees PRIVATE SYSROOT="${CMAKE_SYSROOT}")
target_compile_options(symbolize_inline_trees PRIVATE ${PROFCTL_WARNINGS})

add_subdirectory(fuzz)
