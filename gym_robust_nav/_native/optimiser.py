"""Optimises each kernel once, as a whole.

numba optimises each function in full and makes its machine code, and then does both again in
every caller. That would be a third of the wait for a first run.
"""

from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = "internal"  # LLVM may now drop a helper's unused arguments.
        # This also turns a short loop over a robot's sensors into vector instructions.
        builder = self._codegen._pass_builder(slp_vectorize=True)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    """Tidied code that is never run where it is."""

    def _optimize_final_module(self) -> None:
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """There is no machine code to hand Python objects to."""


class _SeparateLibrary(_HelperLibrary):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.blocks and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)


class _IndependentLibrary(_HelperLibrary):
    def add_ir_module(self, module: Any) -> None:
        """Do for every loop what `#pragma omp simd` does in C."""
        group, loop, node = _Distinct(module), _Distinct(module), module.add_metadata
        options = [
            ["llvm.loop.parallel_accesses", group],
            ["llvm.loop.interleave.count", ir.IntType(32)(1)],
        ]
        loop.operands = loop, *map(node, options)
        for block in (block for function in module.functions for block in function.blocks):
            for each in block.instructions:
                if isinstance(each, ir.LoadInstr | ir.StoreInstr | ir.CallInstr):
                    each.set_metadata("llvm.access.group", group)
            block.terminator.set_metadata("llvm.loop", loop)
        super().add_ir_module(module)


class _Distinct(ir.MDValue):
    """Metadata that LLVM never merges with an equal node."""

    __hash__, __eq__ = object.__hash__, object.__eq__

    def __init__(self, module: Any) -> None:
        super().__init__(module, (), str(len(module.metadata)))

    def descr(self, text: list[str]) -> None:
        text.append("distinct ")
        super().descr(text)


class KernelCompiler(Compiler):
    library = _KernelLibrary

    def define_pipelines(self) -> Any:
        """One slow pass serves arithmetic on whole arrays, which kernels cannot allocate."""
        [pipeline] = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0] is not NopythonRewrites]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class HelperCompiler(KernelCompiler):
    library = _HelperLibrary


class NoOverlapCompiler(HelperCompiler):
    """Promises LLVM that the arrays among a function's arguments do not overlap."""

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.noalias = True
        return super().compile_extra(function)


class IndependentCompiler(HelperCompiler):
    library = _IndependentLibrary


class SeparateCompiler(HelperCompiler):
    library = _SeparateLibrary
