find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
nndyno_folder(cli PUBLIC nndyno::nndyno PRIVATE CLI11::CLI11 fmt::fmt tomlplusplus::tomlplusplus)
nndyno_not_hot(nndyno_cli)

nndyno_host_program(nndyno main.cpp)
target_link_libraries(nndyno PRIVATE nndyno::cli)
add_dependencies(nndyno nndyno-worker)

# Each of these files as a string literal, in FILE.inc.
file(GLOB scripts completion/*)
foreach(file ${scripts} ${PROJECT_SOURCE_DIR}/docs/switching.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  cmake_path(GET file FILENAME name)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT [[R"embedded(@text@)embedded"]] @ONLY)
endforeach()
target_include_directories(nndyno_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

install(FILES completion/nndyno.bash DESTINATION share/bash-completion/completions RENAME nndyno)
install(FILES completion/nndyno.fish DESTINATION share/fish/vendor_completions.d)
install(FILES completion/nndyno.zsh DESTINATION share/zsh/site-functions RENAME _nndyno)
