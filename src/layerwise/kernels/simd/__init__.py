"""A small language for vector code: Python that emits LLVM instructions as it runs."""
