# What `cmake --install` and `cpack` deliver.
include(GNUInstallDirs)

# Programs link the shared library, which shows them nothing but the public profctl_ names.
file(CONFIGURE OUTPUT ${GENERATED}/exports.map CONTENT "{ global: profctl_*; local: *; };\n")
file(CONFIGURE OUTPUT ${GENERATED}/shared.c CONTENT "typedef int everything_is_in_the_archive;\n")
if(NOT PROFCTL_SANITIZE)
  add_library(profctl_shared SHARED ${GENERATED}/shared.c)
  set_target_properties(profctl_shared PROPERTIES OUTPUT_NAME profctl VERSION ${PROJECT_VERSION}
                        SOVERSION 0)
  target_link_libraries(profctl_shared PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,profctl_library>)
  target_link_options(profctl_shared PRIVATE LINKER:--version-script=${GENERATED}/exports.map
                      LINKER:--gc-sections LINKER:--no-undefined)
  install(TARGETS profctl profctl_shared)
endif()
install(DIRECTORY include/profctl TYPE INCLUDE)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/docs)
install(DIRECTORY sql DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES ci/compare.py ci/gitlab.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/profctl)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

# Relative to itself, so that it holds under any prefix.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT ${GENERATED}/profctl.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@to_headers@

Name: profctl
Description: Ingests benchmark runs and symbolizes addresses
Version: @PROJECT_VERSION@
Libs: -L${libdir} -lprofctl
Cflags: -I${includedir}
]])
install(FILES ${GENERATED}/profctl.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# install_printed(FILE DESTINATION ARGUMENT...) installs what `profctl ARGUMENT...` prints.
function(install_printed file destination)
  add_custom_command(OUTPUT ${GENERATED}/${file} COMMAND profctl ${ARGN} > ${GENERATED}/${file}
                     DEPENDS profctl)
  add_custom_target(print_${file} ALL DEPENDS ${GENERATED}/${file})
  install(FILES ${GENERATED}/${file} DESTINATION ${destination})
endfunction()

if(NOT PROFCTL_SANITIZE AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
  set(data ${CMAKE_INSTALL_DATADIR})
  install_printed(profctl.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
  install_printed(profctl ${data}/bash-completion/completions completion bash)
  install_printed(profctl.fish ${data}/fish/vendor_completions.d completion fish)
  install_printed(_profctl ${data}/zsh/vendor-completions completion zsh)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The profctl authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tells whether a change made a program slower, and which function did it")
set(CPACK_PACKAGE_DESCRIPTION "Records, reads, symbolizes, compares and stores profiles and benchmark results.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libsnappy1v5) # loaded when used, so not seen by that
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libexpat1, libcurl4 | libcurl3-gnutls")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "libcapstone5 | libcapstone4, libdebuginfod1, nodejs (>= 18.17), valgrind")
include(CPack)
