# An installation finds all its parts from where it lies, so it can be moved.
include(CMakePackageConfigHelpers)

set_target_properties(nndyno PROPERTIES INSTALL_RPATH $ORIGIN/../lib/nndyno/host)
set_target_properties(nndyno_library PROPERTIES INSTALL_RPATH $ORIGIN)
set_target_properties(nndyno_core PROPERTIES EXPORT_NAME core)
set_target_properties(nndyno_headers PROPERTIES EXPORT_NAME headers)
set_target_properties(nndyno_adapter PROPERTIES EXPORT_NAME adapter)
# The libraries beside libnndyno may need a newer libstdc++ than the caller's linker sees. It lies beside them too.
target_link_options(nndyno_library INTERFACE $<INSTALL_INTERFACE:LINKER:--allow-shlib-undefined>)

install(TARGETS nndyno DESTINATION bin)
install(TARGETS nndyno_library nndyno_adapter nndyno_core nndyno_headers EXPORT nndyno
  DESTINATION lib/nndyno/host INCLUDES DESTINATION include)
install(EXPORT nndyno NAMESPACE nndyno:: FILE nndyno-config.cmake DESTINATION lib/cmake/nndyno)
write_basic_package_version_file(nndyno-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/nndyno-config-version.cmake DESTINATION lib/cmake/nndyno)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY docs/ DESTINATION share/nndyno/docs)

# What `dev cross` needs to add a worker to the installation later.
set(source share/nndyno/source)
install(PROGRAMS dev DESTINATION ${source})
install(FILES CMakeLists.txt CMakePresets.json DESTINATION ${source})
install(FILES tools/fetch_deps.py DESTINATION ${source}/tools)
list(TRANSFORM NNDYNO_DEVICE_FOLDERS PREPEND src/nndyno/ OUTPUT_VARIABLE folders)
foreach(folder cmake include tools/deps src/nndyno/runtimes ${folders})
  install(DIRECTORY ${folder}/ DESTINATION ${source}/${folder})
endforeach()

# What `./dev cross` has added to this build, or else why that failed.
foreach(platform linux-aarch64 android-aarch64 android-x86_64)
  install(DIRECTORY ${NNDYNO_DEVICE_DIR}/${platform} DESTINATION lib/nndyno USE_SOURCE_PERMISSIONS OPTIONAL)
  install(FILES ${NNDYNO_DEVICE_DIR}/${platform}.log DESTINATION lib/nndyno OPTIONAL)
endforeach()

if(NNDYNO_LIBRARY_DIR)
  add_library(no_psl SHARED ${CMAKE_CURRENT_LIST_DIR}/no_psl.c)
  set_target_properties(no_psl PROPERTIES OUTPUT_NAME psl SOVERSION 5 LIBRARY_OUTPUT_DIRECTORY no_psl UNITY_BUILD OFF)
  target_compile_options(no_psl PRIVATE -Wno-unused-parameter)
  install(FILES $<TARGET_FILE:no_psl> DESTINATION lib/nndyno/host)
endif()
install(CODE "
  include([[${CMAKE_CURRENT_LIST_DIR}/bundle.cmake]])
  install_libraries([[${NNDYNO_LIBRARY_DIR}]] [[$<TARGET_FILE:nndyno_library>]] [[${CMAKE_STRIP}]])")
