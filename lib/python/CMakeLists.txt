# The program looks for the worker at ../share from itself.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/ctc-conform")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}/share/ctc-conform/python" SYMBOLIC)
install(FILES worker_main.py DESTINATION share/ctc-conform/python)
install(DIRECTORY ctc_conform_worker DESTINATION share/ctc-conform/python
        PATTERN "__pycache__" EXCLUDE PATTERN "*_test.py" EXCLUDE)
