import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from maf_core import InputError, compiled
from maf_core.compiled import CompiledNetwork, import_openvino
from tests.disks import room_for

openvino = import_openvino()

WEIGHTS = np.arange(20_000, dtype=np.float32)
ZERO = np.zeros((1, 1), np.float32)
DROP_TWO_THEN_INTERRUPT = """
import gc, numpy, signal
from maf_core.compiled import CompiledNetwork, import_openvino

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
openvino = import_openvino()

def convert(path):
    numbers = openvino.opset13.parameter([1], openvino.Type.f32)
    openvino.save_model(openvino.Model(openvino.opset13.relu(numbers), [numbers]), path)

first, second = CompiledNetwork("relu", convert), CompiledNetwork("relu", convert)
first(numpy.ones(1)), second(numpy.ones(1))
del first, second
gc.collect()
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REID_PIPELINE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def add_weights(path, weights=WEIGHTS):
    numbers = openvino.opset13.parameter([-1, 1], openvino.Type.f32)
    model = openvino.Model(openvino.opset13.add(numbers, weights), [numbers])
    openvino.save_model(model, path, compress_to_fp16=False)


def never(path):
    pytest.fail("the model was converted again")


def assert_sound(network):
    np.testing.assert_array_equal(network(ZERO)[0], WEIGHTS)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def turn_into_a_folder(path):
    path.unlink()
    path.mkdir()


DAMAGE = {
    "a bit flipped": flip_a_bit,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "empty": lambda path: path.write_bytes(b""),
    "missing": lambda path: path.unlink(),
    "a folder": turn_into_a_folder,
}


def test_a_sound_model_is_converted_once_and_in_silence(caplog):
    CompiledNetwork("add", add_weights)
    assert_sound(CompiledNetwork("add", never))
    assert not caplog.records


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["model.xml", "model.bin", "checksum"])
def test_a_damaged_model_is_named_and_rebuilt(cache, caplog, name, damage):
    CompiledNetwork("add", add_weights)
    (folder,) = cache.iterdir()
    DAMAGE[damage](folder / name)
    assert_sound(CompiledNetwork("add", add_weights))
    assert f"{folder} is damaged" in caplog.text
    assert_sound(CompiledNetwork("add", never))
    assert list(cache.iterdir()) == [folder]


def test_another_models_files_do_not_pass(cache):
    CompiledNetwork("add", add_weights), CompiledNetwork("subtract", lambda path: add_weights(path, -WEIGHTS))
    add, subtract = sorted(cache.iterdir())
    shutil.copytree(subtract, add, dirs_exist_ok=True)
    assert_sound(CompiledNetwork("add", add_weights))


def test_damage_does_not_reach_a_model_that_is_in_use(cache):
    CompiledNetwork("add", add_weights)
    network = CompiledNetwork("add", never)
    with next(cache.glob("*/model.bin")).open("r+b") as file:
        file.write(bytes(WEIGHTS.nbytes))
    assert_sound(network)


def test_a_cache_that_cannot_be_made_costs_only_time(cache, caplog):
    cache.touch()
    assert_sound(CompiledNetwork("add", add_weights))
    assert "set REID_PIPELINE_CACHE" in caplog.text


def test_a_full_cache_costs_only_time_and_keeps_no_part_of_a_model(cache, caplog):
    def convert_then_fill_disk(path):
        add_weights(path)
        limits.enter_context(room_for(WEIGHTS.nbytes // 2))

    with ExitStack() as limits:
        assert_sound(CompiledNetwork("add", convert_then_fill_disk))
    assert f"cannot be kept in {cache}" in caplog.text
    assert not list(cache.iterdir())


def test_a_full_temporary_folder_is_named(cache):
    with pytest.raises(InputError, match=r"no room .* TMPDIR"), room_for(WEIGHTS.nbytes // 2):
        CompiledNetwork("add", add_weights)
    assert not cache.exists()


def test_networks_that_start_together_leave_one_sound_model(cache, caplog):
    with ThreadPoolExecutor(4) as threads:
        for network in threads.map(lambda _: CompiledNetwork("add", add_weights), range(4)):
            assert_sound(network)
    assert_sound(CompiledNetwork("add", never))
    assert len(list(cache.iterdir())) == 1


class WatchedCore:
    """The real core, with the default precision of another CPU. It notes what it compiles."""

    def __init__(self, precision):
        self.core, self.precision, self.compiled = compiled._core(), precision, []
        self.read_model = self.core.read_model

    def get_property(self, device, name):
        assert isinstance(self.core.get_property(device, name), openvino.Type)
        return self.precision

    def compile_model(self, model, device, settings):
        self.compiled.append((str(model.input().partial_shape), settings.get("INFERENCE_PRECISION_HINT")))
        return self.core.compile_model(model, device, settings)


@pytest.mark.parametrize(("default", "asked"), [("f16", "f32"), ("bf16", None), ("f32", None)])
def test_each_shape_is_compiled_once_as_a_fixed_one_and_never_in_f16(monkeypatch, default, asked):
    core = WatchedCore(getattr(openvino.Type, default))
    monkeypatch.setattr(compiled, "_core", lambda: core)
    monkeypatch.setattr("maf_core.convolutions.has_slow_linear_layers", lambda core: False)
    network = CompiledNetwork("add", add_weights)
    with ThreadPoolExecutor(1) as thread:
        for rows in 1, 3, 1:
            numbers = np.zeros((rows, 1), np.float32)
            assert network(numbers).shape == thread.submit(network, numbers).result().shape == (rows, len(WEIGHTS))
    assert core.compiled == [("[1,1]", asked), ("[3,1]", asked)]


def test_ctrl_c_is_safe_after_networks_are_dropped():
    done = subprocess.run([sys.executable, "-c", DROP_TWO_THEN_INTERRUPT], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "interrupted\n"), done.stderr
