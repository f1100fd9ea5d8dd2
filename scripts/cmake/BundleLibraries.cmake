# Run on installation: copies the shared libraries that `programs` need into lib. The C library
# stays the system's, and so does the C++ one unless the compiler brought its own.

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so"
     POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/.*lib(stdc\\+\\+|gcc_s)\\.so")
foreach(library IN LISTS libraries)
  # A wheel can hold no links, so each file takes the name by which it is loaded.
  get_filename_component(name "${library}" NAME)
  get_filename_component(real "${library}" REALPATH)
  file(INSTALL "${real}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib" TYPE FILE RENAME "${name}")
endforeach()
