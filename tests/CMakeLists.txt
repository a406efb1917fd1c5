# Each unit/test_NAME.c is a program of its own. unit/support/ is linked into all of them.
sonde_require(cmocka cmocka.h libcmocka-dev)
file(GLOB support CONFIGURE_DEPENDS unit/support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC unit)
target_compile_definitions(test_support PUBLIC TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC cli ${CMOCKA_LIBRARY})

file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${units})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} test_support)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

# Each tools/NAME.c is a helper for the command tests or the benchmarks.
file(GLOB tools CONFIGURE_DEPENDS tools/*.c)
foreach(source ${tools})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} cli)
endforeach()
