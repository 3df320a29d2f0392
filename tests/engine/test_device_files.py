import pytest

import perfmodel as pm
from perfmodel.model.device import device_names


def write(tmp_path, text, **options):
    (tmp_path / "chip.toml").write_text(text, **options)
    return tmp_path / "chip.toml"


@pytest.mark.parametrize("name", device_names())
def test_every_built_in_figure_says_where_it_came_from(name):
    figures = pm.load_device(name).figures
    assert figures
    assert [key for key, figure in figures.items() if not (figure.unit and figure.source)] == []


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8-sig"}, {"newline": "\r\n"}])
def test_a_variant_is_a_small_difference_from_its_parent(tmp_path, options):
    path = write(tmp_path, 'extends = "950PR"\n[chip]\ncores = 56\n', **options)
    run = pm.run("hc_post", tokens=100, d=64, device=path, data=False)
    assert (run.cores, run.device.name, run.device.memory) == (56, "chip", pm.load_device("950pr").memory)


def test_an_edit_counts_at_once(tmp_path):
    assert pm.load_device(write(tmp_path, 'extends = "950pr"\nchip.cores = 8')).chip.cores == 8
    assert pm.load_device(write(tmp_path, 'extends = "950pr"\nchip.cores = 9')).chip.cores == 9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('extends = "950pr"\nchip.core = 8', "Did you mean 'chip.cores'"),
        ('extends = "950pr"\nchip.cores = 0', "above zero"),
        ('extends = "950pr"\nchip.cores = 1.5', "whole number"),
        ('extends = "950pr"\nchip.clock_mhz = "fast"', "finite number"),
        ('extends = "950pr"\nchip.clock_mhz = nan', "finite number"),
        ('extends = "950pr"\nchip = 3', "must be a table"),
        ('extends = "chip.toml"', "extends itself"),
        ('extends = "950"', "unknown device"),
        ("format = 2", "format 2"),
        ("", "missing"),
        ("cores == 3", "line 1"),
    ],
)
def test_broken_files_name_the_cause(tmp_path, text, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.load_device(write(tmp_path, text))


def test_a_further_pipe_is_one_more_row(tmp_path):
    path = tmp_path / "more.toml"
    row = 'work = "copy", source = "GM", target = "L1", in_order = false, counter = "mte1", lane = "MTE1"'
    path.write_text(f'extends = "950pr"\nspaces.L1 = {{ is_shared = false }}\npipes.MTE1 = {{ {row} }}\n')
    plain, more = (pm.run("hc_post", tokens=2, device=device) for device in ("950pr", path))
    assert more.task_us == plain.task_us
    assert more.stalls["pipe"].unique().tolist() == ["S", "MTE2", "V", "MTE3", "MTE1"]
    assert more.pipes["aiv_mte1_ratio"].tolist() == [0, 0]


def test_a_pipe_works_on_spaces_that_exist(tmp_path):
    path = tmp_path / "odd.toml"
    path.write_text('extends = "950pr"\npipes.MTE2.target = "L1"\n')
    with pytest.raises(pm.InputError, match=r"space of pipes\.MTE2 'L1'"):
        pm.load_device(path)
