"""What a program's CMake files say about it."""

import pytest

import perfmodel as pm
from perfmodel.cpp.programs.settings import program_settings

SCRIPT = """
set(MODE "1" CACHE STRING "")
option(FAST "" ON)
if(NOT DEFINED SIZE)
    message(FATAL_ERROR "Give -DSIZE")
endif()
file(GLOB FILES *.asc)
foreach(FILE ${FILES})
    get_filename_component(NAME ${FILE} NAME_WE)
    add_executable(${NAME} ${FILE})
    if(NAME STREQUAL "other")
        target_compile_definitions(${NAME} PRIVATE OTHER)
    elseif(MODE EQUAL 2 AND FAST)
        target_compile_options(${NAME} PRIVATE "$<$<COMPILE_LANGUAGE:ASC>:--cce-disable-asc-reserved-ubuf>")
    else()
        target_compile_options(${NAME} PRIVATE $<$<BOOL:${FAST}>:--cce-auto-sync=off>)
    endif()
    target_compile_definitions(${NAME} PRIVATE KIND=${MODE} HOME="${CMAKE_CURRENT_SOURCE_DIR}"
        $<$<STREQUAL:${CMAKE_ASC_ARCHITECTURES},dav-2201>:OLD_CHIP>)
endforeach()
"""


def settings_of(folder, script=SCRIPT, options=None, **defines):
    (folder / "one").mkdir(exist_ok=True)
    (folder / "CMakeLists.txt").write_text("add_definitions(-DOUTER)\nadd_subdirectory(one)")
    (folder / "one/CMakeLists.txt").write_text(script)
    for name in ("main", "other"):
        (folder / f"one/{name}.asc").touch()
    return program_settings(folder / "one/main.asc", pm.load_device(), (), defines, (), options or {})


def test_only_what_applies_to_the_files_own_target_counts(tmp_path):
    settings = settings_of(tmp_path)
    [source] = settings.sources
    assert dict(source.defines) == {"OUTER": "1", "KIND": "1", "HOME": f'"{tmp_path / "one"}"'}
    assert settings.options == {"asc_reserved_ubuf": True, "vf_stack_reserved_ubuf": True, "auto_sync": False}
    assert settings.objections == ("Give -DSIZE",)


def test_the_users_definitions_are_cmake_variables_too(tmp_path):
    settings = settings_of(tmp_path, MODE=2, SIZE=8)
    assert {"KIND": "2", "__ASC_DISABLE_RESERVED_UBUF__": "1"}.items() <= dict(settings.sources[0].defines).items()
    assert settings.options["auto_sync"] and not settings.options["asc_reserved_ubuf"] and not settings.objections
    assert settings_of(tmp_path, options={"auto_sync": True}).options["auto_sync"]


@pytest.mark.parametrize("script", ["function(f)\nf()\nendfunction()\nf()", "foreach(i RANGE 99999999)\nendforeach()"])
def test_a_script_without_end_is_refused(script, tmp_path):
    with pytest.raises(pm.InputError, match="pass the limit"):
        settings_of(tmp_path, script)


MAKING_DATA = """
configure_file(make.py copy.py COPYONLY)
add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/data/x.bin
    COMMAND ${CMAKE_COMMAND} -E make_directory data
    COMMAND python3 ${CMAKE_CURRENT_BINARY_DIR}/copy.py ${SIZE} VERBATIM)
add_custom_target(data DEPENDS ./data/x.bin)
add_executable(main main.asc)
add_dependencies(${USER_OF_DATA} data)
"""


def test_the_script_of_a_custom_command_makes_the_files_that_are_missing(tmp_path):
    (tmp_path / "one").mkdir()
    (tmp_path / "one/make.py").write_text("import sys; open('data/x.bin', 'w').write('x' * int(sys.argv[1]))")
    assert settings_of(tmp_path, MAKING_DATA, USER_OF_DATA="other").data_script is None

    def make(size):
        settings_of(tmp_path, MAKING_DATA, USER_OF_DATA="main", SIZE=size).data_script.run_if_needed(tmp_path)
        return (tmp_path / "data/x.bin").read_text()

    assert (make(3), make(5)) == ("xxx", "xxx")
    (tmp_path / "data/x.bin").unlink()
    with pytest.raises(pm.InputError, match=r"make\.py failed .* ValueError"):
        make("many")
