"""A rule for compiled code that no result would show to be broken."""

import ast
from pathlib import Path

import fogward


def test_no_kernel_makes_a_structured_array():
    """Numba frees one at its last mention, while a row of it may still be written to."""
    compiled = [
        function
        for path in Path(fogward.__file__).parent.rglob("*.py")
        if "fogward.signals.kernels" in (source := path.read_text("utf-8"))
        for function in ast.walk(ast.parse(source))
        if isinstance(function, ast.FunctionDef)
        and {"kernel", "step"} & set(map(ast.unparse, function.decorator_list))
    ]
    made = [
        f"{function.name}: {ast.unparse(call)}"
        for function in compiled
        for call in ast.walk(function)
        if isinstance(call, ast.Call)
        and ast.unparse(call.func) in ("np.empty", "np.zeros")
        and any(isinstance(dtype, ast.Name) for dtype in call.args[1:])
    ]
    assert len(compiled) > 50
    assert made == []
