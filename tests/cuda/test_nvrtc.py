"""NVIDIA's own compiler turns every kernel into machine code for real GPUs. It needs no GPU to do so."""

import ctypes
from importlib.metadata import files

import pytest
from mien.aam.head import SIDE, HeadFitter
from mien.kernels.cuda.program import OPTIONS, fit_program, head_program, svm_program
from mien.kernels.svm import Svm


def compile_for(architecture, source):
    """The machine code, and the compiler's log."""
    (library,) = (file for file in files("nvidia-cuda-nvrtc-cu12") if file.name == "libnvrtc.so.12")
    nvrtc, program, size = ctypes.CDLL(library.locate()), ctypes.c_void_p(), ctypes.c_size_t()
    options = [option.encode() for option in (*OPTIONS, f"--gpu-architecture={architecture}")]
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"mien.cu", 0, None, None) == 0
    nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    outputs = []
    for name in "CUBIN", "ProgramLog":
        getattr(nvrtc, f"nvrtcGet{name}Size")(program, ctypes.byref(size))
        outputs.append(ctypes.create_string_buffer(size.value))
        getattr(nvrtc, f"nvrtcGet{name}")(program, outputs[-1])
    return outputs[0].raw, outputs[1].value.decode()


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_89", "sm_90"])
def test_every_kernel_compiles(cpu, architecture):
    bundle = cpu.model.bundle
    svms = [svm_program(Svm(**bundle.arrays(name))) for name in cpu.model.classifiers.svms]
    fitter = HeadFitter(bundle)
    for program in fit_program(cpu.model.fitter.model), head_program(fitter.head, fitter.plan, SIDE), *svms:
        code, log = compile_for(architecture, program.source)
        assert code.startswith(b"\x7fELF"), log
        assert program.kernel.encode() in code
