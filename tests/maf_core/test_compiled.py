import subprocess
import sys

DROP_TWO_THEN_INTERRUPT = """
import gc, signal
from maf_core.compiled import CompiledNetwork, import_openvino

openvino = import_openvino()

def convert(path):
    numbers = openvino.opset13.parameter([1], openvino.Type.f32)
    openvino.save_model(openvino.Model(openvino.opset13.relu(numbers), [numbers]), path)

first, second = CompiledNetwork("relu", convert), CompiledNetwork("relu", convert)
del first, second
gc.collect()
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_is_safe_after_networks_are_dropped(tmp_path, monkeypatch):
    monkeypatch.setenv("REID_PIPELINE_CACHE", str(tmp_path))
    done = subprocess.run([sys.executable, "-c", DROP_TWO_THEN_INTERRUPT], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "interrupted\n"), done.stderr
