import pytest

from pipeline.devices import all_devices, copy_time_s, device_toml, load_device
from pipeline.errors import PipelineError


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("H100", "h100"),
        ("H100 SXM5 80GB", "h100"),
        ("h100_pcie", "h100-pcie"),
        ("nvidia rtx a6000", "a6000"),
        ("4090", "rtx4090"),
        ("RTX 3060 Ti", "rtx3060ti"),
        ("Tesla T4", "t4"),
    ],
)
def test_a_gpu_is_found_by_the_names_that_people_type(typed, name):
    assert load_device(typed).name == name


@pytest.mark.parametrize("device", all_devices(), ids=lambda device: device.name)
def test_every_gpu_answers_to_its_title_and_survives_a_round_trip(device, tmp_path):
    assert load_device(device.title.upper()) == device
    assert not any(origin.startswith("given in") for origin in device.origins.values())
    (tmp_path / "copy.toml").write_text(device_toml(device))
    assert load_device(tmp_path / "copy.toml") == device


@pytest.mark.parametrize(("name", "tflops"), [("h100", 67), ("a100", 19.5), ("l40s", 91.6)])
def test_figures_multiply_out_to_the_rated_fp32_peak(name, tflops):
    gpu = load_device(name)
    assert 2 * gpu.lanes["fp32"] * gpu.sms * gpu.clock_hz == pytest.approx(tflops * 1e12, rel=0.01)


def test_a_users_file_overrides_its_base(tmp_path):
    path = tmp_path / "my.toml"
    path.write_text('base = "H100"\nsms = 66\nlanes.fp64 = 2\ndram_peak_bytes_per_s = 1676e9\n')
    mine, h100 = load_device(str(path)), load_device("h100")
    assert (mine.name, mine.sms, mine.arch) == ("my", 66, "sm_90")
    assert mine.lanes == {**h100.lanes, "fp64": 2}
    assert mine.dram_bytes_per_s == pytest.approx(h100.dram_bytes_per_s / 2, rel=1e-3)
    assert mine.origins["sms"] == "given in my.toml"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('base = "h100"\nsm = 3', "Did you mean 'sms'"),
        ('base = "h100"\nsms = 0', "sms must be a positive whole number"),
        ('base = "h100"\nclock_hz = nan', "clock_hz must be a positive number"),
        ('base = "h100"\narch = "sm_70"', "sm_75"),
        ('base = "h101"', "Did you mean 'h100'"),
        ('base = "sm_90"', "no value for sms"),
        ("sms = ", "my.toml"),
        ("version = 2", "version 2"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "my.toml").write_text(text)
    with pytest.raises(PipelineError, match=message):
        load_device(tmp_path / "my.toml")


@pytest.mark.parametrize(
    ("name", "message"), [("h10", "Did you mean 'h100'"), ("Tesla V100-PCIE-16GB", "CUDA 13")]
)
def test_an_unknown_gpu_is_refused(name, message):
    with pytest.raises(PipelineError, match=message):
        load_device(name)


def test_a_copy_costs_its_latency_and_its_bytes():
    gpu = load_device("h100")
    assert copy_time_s(gpu, 0) == 0
    assert copy_time_s(gpu, gpu.pageable_bytes_per_s) == pytest.approx(1 + gpu.copy_latency_s)
    assert copy_time_s(gpu, 1e9, pinned=True) < copy_time_s(gpu, 1e9)
