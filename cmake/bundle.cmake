# Runs at install time, to follow what the installed files need.
cmake_policy(VERSION 3.28...4.4)

# install_libraries(FOLDER LIBRARY STRIP): what LIBRARY loads from FOLDER. The system's own libraries stay where they are.
function(install_libraries folder library strip)
  if(NOT folder)
    return()
  endif()
  set(host ${CMAKE_INSTALL_PREFIX}/lib/nndyno/host)
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} RESOLVED_DEPENDENCIES_VAR needed CONFLICTING_DEPENDENCIES_PREFIX twice
    PRE_EXCLUDE_REGEXES "^libpsl\\.") # see no_psl.c
  foreach(name ${twice_FILENAMES})
    list(APPEND needed ${folder}/${name})
  endforeach()
  foreach(file ${needed})
    cmake_path(GET file FILENAME name)
    if(EXISTS ${folder}/${name}) # copied under the name that is asked for, since a wheel cannot hold links
      execute_process(COMMAND ${strip} --strip-debug ${folder}/${name} -o $ENV{DESTDIR}${host}/${name}
        COMMAND_ERROR_IS_FATAL ANY)
      list(APPEND CMAKE_INSTALL_MANIFEST_FILES ${host}/${name})
    endif()
  endforeach()
  file(REAL_PATH ${folder}/../ssl/cacert.pem certificates)
  if(EXISTS ${certificates}) # that libcurl knows only the place where it was built
    file(INSTALL ${certificates} DESTINATION ${host} RENAME cacert.pem)
  endif()
  return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()
