nndyno_folder(report PUBLIC nndyno::result PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

# The page's style and script. Each script may use those before it.
set(scripts dom.js plot.js timing.js accuracy.js stress.js layers.js main.js)
list(TRANSFORM scripts PREPEND html/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/page.css ${scripts})
file(READ html/page.css style)
set(script "")
foreach(file ${scripts})
  file(READ ${file} text)
  string(APPEND script "${text}")
endforeach()
configure_file(html/assets.cpp.in assets.cpp @ONLY)
target_sources(nndyno_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
