ctc_library(report
  SOURCES backend_list.cpp campaign_text.cpp diagnosis_output.cpp finding_text.cpp heat_map.cpp
          html.cpp junit.cpp markdown_summary.cpp merge.cpp render.cpp report.cpp report_json.cpp
          report_reader.cpp table.cpp
          bug/argument.cpp bug/bug_report.cpp bug/call_view.cpp bug/claim.cpp bug/literals.cpp
          bug/scripts.cpp
  USES ctc_judge
  PRIVATE fmt::fmt mustache::mustache)
target_compile_definitions(ctc_report PUBLIC CTC_VERSION="${PROJECT_VERSION}")

# The templates are compiled in, so that the program needs no file to write a report.
file(GLOB templates CONFIGURE_DEPENDS templates/*.mustache)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
set(embedded "")
foreach(template IN LISTS templates)
  cmake_path(GET template STEM LAST_ONLY name)
  file(READ "${template}" text)
  string(APPEND embedded "{\"${name}\", R\"template(${text})template\"},\n")
endforeach()
file(CONFIGURE OUTPUT templates.inc CONTENT "@embedded@" @ONLY)
target_include_directories(ctc_report PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
