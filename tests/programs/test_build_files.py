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
