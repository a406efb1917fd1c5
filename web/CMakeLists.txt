file(GLOB assets CONFIGURE_DEPENDS *.js *.css)
add_custom_command(OUTPUT assets.c
    COMMAND ${CMAKE_COMMAND} -DWEB=${CMAKE_CURRENT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake
    DEPENDS Embed.cmake ${assets}
    VERBATIM)
add_library(web STATIC assets.c)
target_link_libraries(html PUBLIC web)
