"""llama.cpp's OpenCL back end passes its own tests of operations, and gives the CPU's tokens.

LLAMA_BIN names a folder with `test-backend-ops` and `llama-simple`, built with GGML_OPENCL and without the kernels for
Adreno. LLAMA_MODEL names a small model in GGUF.
"""

import os
import re
import sys
from functools import partial
from pathlib import Path

from common import AS_GPU, Checks, main, run

# It takes only Intel's and Qualcomm's GPUs, and its softmax assumes sub-groups of 32 with no attribute to say so.
AS_INTEL = AS_GPU | {"CLVK_IDENTITY": "name=Intel", "CLVK_SUB_GROUP_SIZE": "32"}
# These take a software device from minutes to hours each, so each is a check of its own.
LONG = ["CONV_2D", "FLASH_ATTN_EXT", "GATED_DELTA_NET", "LIGHTNING_INDEXER", "MUL_MAT", "MUL_MAT_ID", "SSM_SCAN"]
OWN_FAULTS = [
    # This kernel assumes sub-groups of 16, likewise. The check `mxfp4` gives it those.
    r"MUL_MAT_ID\w*\(type_a=mxfp4",
    # This one reads the keys with the strides of the queries.
    r"GATED_DELTA_NET\(.*(padded_q|permuted_k)=1",
    # This one reads rows of an odd length through pointers to float4, as `clvk check` shows. NVIDIA's GPUs cannot.
    r"MUL_MAT\(type_a=f32,type_b=f32,m=\d+,n=\d+,k=\d*[13579],",
    # For long contexts and few queries, these keep a float4 two floats into a record, likewise.
    r"FLASH_ATTN_EXT\(.*kv=(4096|8192),nb=[14],",
    # And these, likewise, read a float4 that starts at any float of a row.
    r"RMS_NORM\(type=f32,ne=\[(33|1025),.*v=1,",
    r"SSM_CONV\w*\(type=f32,ne_a=\[(8|67),\d+,\d+,1\],ne_b=\[4,",
]


def operations(folder: Path, selection: list[str], settings: dict[str, str], excused: list[str]) -> None:
    output = run(folder / "test-backend-ops", "-b", "GPUOpenCL", *selection, env=AS_INTEL | settings, codes=(0, 1))
    assert re.search(r" [1-9]\d*/\d+ tests passed", output)
    failures = [line for line in output.splitlines() if re.search(r"\): .*FAIL", line)]
    assert not [line for line in failures if not any(re.search(fault, line) for fault in excused)]


def tokens(folder: Path, model: str) -> None:
    def generate(layers: str, settings: dict[str, str]) -> str:
        command = '"$0" -m "$1" -n 24 -ngl "$2" "The capital of France is" > text'
        log = run("sh", "-c", command, folder / "llama-simple", model, layers, env=settings)
        assert ("OpenCL model buffer" in log) == (layers != "0")
        return Path("text").read_text()

    assert generate("99", AS_INTEL) == generate("0", {"OCL_ICD_VENDORS": str(Path.cwd())})


def all_but(names: list[str]) -> str:
    """A filter for every other operation. It is a list of patterns to search for, which may not have parentheses."""
    starts = {name[:length] for name in names for length in range(len(name) + 1)}
    following = {start: "".join(sorted(s[-1] for s in starts if s and s[:-1] == start)) for start in starts}
    departures = [f"^{start}[^{letters}]" if letters else f"^{start}." for start, letters in following.items()]
    return ",".join(sorted([*departures, *starts - {"", *names}]))


def checks(folder: Path, model: str) -> Checks:
    found: Checks = {name: partial(operations, folder, ["-o", name], {}, OWN_FAULTS) for name in LONG}
    return found | {
        "others": partial(operations, folder, ["-o", all_but(LONG)], {}, OWN_FAULTS),
        "mxfp4": partial(operations, folder, ["-o", "MUL_MAT_ID.*", "-p", "mxfp4"], {"CLVK_SUB_GROUP_SIZE": "16"}, []),
        "tokens": partial(tokens, folder, model),
    }


if __name__ == "__main__":
    if "LLAMA_BIN" in os.environ and "LLAMA_MODEL" in os.environ:
        main(checks(Path(os.environ["LLAMA_BIN"]), os.environ["LLAMA_MODEL"]))
    else:
        print("llama: not run, because LLAMA_BIN or LLAMA_MODEL is not set", file=sys.stderr)
