# What `cmake --install` installs. sonde writes its own manual page and completions, so a cross
# build is given a sonde that runs here.
include(GNUInstallDirs)
set(SONDE_NATIVE "$<TARGET_FILE:sonde>" CACHE STRING "A sonde that runs on this machine")
set(made ${CMAKE_CURRENT_BINARY_DIR})

function(sonde_install_output name destination)
    install(CODE "execute_process(COMMAND \"${SONDE_NATIVE}\" ${ARGN} OUTPUT_FILE \"${made}/${name}\"
        RESULT_VARIABLE failed)
        if(failed)
            message(FATAL_ERROR \"cannot run ${SONDE_NATIVE}; set SONDE_NATIVE\")
        endif()")
    install(FILES ${made}/${name} DESTINATION ${destination})
endfunction()

install(TARGETS sonde)
sonde_install_output(sonde.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
sonde_install_output(sonde ${CMAKE_INSTALL_DATADIR}/bash-completion/completions "completions bash")
sonde_install_output(_sonde ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions "completions zsh")
sonde_install_output(sonde.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d "completions fish")
install(DIRECTORY ../docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# OProfile's commands are links to sonde.
file(GLOB commands ../src/cli/commands/cmd_*.c)
foreach(source ${commands})
    file(STRINGS ${source} is_oprofile REGEX FAMILY_OPROFILE)
    string(REGEX REPLACE ".*/cmd_(.*)\\.c$" "\\1" name ${source})
    if(is_oprofile)
        file(CREATE_LINK sonde ${made}/${name} SYMBOLIC)
        install(FILES ${made}/${name} TYPE BIN)
    endif()
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The sonde project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils, libncursesw6, libdebuginfod1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "llvm-19")
set(CPACK_DEBIAN_PACKAGE_CONFLICTS oprofile)
include(CPack)
