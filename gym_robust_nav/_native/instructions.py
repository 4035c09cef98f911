"""Kernel functions that are written as LLVM instructions, and a few for single numbers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from llvmlite.binding import initialize_native_asmparser
from numba.core import cgutils
from numba.core import types as numba_types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

types: Any = numba_types
INDEX = ir.IntType(32)


class Call:
    """What an instruction is emitted with."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds, self.result = signature.args, signature.return_type

    def llvm(self, name: str, result: ir.Type, *arguments: Any) -> Any:
        """Call one of LLVM's own functions. It completes the name from the types."""
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        suffix = "".join(filter(str.isalnum, str(kind)))
        function = cgutils.get_or_insert_function(
            self.builder.module, kind, f"llvm.{name}.{suffix}"
        )
        return self.builder.call(function, arguments)


def instruction(typing: Any) -> Callable[[Any], Callable[..., Any]]:
    """Make a kernel function from one that is given a `Call` and emits code.

    `typing` is the result's type, or a function from the arguments' types to that or to a whole
    signature. Arguments are converted to a signature's types.
    """

    def define(emit: Any) -> Callable[..., Any]:
        def function(*_: Any) -> Any:
            raise TypeError(f"{emit.__name__} works only inside kernels")

        class Typing(AbstractTemplate):
            key = function

            def generic(self, arguments: Any, _: Any) -> Any:
                kinds = [types.unliteral(argument) for argument in arguments]
                typed = typing if isinstance(typing, types.Type) else typing(*kinds)
                return typed(*kinds) if isinstance(typed, types.Type) else typed

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            emitted = emit(Call(context, builder, signature), *values)
            return context.get_dummy_value() if emitted is None else emitted

        function.__name__ = emit.__name__
        infer_global(function, types.Function(Typing))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return define


@instruction(lambda condition, a, b: a(condition, a, a))
def either(call: Call, condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, as the type of `a`, with no branch for the processor to guess."""
    chosen = call.builder.select(condition, a, b)
    chosen.set_metadata("unpredictable", call.builder.module.add_metadata([]))
    return chosen


@instruction(types.uint64)
def following(call: Call, counter: Any) -> Any:
    """`counter + 1`, hidden from LLVM, which would unroll a loop that mostly runs once."""
    initialize_native_asmparser()
    successor = call.builder.add(counter, counter.type(1))
    kind = ir.FunctionType(counter.type, [counter.type])
    return call.builder.asm(kind, "", "=r,0", [successor], False)


@instruction(types.int64)
def count_bits(call: Call, word: Any) -> Any:
    return call.builder.ctpop(word)


@instruction(lambda counter, count: types.int64(counter, types.int64))
def fetch_add(call: Call, counter: Any, count: Any) -> Any:
    """Add to `counter[0]`, which other threads may share, and return what it was."""
    array = call.context.make_array(call.kinds[0])(call.context, call.builder, counter)
    return call.builder.atomic_rmw("add", array.data, count, "acq_rel")
